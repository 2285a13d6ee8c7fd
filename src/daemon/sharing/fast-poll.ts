import type { Sharing } from "./sharing.ts";

const TOUCH_MS = 5000;

/** Makes sharing poll the store often for as long as a relay stays attached. */
export class FastPoll {
  readonly #sharing: Pick<Sharing, "touch">;
  readonly #relays = new Set<string>();
  #timer: NodeJS.Timeout | undefined;

  constructor(sharing: Pick<Sharing, "touch">) {
    this.#sharing = sharing;
  }

  attached(callerId: string): void {
    this.#sharing.touch();
    this.#relays.add(callerId);
    this.#timer ??= setInterval(() => this.#sharing.touch(), TOUCH_MS).unref();
  }

  left(callerId: string): void {
    this.#relays.delete(callerId);
    if (this.#relays.size === 0) this.close();
  }

  close(): void {
    clearInterval(this.#timer);
    this.#timer = undefined;
  }
}
