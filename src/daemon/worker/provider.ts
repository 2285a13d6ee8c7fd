/** One exchange with an endpoint, and every way in which it can fail, as a masked ModelError. */
import { errorCode, errorMessage } from "../../common/errors.ts";
import { parseJson } from "../../common/json.ts";
import type { Endpoint } from "./endpoints.ts";
import { ModelError, unusable } from "./failure.ts";
import type { Http, HttpAnswer } from "./http.ts";
import { complaintIn } from "./replies.ts";

const MAX_COMPLAINT = 300;
/** Failures after the request has left. */
const CUT_OFF = /^(UND_ERR_SOCKET|UND_ERR_RES_CONTENT_LENGTH_MISMATCH|ECONNRESET|HPE_)/;

export interface ModelRequest {
  endpoint: Endpoint;
  route: string;
  body?: object;
  maxBytes: number;
  timeoutS: number;
  signal: AbortSignal;
}

/** Retry-After holds seconds or a date. */
function delayOf(header: string): number | undefined {
  const delay = /^\d+(\.\d+)?$/.test(header) ? Number(header) * 1000 : Date.parse(header) - Date.now();
  return Number.isFinite(delay) ? Math.max(delay, 0) : undefined;
}

function adviceFor(status: number, { names }: Endpoint): string {
  if (status < 400) return `Hive follows no redirect: set ${names.url} to the final address.`;
  if (status === 401 || status === 403) return `Check ${names.key}.`;
  if (status === 402) return "Check the account's credit.";
  if (status === 404) return `Check ${names.model}, and ${names.url}, which usually ends in /v1.`;
  if (status === 429 || status >= 500) return "Try again later.";
  return `Check the request and ${names.model}.`;
}

export class Provider {
  private readonly mask: (text: string) => string;
  private readonly running = new Set<AbortController>();
  private http: Promise<Http> | undefined;
  private closed = false;

  constructor(mask: (text: string) => string) {
    this.mask = mask;
  }

  /** Resolves with the parsed body of a success. */
  async ask(exchange: ModelRequest): Promise<unknown> {
    const { status: sent, retryAfter, text } = await this.send(exchange);
    const body = parseJson(text ?? "");
    if (sent >= 300) {
      const said = this.quote(complaintIn(body) ?? text ?? "");
      // llama.cpp refuses a long input with a 500, which would pass for an outage that is worth waiting out.
      const status = sent === 500 && said.includes("too large to process") ? 413 : sent;
      const message = `${exchange.endpoint.url} answered HTTP ${sent}${said && ` (${said})`}.`;
      throw new ModelError(
        [401, 402, 403, 429].includes(status) ? "MODEL_UNAVAILABLE" : "MODEL_FAILED",
        `${this.mask(message)} ${adviceFor(status, exchange.endpoint)}`,
        { status, retryAfterMs: delayOf(retryAfter) },
      );
    }
    if (text === undefined) throw unusable(`it is larger than ${exchange.maxBytes} bytes`);
    if (body === undefined) throw unusable("it is not JSON");
    // Some gateways report a failure in the body of a success.
    const complaint = complaintIn(body);
    if (complaint)
      throw new ModelError("MODEL_FAILED", `The model failed (${this.quote(complaint)}). Try again later.`);
    return body;
  }

  async close(): Promise<void> {
    this.closed = true;
    for (const stop of this.running) stop.abort(this.stopping(true));
    await (await this.http)?.close();
  }

  private stopping(mayHaveRun: boolean): ModelError {
    return new ModelError("MODEL_UNAVAILABLE", "Hive is stopping. Try again once it runs.", { mayHaveRun });
  }

  /** Masked before it is cut, as a cut could leave too little of a key to recognise. */
  private quote(said: string): string {
    return this.mask(said)
      .replace(/[\s\p{Cc}]+/gu, " ")
      .trim()
      .slice(0, MAX_COMPLAINT);
  }

