/** How the index keeps a note's links: one JSON value, and a token for each name that it links to. */
import type { Link } from "../text/markdown/links.ts";
import { fileKey } from "./links/resolver.ts";

export type StoredLink = Pick<Link, "target" | "anchor" | "line" | "style">;

type Row = [target: string, anchor: string, line: number, wiki: 0 | 1];

/** Two names may share a token, so a match only makes a note a candidate. */
export function mentionToken(path: string): string {
  return `k${fileKey(path).replace(/[^a-z\d\u0080-\uffff]/g, "")}`;
}

export function packLinks(links: readonly Link[]): { links: string | null; mentions: string } {
  const rows = links.map(({ target, anchor, line, style }): Row => [target, anchor, line, style === "wiki" ? 1 : 0]);
  const targets = new Set(links.map(({ target }) => target).filter(Boolean));
  return {
    links: rows.length > 0 ? JSON.stringify(rows) : null,
    mentions: Array.from(targets, mentionToken).join(" "),
  };
}

export function unpackLinks(packed: string | null | undefined): StoredLink[] {
  const rows: Row[] = JSON.parse(packed ?? "[]");
  return rows.map(([target, anchor, line, wiki]) => ({ target, anchor, line, style: wiki ? "wiki" : "markdown" }));
}
