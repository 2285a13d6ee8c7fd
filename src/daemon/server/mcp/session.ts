import { randomUUID } from "node:crypto";
import type { ServerResponse } from "node:http";
import type { Transport, TransportSendOptions } from "@modelcontextprotocol/sdk/shared/transport.js";
import type { JSONRPCMessage, JSONRPCNotification, RequestId } from "@modelcontextprotocol/sdk/types.js";
import type { CallerIntroduction } from "../../../common/protocol/daemon.ts";
import { isRequest } from "./messages.ts";

function startEvents(response: ServerResponse): void {
  response.writeHead(200, { "content-type": "text/event-stream", "cache-control": "no-cache" }).flushHeaders();
}

function writeEvent(response: ServerResponse, message: JSONRPCMessage): void {
  response.write(`event: message\ndata: ${JSON.stringify(message)}\n\n`);
}

/** The reply to one POST. It is plain JSON, unless something must be sent ahead of the answer. */
export class Exchange {
  readonly #response: ServerResponse;
  readonly #isBatch: boolean;
  readonly #answers: JSONRPCMessage[] = [];
  #owed: number;

  constructor(response: ServerResponse, requests: number, isBatch: boolean) {
    this.#response = response;
    this.#owed = requests;
    this.#isBatch = isBatch;
  }

  /** Sends a notification or a request ahead of the answer. False if this reply cannot carry it. */
  interject(message: JSONRPCMessage): boolean {
    const response = this.#response;
    if (response.destroyed || !/text\/event-stream|\*\/\*/.test(response.req.headers.accept ?? "*/*")) return false;
    if (!response.headersSent) startEvents(response);
    writeEvent(response, message);
    return true;
  }

  /** Settles one request. A cancelled one has no answer, and alone it leaves an empty event stream. */
  settle(answer: JSONRPCMessage | undefined, status = 200): void {
    if (answer) this.#answers.push(answer);
    const response = this.#response;
    if (--this.#owed > 0 || response.destroyed) return;
    if (!response.headersSent && this.#answers.length > 0) {
      const body = Buffer.from(JSON.stringify(this.#isBatch ? this.#answers : this.#answers[0]));
      response.writeHead(status, { "content-type": "application/json", "content-length": body.length }).end(body);
      return;
    }
    if (!response.headersSent) startEvents(response);
    for (const message of this.#answers) writeEvent(response, message);
    response.end();
  }
}

/** Hosts give up on a stream that stays silent for minutes. */
const HEARTBEAT_MS = 25_000;

interface Running {
  /** The id that the client chose. */
  id: RequestId;
  exchange: Exchange;
  introduction: CallerIntroduction | undefined;
}

/**
 * One MCP session over Streamable HTTP, as a transport for the SDK's server.
 *
 * The server sees requests under numbers of the session's own. A request that is sent again after a
 * lost connection, while the first copy still runs, therefore cannot take that copy's answer.
 */
export class Session implements Transport {
  readonly sessionId = randomUUID();
  onmessage?: Transport["onmessage"];
  onclose?: () => void;
  /** Told when the standing stream ends. */
  ondetach?: () => void;
  /** False once the client has set a level above that of Hive's log messages. */
  wantsLogs = true;
  readonly #introduction: CallerIntroduction | undefined;
  readonly #running = new Map<RequestId, Running>();
  #lastNumber = 0;
  #stream: ServerResponse | undefined;
  #usedAt = performance.now();
  #ended = false;

  /** The introduction that opens a session also holds for its requests that bring none. */
  constructor(introduction: CallerIntroduction | undefined) {
    this.#introduction = introduction;
  }

  get callerId(): string {
    return this.#introduction?.id ?? this.sessionId;
  }

  get hasStream(): boolean {
    return this.#stream !== undefined;
  }

  get isRelayAttached(): boolean {
    return this.hasStream && this.#introduction !== undefined;
  }

  get idleMs(): number {
    return this.#stream || this.#running.size > 0 ? 0 : performance.now() - this.#usedAt;
  }

  introductionOf(request: RequestId): CallerIntroduction | undefined {
    return this.#running.get(request)?.introduction ?? this.#introduction;
  }

  /** Takes the messages of one POST, and ends its response once each request is answered or cancelled. */
  post(
    messages: JSONRPCMessage[],
    response: ServerResponse,
    { isBatch, introduction }: { isBatch: boolean; introduction: CallerIntroduction | undefined },
  ): void {
    this.#usedAt = performance.now();
    const requests = messages.filter(isRequest).length;
    const exchange = new Exchange(response, requests, isBatch);
    for (const message of messages) {
      if (isRequest(message)) {
        const number = ++this.#lastNumber;
        this.#running.set(number, { id: message.id, exchange, introduction });
        this.onmessage?.({ ...message, id: number });
      } else if ("method" in message && message.method === "notifications/cancelled") this.#cancel(message);
      else this.onmessage?.(message);
    }
    if (requests === 0) response.writeHead(202, { "content-length": 0 }).end();
  }

  /** Holds a GET open for messages that belong to no request. It takes the place of an earlier one. */
  attach(response: ServerResponse): void {
    if (response.destroyed) return;
    this.#detach();
    this.#stream = response;
    startEvents(response);
    const heartbeat = setInterval(() => response.writableEnded || response.write(":\n\n"), HEARTBEAT_MS).unref();
    response.once("close", () => {
      clearInterval(heartbeat);
      if (this.#stream === response) this.#detach();
    });
  }

  async start(): Promise<void> {}

  async send(message: JSONRPCMessage, { relatedRequestId }: TransportSendOptions = {}): Promise<void> {
    if (!("method" in message)) {
      if (message.id !== undefined) this.#settle(message.id, (id) => ({ ...message, id }));
      return;
    }
    if (relatedRequestId !== undefined && this.#running.get(relatedRequestId)?.exchange.interject(message)) return;
    if (this.#stream) writeEvent(this.#stream, message);
    else if (isRequest(message)) throw new Error(`The client has no stream open on which to ask ${message.method}.`);
  }

  /** Calls that still run are answered first, because the server would take the close as their cancellation. */
  async close(): Promise<void> {
    if (this.#ended) return;
    this.#ended = true;
    this.#detach();
    if (this.#running.size === 0) this.onclose?.();
  }

  #detach(): void {
    if (this.#stream) this.ondetach?.();
    this.#stream?.end();
    this.#stream = undefined;
    this.#usedAt = performance.now();
  }

  #cancel(notification: JSONRPCNotification): void {
    const { requestId, reason } = notification.params ?? {};
    for (const [number, { id }] of this.#running) {
      if (id !== requestId) continue;
      this.onmessage?.({
        ...notification,
        params: { requestId: number, ...(typeof reason === "string" && { reason }) },
      });
      this.#settle(number, () => undefined);
    }
  }

  #settle(number: RequestId, answer: (id: RequestId) => JSONRPCMessage | undefined): void {
    const running = this.#running.get(number);
    if (!running) return;
    this.#running.delete(number);
    this.#usedAt = performance.now();
    running.exchange.settle(answer(running.id));
    // Not at once: the server would abort the signal of the call that it is just answering.
    if (this.#ended && this.#running.size === 0) setImmediate(() => this.onclose?.());
  }
}
