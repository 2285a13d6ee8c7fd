/** The signs of all vectors, in memory. Comparing those is quick, and leaves a few hundred to compare exactly. */
import { inSlices } from "../../async/slices.ts";
import { differingSigns } from "./vector.ts";

const BLOCK_ROWS = 8192;

interface Block {
  keys: number[];
  signs: Int32Array;
}

export class SignTable {
  private readonly blocks: Block[] = [];

  add(key: number, signs: Int32Array): void {
    let block = this.blocks.at(-1);
    if (!block || block.keys.length === BLOCK_ROWS) {
      block = { keys: [], signs: new Int32Array(BLOCK_ROWS * signs.length) };
      this.blocks.push(block);
    }
    block.signs.set(signs, block.keys.length * signs.length);
    block.keys.push(key);
  }

  /** The keys of the `count` closest, in no exact order. */
  async closest(signs: Int32Array, count: number, among?: ReadonlySet<number>): Promise<number[]> {
    const byDistance: number[][] = Array.from({ length: 32 * signs.length + 1 }, () => []);
    let farthest = byDistance.length - 1;
    let kept = 0;
    await inSlices(this.blocks, ({ keys, signs: table }) => {
      for (let row = 0; row < keys.length; row++) {
        const distance = differingSigns(signs, table, row * signs.length);
        const key = keys[row] ?? 0;
        if (distance > farthest || (among && !among.has(key))) continue;
        byDistance[distance]?.push(key);
        kept++;
        while (kept - (byDistance[farthest]?.length ?? 0) >= count) kept -= byDistance[farthest--]?.length ?? 0;
      }
    });
    return byDistance.flat().slice(0, count);
  }
}
