import type { Steps } from "./reconcile.ts";

/** Paths to look at, one step at a time. A path that is already waiting is not queued again. */
export class Lane {
  private readonly waiting = new Map<string, number>();
  private current: { steps: Steps; number: number } | undefined;
  private readonly begin: (path: string) => Steps;

  constructor(begin: (path: string) => Steps) {
    this.begin = begin;
  }

  get busy(): boolean {
    return this.current !== undefined || this.waiting.size > 0;
  }

  /** The `number` of the earliest path that is not finished. */
  get oldest(): number | undefined {
    return this.current?.number ?? this.waiting.values().next().value;
  }

  add(path: string, number = 0): void {
    if (!this.waiting.has(path)) this.waiting.set(path, number);
  }

  step(): void {
    if (!this.current) {
      const [[path, number] = ["", 0]] = this.waiting;
      this.waiting.delete(path);
      this.current = { steps: this.begin(path), number };
    }
    if (this.current.steps.next().done) this.current = undefined;
  }
}
