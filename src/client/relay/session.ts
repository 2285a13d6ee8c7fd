/** One MCP session with one run of the daemon, over Streamable HTTP. */

import { fieldsOf, parseFields } from "../../common/json.ts";
import { type DaemonClient, type Outgoing, type RequestHandle, readBody } from "../https/client.ts";
import type { Response } from "../https/pinned-socket.ts";
import { EventSplitter } from "./framing.ts";
import {
  asAnswer,
  METHOD_NOT_FOUND,
  messageOf,
  type Notice,
  type Request,
  refusalReply,
  routingHeaders,
} from "./messages.ts";

const PATH = "/mcp";
const NOTICE_MS = 10_000;
const GOODBYE_MS = 1000;

/** `unstarted`: the daemon did not take the request. `lost`: it may have, and its answer is not coming. */
export type SendOutcome = { kind: "answered"; answer: Buffer } | { kind: "unstarted"; why: string } | { kind: "lost" };

/** The token, the session or the daemon is no longer the current one. */
const NOT_STARTED = new Set([401, 404, 503]);

function readEvents(response: Response, onEvent: (data: Buffer) => void): Promise<void> {
  const events = new EventSplitter();
  return response.read((chunk) => events.push(chunk).forEach(onEvent)).catch(() => {});
}

export class RelaySession {
  readonly connection: DaemonClient;
  readonly #toHost: (message: Buffer) => void;
  readonly #headers: Record<string, string> = {
    accept: "application/json, text/event-stream",
    "content-type": "application/json",
  };
  #stream: Response | undefined;
  #retired = false;

  /** `toHost` gets every message of the daemon's that is not an answer. */
  constructor(connection: DaemonClient, toHost: (message: Buffer) => void) {
    this.connection = connection;
    this.#toHost = toHost;
  }

  /** The daemon has accepted `initialize`, and has not been seen to forget it. */
  get isOpen(): boolean {
    return !this.#retired && "mcp-session-id" in this.#headers;
  }

  async initialize(request: Request): Promise<SendOutcome> {
    const outcome = await this.ask(request, request.text, { sent: false }, AbortSignal.timeout(NOTICE_MS));
    if (outcome.kind !== "answered") return outcome;
    const { protocolVersion } = fieldsOf(parseFields(outcome.answer).result);
    if (typeof protocolVersion === "string") this.#headers["mcp-protocol-version"] = protocolVersion;
    else this.retire();
    return outcome;
  }

  /** Sends a request once, and settles as soon as its answer is there. */
  async ask(request: Request, body: string, handle: RequestHandle, signal?: AbortSignal): Promise<SendOutcome> {
    try {
      const headers = { ...this.#headers, ...routingHeaders(request) };
      const response = await this.connection.send({ method: "POST", path: PATH, headers, body, handle, signal });
      return await this.#read(request, response);
    } catch {
      return handle.sent ? { kind: "lost" } : { kind: "unstarted", why: "is not running" };
    }
  }

  async #read(request: Request, response: Response): Promise<SendOutcome> {
    const status = response.status;
    const sessionId = response.headers.get("mcp-session-id");
    if (request.method === "initialize" && typeof sessionId === "string") this.#headers["mcp-session-id"] = sessionId;
    if (status === 200 && response.headers.get("content-type")?.startsWith("text/event-stream")) {
      return new Promise((resolve) => {
        readEvents(response, (message) => {
          const answer = asAnswer(request.id, message);
          if (answer) resolve({ kind: "answered", answer });
          else this.#toHost(message);
        }).then(() => resolve({ kind: "lost" }));
      });
    }
    const body = await readBody(response);
    // Revision 2026-07-28 gives an unknown method the status that the older ones give a forgotten session.
    const isUnknownMethod = status === 404 && fieldsOf(parseFields(body).error).code === METHOD_NOT_FOUND;
    if (NOT_STARTED.has(status) && !isUnknownMethod)
      return { kind: "unstarted", why: `takes no requests (${messageOf(body) || status})` };
    if (status >= 300) return { kind: "answered", answer: refusalReply(request.id, status, body) };
    const answer = body.length > 0 && asAnswer(request.id, body);
    return answer ? { kind: "answered", answer } : { kind: "lost" };
  }

  /** A notice belongs to its session, so one that does not arrive is not sent again. Any answer is dropped. */
  async tell(notice: Notice | Request): Promise<void> {
    const headers = { ...this.#headers, ...routingHeaders(notice) };
    await this.#sendAndForget({ method: "POST", path: PATH, headers, body: notice.text }, NOTICE_MS);
  }

  /**
   * Holds the stream for the daemon's own messages open until it ends. If the daemon refuses it, the session is
   * retired.
   */
  async listen(): Promise<void> {
    const outgoing = { method: "GET", path: PATH, headers: this.#headers } as const;
    const response = await this.connection.send(outgoing).catch(() => undefined);
    if (!response || NOT_STARTED.has(response.status)) this.retire();
    if (!response || this.#retired) return void response?.destroy();
    this.#stream = response;
    await readEvents(response, this.#toHost);
  }

  /** Takes the session out of use. Requests under way run to their end. */
  retire(): void {
    this.#retired = true;
    this.#stream?.destroy();
    this.connection.close();
  }

  async close(): Promise<void> {
    const wasOpen = this.isOpen;
    if (wasOpen) await this.#sendAndForget({ method: "DELETE", path: PATH, headers: this.#headers }, GOODBYE_MS);
    this.retire();
  }

  async #sendAndForget(outgoing: Outgoing, limitMs: number): Promise<void> {
    const sending = this.connection.send({ ...outgoing, signal: AbortSignal.timeout(limitMs) });
    await sending.then(readBody).catch(() => {});
  }
}
