import { locateFrontmatter } from "../frontmatter/read.ts";
import { splitLines } from "../lines.ts";

const BOX = /^[ \t]*(?:[-*+]|\d{1,9}[.)])[ \t]+\[(.)\]/;
const HEADING = /^#{1,6}(?=\s)/;

/** The lines of a task list without what is done or cancelled, and without the headings that this leaves empty. */
export function openTaskLines(text: string): string[] {
  const kept: string[] = [];
  let headings: string[] = [];
  /** The indent of the closed task whose details are being passed over. */
  let closedAt = Number.POSITIVE_INFINITY;
  for (const line of splitLines(text.slice(locateFrontmatter(text)?.closing.next ?? 0))) {
    const indent = line.search(/\S/);
    if (indent < 0) continue;
    const mark = BOX.exec(line)?.[1];
    const closed = mark !== undefined && "xX-".includes(mark);
    if (indent > closedAt && (closed || mark === undefined)) continue;
    closedAt = closed ? indent : Number.POSITIVE_INFINITY;
    const level = HEADING.exec(line)?.[0].length;
    if (level) headings = [...headings.filter((heading) => heading.search(/\s/) < level), line];
    else if (!closed) kept.push(...headings.splice(0), line);
  }
  return kept;
}
