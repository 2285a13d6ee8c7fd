import { HiveError } from "../../../../common/errors.ts";
import type { Value } from "./values.ts";

const STEPS_A_ROW = 500_000;
const CHARACTERS_A_STEP = 16;
const MAX_NESTING = 120;

/** Bounds the work of one expression on one row, which nothing can interrupt, and with it the size of what it builds. */
export class Meter {
  private left = STEPS_A_ROW;

  reset(): void {
    this.left = STEPS_A_ROW;
  }

  spend(steps: number): void {
    this.left -= steps;
    if (this.left >= 0) return;
    throw new HiveError("TOO_LARGE", `The expression takes more than ${STEPS_A_ROW} steps on one row. Simplify it.`);
  }

  spendOnText(characters: number): void {
    this.spend(characters / CHARACTERS_A_STEP);
  }

  /** Charges for going through a value once. A list that holds another twice pays for it twice. */
  spendOn(value: Value, depth = 0): void {
    this.spend(depth > MAX_NESTING ? Number.POSITIVE_INFINITY : 1);
    if (typeof value === "string") this.spendOnText(value.length);
    else if (Array.isArray(value)) for (const item of value) this.spendOn(item, depth + 1);
    else if (typeof value === "object" && value !== null) {
      switch (value.kind) {
        case "object":
          for (const item of value.values.values()) this.spendOn(item, depth + 1);
          break;
        case "link":
          this.spendOnText(value.target.length + value.display.length);
          break;
        case "image":
        case "icon":
        case "html":
        case "regexp":
          this.spendOnText(value.source.length);
      }
    }
  }
}
