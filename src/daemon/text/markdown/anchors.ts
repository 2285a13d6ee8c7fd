/** The places in a note at which a link can point: headings, block ids and HTML ids. */
import { foldName } from "../characters.ts";
import type { Heading } from "./outline.ts";
import type { ProseLine } from "./prose.ts";

const BLOCK_ID = /(\^[a-z\d-]+)[ \t|]*$/i;
const REPEAT = /-\d{1,2}$/;
const EXPLICIT_ID = /\b(?:id|name)=["']?([^"'\s<>]+)|\{ ?#([^\s{}]+) ?\}/g;

/** One a line, as written. A block id keeps its `^`. */
export function listAnchors(headings: readonly Heading[], prose: Iterable<ProseLine>): string {
  const anchors = headings.map((heading) => heading.text);
  for (const { visible } of prose) {
    const block = visible.includes("^") && BLOCK_ID.exec(visible)?.[1];
    if (block) anchors.push(block);
    if (!visible.includes("<") && !visible.includes("{")) continue;
    for (const [, id, attribute] of visible.matchAll(EXPLICIT_ID)) anchors.push(id ?? attribute ?? "");
  }
  return anchors.join("\n");
}

/** Obsidian drops some punctuation from a heading's link and GitHub makes a slug of it. Both keep letters and digits. */
function anchorKey(anchor: string): string {
  const folded = foldName(anchor);
  return folded.startsWith("^") ? folded : folded.replace(/[^\p{L}\p{N}]/gu, "");
}

function keysOf(anchors: Iterable<string>): Set<string> {
  const keys = new Set<string>();
  for (const anchor of anchors) {
    keys.add(anchorKey(anchor));
    // A slug is made of the text that a heading shows.
    if (/[\]<{]/.test(anchor)) keys.add(anchorKey(anchor.replace(/\]\([^()]*\)|<[^<>]*>|\{[^{}]*\}/g, "")));
  }
  return keys;
}

/** Takes what `listAnchors` gave, and tells whether a link's anchor is among it. */
export function anchorFinder(listed: string): (anchor: string) => boolean {
  const written = new Set(listed.split("\n"));
  let keys: Set<string> | undefined;
  const has = (step: string) => {
    if (written.has(step)) return true;
    keys ??= keysOf(written);
    // GitHub numbers repeated headings: `usage-1`.
    return keys.has(anchorKey(step)) || (REPEAT.test(step) && keys.has(anchorKey(step.replace(REPEAT, ""))));
  };
  return (anchor) => has(anchor) || (anchor.includes("#") && anchor.split("#").filter(Boolean).every(has));
}
