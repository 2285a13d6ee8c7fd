/** Where a link leads, as far as its text says. */
import type { Text } from "@codemirror/state";
import { scanLines } from "../../../common/markdown/scanner.ts";
import { layOut } from "./blocks.ts";

export interface Target {
  style: "wiki" | "markdown";
  /** "" is the note itself. */
  target: string;
  /** A heading or a `^block`, or "". */
  anchor: string;
  /** The path of the embedded note that holds the link, if that is not the document itself. */
  from?: string | undefined;
}

export function isExternal(url: string): boolean {
  return /^(?:https?:\/\/|mailto:)/i.test(url);
}

export function isRelative(url: string): boolean {
  return !/^(?:[a-z][a-z\d+.-]*:|\/\/)/i.test(url);
}

/** Takes what stands between `[[` and `]]`. In a table, the bar is written `\|`. */
export function wikiTarget(inside: string): Target & { label: string } {
  const [address = "", ...label] = inside.split(/\\?\|/);
  const [target = "", ...anchor] = address.split("#");
  return { style: "wiki", target: target.trim(), anchor: anchor.join("#").trim(), label: label.join("|").trim() };
}

function decode(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

export function markdownTarget(url: string): Target {
  const [target = "", ...anchor] = url.split("#");
  return { style: "markdown", target: decode(target), anchor: decode(anchor.join("#")) };
}

/** The vault path of the note that a broken link asks for. A wikilink's bare name goes beside the note that has it. */
export function pathToCreate({ style, target }: Target, from: string): string {
  const beside = style === "markdown" ? !target.startsWith("/") : !target.includes("/") || /^\.\.?\//.test(target);
  return (beside ? from.slice(0, from.lastIndexOf("/") + 1) : "") + target.replace(/^\/+/, "");
}

/** The line that an anchor names, whether it is a heading as written, its slug, or a block id. */
export function anchorLine(text: Text, anchor: string): number | undefined {
  if (anchor.startsWith("^")) {
    const id = anchor.toLowerCase();
    for (const { visible, line } of scanLines(text.toString()))
      if (visible.trimEnd().toLowerCase().endsWith(id)) return line;
    return undefined;
  }
  const key = (words: string) =>
    words
      .normalize()
      .toLowerCase()
      .replace(/\]\([^()]*\)|[^\p{L}\p{N}]/gu, "");
  const { headings } = layOut(text);
  const named = (name: string) => headings.filter((heading) => key(heading.text) === key(name));
  const [, repeated = "", count] = /^(.*)-(\d{1,2})$/.exec(anchor) ?? [];
  const found =
    headings.find((heading) => heading.text === anchor) ??
    named(anchor)[0] ??
    named(anchor.slice(anchor.lastIndexOf("#") + 1))[0] ??
    named(repeated)[Number(count)];
  return found?.line;
}
