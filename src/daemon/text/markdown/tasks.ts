import { type MarkdownLine, scanLines, withoutComments } from "../../../common/markdown/scanner.ts";

/** The lines of a task list without comments, what is done or cancelled, and the headings that this leaves empty. */
export function openTaskLines(text: string): string[] {
  const kept: string[] = [];
  let headings: MarkdownLine[] = [];
  /** The indent of the closed task whose details are being passed over. */
  let closedAt = Number.POSITIVE_INFINITY;
  for (const line of scanLines(text)) {
    if (line.kind === "frontmatter") continue;
    const shown = line.comments.length > 0 ? withoutComments(line).trimEnd() : withoutComments(line);
    const indent = shown.search(/[^\s>]/);
    if (indent < 0) continue;
    const mark = line.item?.task?.mark;
    const closed = mark !== undefined && "xX-".includes(mark);
    if (indent > closedAt && (closed || mark === undefined) && !/^ ?>/.test(shown.slice(closedAt))) continue;
    closedAt = closed ? indent : Number.POSITIVE_INFINITY;
    const level = line.kind === "heading" && line.heading?.level;
    if (level) headings = [...headings.filter(({ heading }) => (heading?.level ?? 0) < level), line];
    else if (!closed) kept.push(...headings.splice(0).map(withoutComments), shown);
  }
  return kept;
}
