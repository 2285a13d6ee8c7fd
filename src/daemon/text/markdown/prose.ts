/** A note's lines without its frontmatter, code, math blocks and comments. */
import { isProse, type MarkdownLine, scanLines } from "../../../common/markdown/scanner.ts";

export type ProseLine = MarkdownLine;

/** Blank lines count as prose. A gap in the line numbers means that something else stood there. */
export function* proseLines(text: string): Generator<ProseLine, void> {
  for (const line of scanLines(text)) if (isProse(line)) yield line;
}
