import { foldName } from "../characters.ts";
import { type ProseLine, proseLines } from "../markdown/prose.ts";
import type { Frontmatter } from "./read.ts";

/** What a note says about itself. An absent value is "". */
export interface NoteProperties {
  type: string;
  status: string;
  created: string;
  /** The later of `updated` and `last_updated`. */
  updated: string;
  /** Without the leading `#`, in the spelling in which each first appears. */
  tags: string[];
  aliases: string[];
}

/** A tag runs up to a space, a control character, or punctuation other than `_`, `-` and `/`. */
const BODY_TAG = /(?<!\S)#([^\s\p{Cc}!-,.:-@[-^`{-~\u2000-\u200b\u200e-\u206f\u2e00-\u2e7f\ufffc]+)/gu;
const MAYBE_TAG = /(?<!\S)#[^\s#]/;

export function noteProperties(
  text: string,
  frontmatter: Frontmatter | undefined,
  prose: Iterable<ProseLine> = proseLines(text),
): NoteProperties {
  const entries = Object.entries(frontmatter?.data ?? {});
  const valuesOf = (...keys: string[]) =>
    entries.filter(([key]) => keys.includes(key.toLowerCase())).map(([, value]) => value);
  const first = (key: string) => valuesOf(key).flatMap(scalars)[0] ?? "";

  const listedTags = valuesOf("tags", "tag")
    .flatMap(scalars)
    .filter((value) => !value.includes("{{"))
    .flatMap((value) => value.split(/[\s,]+/))
    .map((tag) => tag.replace(/^#/, ""));
  const aliases = valuesOf("aliases", "alias").flatMap((value) =>
    scalars(typeof value === "string" ? value.split(",") : value),
  );
  return {
    type: first("type"),
    status: first("status"),
    created: first("created"),
    updated: valuesOf("updated", "last_updated").flatMap(scalars).sort().at(-1) ?? "",
    tags: distinct([...listedTags, ...bodyTags(text, prose)]),
    aliases: distinct(aliases),
  };
}

export function formatMeta({ type, status, tags, created }: NoteProperties): string {
  return `type=${type}, status=${status}, tags=[${tags.join(", ") || "none"}], created=${created}`;
}

/** A value, or the items of a list, each on one line. Mappings, which is what `{{date}}` is to YAML, give nothing. */
function scalars(value: unknown): string[] {
  const items: unknown[] = Array.isArray(value) ? value : [value];
  return items
    .filter((item) => typeof item === "string" || typeof item === "number" || typeof item === "boolean")
    .map((item) => String(item).replace(/\s+/g, " ").trim())
    .filter((item) => item !== "");
}

function bodyTags(text: string, prose: Iterable<ProseLine>): string[] {
  const tags: string[] = [];
  if (!MAYBE_TAG.test(text)) return tags;
  for (const { visible } of prose) for (const { tag } of lineTags(visible)) tags.push(tag);
  return tags;
}

/** The tags in a line's `visible` text, each without its `#` and with the column of its first letter. */
export function lineTags(visible: string): { tag: string; column: number }[] {
  if (!visible.includes("#")) return [];
  const unlinked = visible.replace(/\[\[[^[\]]*\]\]|<[a-z][^<>]*>/gi, (link) => "]".repeat(link.length));
  const tags = Array.from(unlinked.matchAll(BODY_TAG), ({ 1: tag = "", index }) => ({ tag, column: index + 1 }));
  return tags.filter(({ tag }) => /\D/.test(tag));
}

function distinct(values: string[]): string[] {
  const byKey = new Map<string, string>();
  for (const value of values) {
    const key = foldName(value);
    if (key !== "" && !byKey.has(key)) byKey.set(key, value);
  }
  return [...byKey.values()];
}
