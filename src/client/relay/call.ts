/** Carries one request to the daemon, again and again if need be, until it has its one answer. */
import { promises as timers } from "node:timers";
import { HiveError } from "../../common/errors.ts";
import type { RequestHandle } from "../https/client.ts";
import { daemonDown } from "../https/pinned-socket.ts";
import { type Notice, type Request, stamped, tooLarge } from "./messages.ts";
import type { Reconnector } from "./reconnect.ts";
import type { RelaySession, SendOutcome } from "./session.ts";

/** Each call of these tools costs money and has no idempotency record. */
const NEVER_RESENT = new Set<unknown>(["delegate_task"]);

/** A request that brings the daemon down every time must not do so forever. */
const MAX_LOSSES = 8;
const PULSE_MS = 30_000;
const RETRY_MS = 50;

export class RelayCall {
  readonly #request: Request;
  readonly #key: string;
  readonly #reconnector: Reconnector;
  #cancelled = false;
  #underWay: { session: RelaySession; handle: RequestHandle } | undefined;
  /** Set once a try may have reached the daemon. */
  #firstSent: number | undefined;

  constructor(request: Request, key: string, reconnector: Reconnector) {
    this.#request = request;
    this.#key = key;
    this.#reconnector = reconnector;
  }

  get isCancelled(): boolean {
    return this.#cancelled;
  }

  /** A request that is not sent yet is withdrawn. A sent one is cancelled in the session that took it. */
  async cancel(notice: Notice): Promise<void> {
    this.#cancelled = true;
    if (this.#underWay?.handle.sent) await this.#underWay.session.tell(notice);
    else this.#underWay?.handle.abort?.();
  }

  async answer(): Promise<Buffer> {
    try {
      return await this.#deliver();
    } catch (error) {
      if (this.#firstSent === undefined || this.#request.method !== "tools/call") throw error;
      const cause = error instanceof HiveError ? `${error.message} ` : "";
      const advice = "The call may have been carried out: check before you repeat it.";
      throw new HiveError("OUTCOME_UNKNOWN", `${cause}${advice}`, { cause: error });
    }
  }

  async #deliver(): Promise<Buffer> {
    const { method, params } = this.#request;
    let deadline = this.#reconnector.deadline(method);
    const checkWanted = () => {
      if (this.#cancelled) throw new Error("The host cancelled the request.");
    };
    let losses = 0;
    let refusals = 0;
    for (;;) {
      const session = await this.#reconnector.session(deadline, checkWanted);
      checkWanted();
      const sentAt = Date.now();
      const outcome = await this.#send(session);
      if (outcome.kind === "answered") return outcome.answer;
      checkWanted();
      if (outcome.kind === "lost") {
        this.#firstSent ??= sentAt;
        if (++losses >= MAX_LOSSES || (method === "tools/call" && NEVER_RESENT.has(params.name))) {
          throw new HiveError("DAEMON_DOWN", "The connection to the Hive daemon broke before it answered.");
        }
        deadline = this.#reconnector.deadline(method);
        refusals = 0;
      } else {
        session.retire();
        if (refusals++ > 0 && Date.now() >= deadline) throw daemonDown(this.#reconnector.settings, outcome.why);
      }
      if (losses + refusals > 1) await timers.setTimeout(RETRY_MS * Math.min(losses + refusals, 10));
    }
  }

  async #send(session: RelaySession): Promise<SendOutcome> {
    const body = stamped(this.#request, this.#key, this.#firstSent);
    const limit = this.#reconnector.settings.maxRequestBytes;
    if (Buffer.byteLength(body) > limit) throw new HiveError("TOO_LARGE", tooLarge(limit));
    const handle: RequestHandle = { sent: false };
    this.#underWay = { session, handle };
    // A call may take as long as the daemon allows, but a frozen daemon must not leave the host waiting.
    const pulse = setInterval(async () => {
      if (!(await session.connection.isFrozen())) return;
      session.retire();
      handle.abort?.();
    }, PULSE_MS).unref();
    try {
      return await session.ask(this.#request, body, handle);
    } finally {
      clearInterval(pulse);
      this.#underWay = undefined;
    }
  }
}