  private async send({ endpoint, route, body, maxBytes, timeoutS, signal }: ModelRequest): Promise<HttpAnswer> {
    signal.throwIfAborted();
    if (this.closed) throw this.stopping(false);
    const { key, names } = endpoint;
    const shown = this.mask(endpoint.url);
    if (/[^ -~]/.test(key)) {
      throw new ModelError("MODEL_UNAVAILABLE", `${names.key} holds a character that no key has. Set it again.`);
    }
    const stop = new AbortController();
    const cancel = () => stop.abort(signal.reason);
    signal.addEventListener("abort", cancel);
    const timer = setTimeout(() => {
      const message = `${shown} did not answer within ${timeoutS} s. Try again later, or raise HIVE_HTTP_TIMEOUT.`;
      stop.abort(new ModelError("MODEL_UNAVAILABLE", message, { mayHaveRun: true }));
    }, timeoutS * 1000);
    this.running.add(stop);
    try {
      this.http ??= import("./http.ts").then(({ Http }) => new Http());
      const request = { url: new URL(endpoint.url + route), key, body, maxBytes, signal: stop.signal };
      // undici notices an abort only once it has a connection.
      const aborted = new Promise<never>((_, reject) => stop.signal.addEventListener("abort", reject));
      return await Promise.race([this.http.then((http) => http.send(request)), aborted]);
    } catch (error) {
      stop.signal.throwIfAborted();
      const why = this.quote(errorMessage(error) || (errorCode(error) ?? "no connection"));
      throw new ModelError("MODEL_UNAVAILABLE", `${shown} is unreachable (${why}). Check it, and ${names.url}.`, {
        mayHaveRun: CUT_OFF.test(errorCode(error) ?? ""),
      });
    } finally {
      clearTimeout(timer);
      signal.removeEventListener("abort", cancel);
      this.running.delete(stop);
    }
  }
}

const MASK = "***";
/** The shortest piece of a key that is recognised alone. */
const PIECE = 8;
/** Anything shorter is a stand-in for a server that wants no key, and would match ordinary text. */
const SHORTEST_KEY = 4;
/** A stand-in such as "sk-no-key-required" must not take "required" out of every answer. */
const PLAIN_WORDS = /^[a-z_-]{1,15}$/;
/** A key with its middle left out, such as "sk-ab****wxyz" or "...wxyz". */
const ELIDED = /(?<![\w-])([\w-]*)(?:\*{3,}|\.{3,}|…|•{3,})([\w-]*)/g;

function maskPieces(text: string, key: string, pieces: RegExp): string {
  let masked = "";
  let done = 0;
  pieces.lastIndex = 0;
  for (let found = pieces.exec(text); found; found = pieces.exec(text)) {
    let end = found.index + PIECE;
    while (end < text.length && key.includes(text.slice(end - PIECE + 1, end + 1))) end++;
    pieces.lastIndex = end;
    const run = text.slice(found.index, end);
    if (!run.includes(key) && PLAIN_WORDS.test(run)) continue;
    masked += text.slice(done, found.index) + MASK;
    done = end;
  }
  return masked + text.slice(done);
}

function maskOf(key: string): (text: string) => string {
  const literal = (piece: string) => piece.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  if (key.length < PIECE) {
    const word = new RegExp(`(?<!\\w)${literal(key)}(?!\\w)`, "g");
    return (text) => text.replace(word, MASK);
  }
  const starts = Array.from({ length: key.length - PIECE + 1 }, (_, start) => start);
  const pieces = new RegExp(starts.map((start) => literal(key.slice(start, start + PIECE))).join("|"), "g");
  const elided = (whole: string, head: string, tail: string) => {
    const telling = head && tail ? true : (head + tail).length >= SHORTEST_KEY && !PLAIN_WORDS.test(head + tail);
    return telling && key.startsWith(head) && key.endsWith(tail) ? MASK : whole;
  };
  return (text) => maskPieces(text.replaceAll(key, MASK).replace(ELIDED, elided), key, pieces);
}

/** A word or a short number that is set only because a client wants some key, such as "ollama", "EMPTY" or "1234". */
export function isStandIn(key: string): boolean {
  return key.length < SHORTEST_KEY || /^(?:[A-Z]?[a-z_-]{1,15}|[A-Z_-]{1,15}|\d{1,7}|sk-no-key-required)$/.test(key);
}

export function keyMask(keys: readonly string[]): (text: string) => string {
  const masks = [...new Set(keys)]
    .filter((key) => key.length >= SHORTEST_KEY)
    .sort((a, b) => b.length - a.length)
    .map(maskOf);
  return (text) => masks.reduce((masked, mask) => mask(masked), text);
}
