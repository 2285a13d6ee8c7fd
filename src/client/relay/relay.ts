/** Forwards a host's messages concurrently. Every request gets one answer, and a cancelled one gets none. */
import { randomUUID } from "node:crypto";
import { parseFields } from "../../common/json.ts";
import type { Settings } from "../../common/settings/load.ts";
import { RelayCall } from "./call.ts";
import {
  errorReply,
  failureReply,
  type HostMessage,
  type Id,
  INVALID_REQUEST,
  isId,
  type Notice,
  type Request,
  revisionOf,
} from "./messages.ts";
import { type ReconnectOptions, Reconnector } from "./reconnect.ts";

export interface RelayOptions extends ReconnectOptions {
  /** Told of each failure, after the request has been answered with it. */
  onFailure?: (error: unknown) => void;
}

export class Relay {
  readonly #options: RelayOptions;
  readonly #reconnector: Reconnector;
  readonly #calls = new Map<Id, RelayCall>();
  /** What must be done before the relay may leave. */
  readonly #owed = new Map<RelayCall | Request | Notice, Promise<void>>();
  /** Messages that follow `initialize` wait for it. */
  #initialized: Promise<void> = Promise.resolve();
  #count = 0;

  constructor(options: RelayOptions) {
    this.#options = options;
    this.#reconnector = new Reconnector(randomUUID(), options);
  }

  get settings(): Settings {
    return this.#reconnector.settings;
  }

  accept(message: HostMessage): void {
    if (message.kind === "refused") this.#options.toHost(message.reply);
    else if (message.kind === "notice") this.#owe(message, this.#pass(message));
    else if (message.kind === "request") this.#take(message);
  }

  /** Resolves once every pending message has been dealt with. */
  async settled(): Promise<void> {
    while (this.#owed.size > 0) await Promise.all(this.#owed.values());
  }

  close(): Promise<void> {
    return this.#reconnector.close();
  }

  #owe(what: RelayCall | Request | Notice, work: Promise<void>): void {
    this.#owed.set(
      what,
      work.finally(() => this.#owed.delete(what)),
    );
  }

  #take(request: Request): void {
    const { toHost } = this.#options;
    if (request.method === "initialize") {
      this.#initialized = this.#reconnector.sendInitialize(request).then(toHost, (error) => this.#fail(request, error));
      this.#owe(request, this.#initialized);
    } else if (this.#calls.has(request.id)) {
      toHost(errorReply(request.id, INVALID_REQUEST, "A request with this id is still running. Use a new id."));
    } else {
      if (revisionOf(request) !== undefined) this.#reconnector.initializeForHost();
      const call = new RelayCall(request, `${this.#reconnector.callerId}:${++this.#count}`, this.#reconnector);
      this.#calls.set(request.id, call);
      this.#owe(call, this.#carry(request, call));
    }
  }

  async #carry(request: Request, call: RelayCall): Promise<void> {
    try {
      await this.#initialized;
      const answer = await call.answer();
      if (request.method === "logging/setLevel" && "result" in parseFields(answer))
        this.#reconnector.keepLogLevel(request);
      if (!call.isCancelled) this.#options.toHost(answer);
    } catch (error) {
      if (!call.isCancelled) this.#fail(request, error);
    }
    if (!call.isCancelled) this.#calls.delete(request.id);
  }

  #fail(request: Request, error: unknown): void {
    this.#options.toHost(failureReply(request.id, error));
    this.#options.onFailure?.(error);
  }

  async #pass(notice: Notice): Promise<void> {
    if (notice.method !== "notifications/cancelled") {
      await this.#initialized;
      return this.#reconnector.tell(notice);
    }
    const { requestId } = notice.params;
    const call = isId(requestId) && this.#calls.get(requestId);
    if (!call) return;
    this.#calls.delete(requestId);
    this.#owed.delete(call);
    await call.cancel(notice);
  }
}
