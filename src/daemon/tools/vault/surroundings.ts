/** What vault_query can say of a note besides its text: its outline, and the links to and from it. */
import type { SearchIndex } from "../../search/search-index.ts";
import { scanOutline } from "../../text/markdown/outline.ts";
import { withinBudget } from "../pipeline/reply-budget.ts";
import type { Call } from "../tool.ts";

/** The headings that lie between two offsets. */
export function outlineText(text: string, start: number, end: number): string {
  const headings = scanOutline(text).filter((heading) => heading.start >= start && heading.start < end);
  const lines = headings.map(
    ({ level, text, line, endLine }) => `${"#".repeat(level)} ${text} (lines ${line}-${endLine})`,
  );
  return lines.join("\n") || "The note has no headings.";
}

function linkList(title: string, links: { label: string; line: number }[], budget: number): string {
  const lines = new Map<string, Set<number>>();
  for (const { label, line } of links) lines.set(label, (lines.get(label) ?? new Set()).add(line));
  const items = [...lines].map(([label, at]) => `- ${label} (line ${[...at].slice(0, 5).join(", ")})`);
  return withinBudget([`## ${title} (${items.length})`, ...items].join("\n"), budget);
}

export async function linksText(
  index: SearchIndex,
  path: string,
  { access, signal }: Call,
  budget: number,
): Promise<string> {
  const back = (await index.backlinks(path, access, signal)).map(({ path, line }) => ({ label: path, line }));
  const out = (await index.outgoing(path, access, signal)).map(({ path, target, anchor, line }) => {
    const place = anchor ? `#${anchor}` : "";
    return { label: path === undefined ? `${target}${place} [broken]` : path + place, line };
  });
  const partial = index.status().indexing ? ["The vault is still being indexed, so links may be missing."] : [];
  return [linkList("Backlinks", back, budget / 2), linkList("Outgoing links", out, budget / 2), ...partial].join(
    "\n\n",
  );
}
