/** Forwards a host's messages concurrently. Every request gets one answer, and a cancelled one gets none. */
import { randomUUID } from "node:crypto";
import { parseFields } from "../../common/json.ts";
import type { Settings } from "../../common/settings/load.ts";
import { Call } from "./call.ts";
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
import { Link, type LinkOptions } from "./reconnect.ts";

export interface RelayOptions extends LinkOptions {
  /** Told of each failure, after the request has been answered with it. */
  onFailure?: (error: unknown) => void;
}

export class Relay {
  readonly #options: RelayOptions;
  readonly #link: Link;
  readonly #calls = new Map<Id, Call>();
  /** What must be done before the relay may leave. */
  readonly #owed = new Map<Call | Request | Notice, Promise<void>>();
  /** Messages that follow `initialize` wait for it. */
  #greeted: Promise<void> = Promise.resolve();
  #count = 0;

  constructor(options: RelayOptions) {
    this.#options = options;
    this.#link = new Link(randomUUID(), options);
  }

  get settings(): Settings {
    return this.#link.settings;
  }

  accept(message: HostMessage): void {
    if (message.kind === "refused") this.#options.toHost(message.reply);
    else if (message.kind === "notice") this.#owe(message, this.#pass(message));
    else if (message.kind === "request") this.#take(message);
  }

  /** Resolves once nothing is owed. */
  async settled(): Promise<void> {
    while (this.#owed.size > 0) await Promise.all(this.#owed.values());
  }

  close(): Promise<void> {
    return this.#link.close();
  }

  #owe(what: Call | Request | Notice, work: Promise<void>): void {
    this.#owed.set(
      what,
      work.finally(() => this.#owed.delete(what)),
    );
  }

  #take(request: Request): void {
    const { toHost } = this.#options;
    if (request.method === "initialize") {
      this.#greeted = this.#link.greet(request).then(toHost, (error) => this.#fail(request, error));
      this.#owe(request, this.#greeted);
    } else if (this.#calls.has(request.id)) {
      toHost(errorReply(request.id, INVALID_REQUEST, "A request with this id is still running. Use a new id."));
    } else {
      if (revisionOf(request) !== undefined) this.#link.greetForHost();
      const call = new Call(request, `${this.#link.callerId}:${++this.#count}`, this.#link);
      this.#calls.set(request.id, call);
      this.#owe(call, this.#carry(request, call));
    }
  }

  async #carry(request: Request, call: Call): Promise<void> {
    try {
      await this.#greeted;
      const answer = await call.answer();
      if (request.method === "logging/setLevel" && "result" in parseFields(answer)) this.#link.keepLogLevel(request);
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
      await this.#greeted;
      return this.#link.tell(notice);
    }
    const { requestId } = notice.params;
    const call = isId(requestId) && this.#calls.get(requestId);
    if (!call) return;
    this.#calls.delete(requestId);
    this.#owed.delete(call);
    await call.cancel(notice);
  }
}
