import type { Session } from "./session.ts";

/** How long a caller's stream may be away before the caller counts as gone. */
const RETURN_MS = 10_000;

/** How the server tells the daemon's parts that a caller has come or gone. */
export interface CallerHooks {
  /** A relay has opened its stream, as it does unasked after a restart. It may say nothing more until it leaves. */
  attached(callerId: string): void;
  /**
   * The caller's last session has ended, or its stream has been away for 10 s. Both may happen to one caller,
   * and it may still come back. A daemon that stops does not call this.
   */
  left(callerId: string): void;
}

interface Present {
  /** A relay that reconnects has more than one for a while. */
  sessions: Set<Session>;
  absence?: NodeJS.Timeout;
}

/** Follows callers across their sessions: where to reach one, and when it has left. */
export class Presence {
  readonly #callers = new Map<string, Present>();
  readonly #left: (callerId: string) => void;

  constructor(left: (callerId: string) => void) {
    this.#left = left;
  }

  add(session: Session): void {
    const { callerId } = session;
    const present = this.#callers.get(callerId) ?? { sessions: new Set<Session>() };
    this.#callers.set(callerId, present);
    present.sessions.add(session);
    session.ondetach = () => {
      if (this.#callers.get(callerId) !== present) return;
      clearTimeout(present.absence);
      present.absence = setTimeout(() => this.#listener(callerId) || this.#left(callerId), RETURN_MS).unref();
    };
  }

  remove(session: Session): void {
    const present = this.#callers.get(session.callerId);
    if (!present?.sessions.delete(session) || present.sessions.size > 0) return;
    clearTimeout(present.absence);
    this.#callers.delete(session.callerId);
    this.#left(session.callerId);
  }

  /** Finds the stream anew each time, so it outlives both the call and the session. */
  notifier(callerId: string): (data: Record<string, unknown>) => void {
    return (data) => {
      const session = this.#listener(callerId);
      if (!session?.wantsLogs) return;
      const params = { level: "info", logger: "hive", data };
      session.send({ jsonrpc: "2.0", method: "notifications/message", params }).catch(() => {});
    };
  }

  /** Nobody leaves because the daemon stops: relays come back to the next one. */
  close(): void {
    for (const { absence } of this.#callers.values()) clearTimeout(absence);
    this.#callers.clear();
  }

  #listener(callerId: string): Session | undefined {
    return [...(this.#callers.get(callerId)?.sessions ?? [])].findLast((session) => session.hasStream);
  }
}
