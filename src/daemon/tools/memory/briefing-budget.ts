/** Fits a briefing's blocks into a number of bytes. */
import { fittingLength } from "../pipeline/reply-budget.ts";

const MAX_LINE_BYTES = 320;

export interface BriefingBlock {
  title: string;
  /** Best first. */
  items: string[];
  /** How many there are in all. */
  total?: number;
  /** Where the items that were left out can be read. */
  rest?: string;
  /** When not everything fits, blocks get room in proportion to their weights. */
  weight: number;
}

export function clip(line: string, bytes = MAX_LINE_BYTES): string {
  return fittingLength(line, bytes) === line.length ? line : `${line.slice(0, fittingLength(line, bytes - 3))}…`;
}

function closing({ items, total = items.length, rest }: BriefingBlock, count: number): string[] {
  return total > count ? [`(${total - count} more${rest ? ` in ${rest}` : ""})`] : [];
}

/** `shown` says how many items of each block are in the text. */
export function fitBlocks(
  opening: string,
  blocks: readonly BriefingBlock[],
  bytes: number,
): { text: string; shown: Map<BriefingBlock, number> } {
  const head = clip(opening, bytes);
  let left = bytes - Buffer.byteLength(head);
  const fits = blocks.map((block) => ({ block, count: 0, used: 0 }));
  /** The first item also pays for the block's heading, and for the line that says how much was left out. */
  function nextCost({ block, count }: (typeof fits)[number]): number {
    const item = block.items[count];
    if (item === undefined) return Number.POSITIVE_INFINITY;
    const frame = count === 0 ? ["", `## ${block.title}`, ...closing(block, 1)] : [];
    return Buffer.byteLength(["", ...frame, item].join("\n"));
  }
  // The next item always goes to the block that would then have the least for its weight.
  for (;;) {
    const [next] = fits
      .map((fit) => ({ fit, cost: nextCost(fit) }))
      .filter(({ cost }) => cost <= left)
      .sort((a, b) => (a.fit.used + a.cost) / a.fit.block.weight - (b.fit.used + b.cost) / b.fit.block.weight);
    if (!next) break;
    left -= next.cost;
    next.fit.used += next.cost;
    next.fit.count++;
  }
  const texts = fits
    .filter(({ count }) => count > 0)
    .map(({ block, count }) =>
      [`## ${block.title}`, ...block.items.slice(0, count), ...closing(block, count)].join("\n"),
    );
  return { text: [head, ...texts].join("\n\n"), shown: new Map(fits.map(({ block, count }) => [block, count])) };
}
