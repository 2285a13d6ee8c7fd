/** Approximate search: Myers's bit-parallel edit distance, 32 rows at a time, with Ukkonen's cut-off. */
import { isBoundary, lookBack } from "../characters.ts";

export interface Near {
  from: number;
  to: number;
  /** In UTF-16 units. */
  distance: number;
}

/** Counting steps, and not time, gives every machine the same result. These take a few tenths of a second. */
const STEPS = 40_000_000;
/** The steps allowed for each unit. Within an endless character, every cut is tried and none is valid. */
const STEPS_TO_LOOK_BACK = 20;
const FAR = 0xffff;
const WORD_INSIDE = /^[\p{L}\p{N}]{2}$/u;

/** For each UTF-16 unit, the rows of the pattern that hold it. */
class Pattern {
  readonly length: number;
  readonly blocks: number;
  readonly symbols = new Uint16Array(0x10000);
  readonly rows: Int32Array;

  constructor(units: string[]) {
    this.length = units.length;
    this.blocks = Math.ceil(units.length / 32);
    let count = 0;
    for (const unit of units) this.symbols[unit.charCodeAt(0)] ||= ++count;
    this.rows = new Int32Array((count + 1) * this.blocks);
    for (const [row, unit] of units.entries()) {
      const cell = (this.symbols[unit.charCodeAt(0)] ?? 0) * this.blocks + (row >> 5);
      this.rows[cell] = (this.rows[cell] ?? 0) | (1 << (row & 31));
    }
  }
}

/** One search through one text, for stretches that are at most `limit` edits away. */
export class NearSearch {
  readonly #text: string;
  readonly #limit: number;
  readonly #backward: Pattern;
  /** For each offset, the distance of the closest stretch that ends there. */
  readonly #ends: Uint16Array;
  #steps = STEPS;

  constructor(text: string, search: string, limit: number) {
    this.#text = text;
    this.#limit = limit;
    this.#backward = new Pattern(search.split("").reverse());
    this.#ends = this.#scan(new Pattern(search.split("")), 0, text.length, 1);
  }

  /** False once the steps have run out, and stretches may have been missed. */
  get complete(): boolean {
    return this.#steps > 0;
  }

  /** The stretches within `edits`, in order and without overlap. */
  *within(edits: number): Generator<Near, void> {
    const ends = this.#ends;
    let floor = 0;
    for (let end = 1; end < ends.length && this.complete; end++) {
      if ((ends[end] ?? FAR) > edits) continue;
      const near = this.#align(floor, end, end + 2 * edits);
      if (!near || near.distance > edits) continue;
      yield near;
      floor = near.to;
      end = floor + this.#backward.length - edits - 1;
    }
  }

  /** The closest stretches, the closest first. No other question can be asked afterwards. */
  closest(count: number): Near[] {
    const ends = this.#ends;
    const length = this.#backward.length;
    const found: Near[] = [];
    for (let round = 0; round < count; round++) {
      let best = 0;
      for (let end = 1; end < ends.length; end++) if ((ends[end] ?? FAR) < (ends[best] ?? FAR)) best = end;
      const distance = ends[best] ?? FAR;
      if (distance > this.#limit) break;
      const near = this.#align(0, best, best + distance);
      if (near && found.every(({ from, to }) => near.to <= from || near.from >= to)) found.push(near);
      ends.fill(FAR, near?.from ?? best, best + length);
    }
    return found;
  }

  /** The best stretch that starts at `floor` or later, and ends between two offsets. */
  #align(floor: number, firstEnd: number, lastEnd: number): Near | undefined {
    const end = this.#bestCut(this.#ends.subarray(firstEnd, lastEnd + 1), firstEnd, 1);
    if (!end) return undefined;
    const count = Math.min(end.offset - floor, this.#backward.length + this.#limit);
    const start = this.#bestCut(this.#scan(this.#backward, end.offset - 1, count, -1), end.offset, -1);
    return start && { from: start.offset, to: end.offset, distance: start.distance };
  }

  /** Of equally close cuts between characters, one between words wins, and then the one that takes less text. */
  #bestCut(distances: Uint16Array, origin: number, step: 1 | -1): { offset: number; distance: number } | undefined {
    let best: { offset: number; distance: number } | undefined;
    let lowest = 2 * this.#limit + 2;
    this.#steps -= 8 * distances.length;
    for (const [index, distance] of distances.entries()) {
      const offset = origin + step * index;
      if (2 * distance >= lowest) continue;
      if (!isBoundary(this.#text, offset)) {
        this.#steps -= STEPS_TO_LOOK_BACK * lookBack(this.#text, offset);
        continue;
      }
      const cost = 2 * distance + Number(WORD_INSIDE.test(this.#text.slice(offset - 1, offset + 1)));
      if (cost < lowest) [best, lowest] = [{ offset, distance }, cost];
    }
    return best;
  }

  /** The distance after each number of units read. Forward, a stretch may start anywhere; backward, only at `start`. */
  #scan({ length, blocks, symbols, rows }: Pattern, start: number, count: number, step: 1 | -1): Uint16Array {
    const [text, limit] = [this.#text, this.#limit];
    const distances = new Uint16Array(count + 1).fill(FAR);
    const rises = new Int32Array(blocks).fill(-1);
    const falls = new Int32Array(blocks);
    const bottoms = Int32Array.from(rises, (_, block) => Math.min(length, 32 * (block + 1)));
    const last = blocks - 1;
    const lastBit = (length - 1) & 31;
    let active = Math.min(last, limit >> 5);
    let steps = this.#steps;
    for (let read = 0; read < count && steps > 0; read++) {
      if (active < last && (bottoms[active] ?? 0) <= limit) {
        active++;
        rises[active] = -1;
        falls[active] = 0;
        bottoms[active] = (bottoms[active - 1] ?? 0) + (active === last ? lastBit + 1 : 32);
      }
      const row = (symbols[text.charCodeAt(start + step * read)] ?? 0) * blocks;
      let up = step < 0 ? 1 : 0;
      let down = 0;
      for (let block = 0; block <= active; block++) {
        const rise = rises[block] ?? 0;
        const fall = falls[block] ?? 0;
        const equal = rows[row + block] ?? 0;
        const vertical = equal | fall;
        const horizontal = ((((equal | down) & rise) + rise) ^ rise) | equal | down;
        const plus = fall | ~(horizontal | rise);
        const minus = rise & horizontal;
        const shifted = (plus << 1) | up;
        rises[block] = (minus << 1) | down | ~(vertical | shifted);
        falls[block] = shifted & vertical;
        const bit = block === last ? lastBit : 31;
        up = (plus >>> bit) & 1;
        down = (minus >>> bit) & 1;
        bottoms[block] = (bottoms[block] ?? 0) + up - down;
      }
      steps -= active + 1;
      if (active === last) distances[read + 1] = bottoms[last] ?? FAR;
      while (active > 0 && (bottoms[active] ?? 0) >= limit + 32) active--;
    }
    this.#steps = steps;
    return distances;
  }
}
