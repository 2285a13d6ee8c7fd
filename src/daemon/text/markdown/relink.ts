/** Rewrites a note's links so that each finds, after a move, the file that it found before. */
import { posix } from "node:path";
import { HiveError } from "../../../common/errors.ts";
import { locateFrontmatter } from "../frontmatter/read.ts";
import { applySplices, type Splice } from "../splices.ts";
import { canvasFields, isCanvas } from "./canvas-links.ts";
import { collectLinks, type Link } from "./links.ts";

interface Resolver {
  resolve(from: string, link: Pick<Link, "target" | "style">): string | undefined;
  shortestTarget(from: string, path: string): string;
}

export interface Move {
  /** The new path of each file that moves, by its old one in Unicode's composed form. */
  moved: ReadonlyMap<string, string>;
  /** The new name as the caller gave it, for errors. */
  to: string;
  /** The old path of the folder, when a whole one moves. */
  folder?: string | undefined;
  before: Resolver;
  after: Resolver;
}

const NOTE = /\.md$/i;
const RELATIVE = /^\.\.?\//;
const stem = (path: string) => path.normalize("NFC").replace(NOTE, "");
const same = (a: string, b: string) => stem(a).toLowerCase() === stem(b).toLowerCase();
const relative = (note: string, path: string) => posix.relative(posix.dirname(`/${note}`), `/${path}`);
const newPath = (move: Move, path: string) => move.moved.get(path.normalize("NFC")) ?? path;
const dotted = (target: string) => (RELATIVE.test(target) ? target : `./${target}`);

/** Targets for `wanted`, the one in the link's own style first. `was` and `now` are the linking note's paths. */
function spellings(
  { target, style }: Link,
  found: string,
  wanted: string,
  was: string,
  now: string,
  move: Move,
): string[] {
  const near = relative(now, wanted);
  let own = move.after.shortestTarget(now, wanted);
  if (target.startsWith("/")) own = `/${wanted}`;
  else if (RELATIVE.test(target)) own = target.startsWith("./") || style === "wiki" ? dotted(near) : near;
  else if (style === "markdown" && same(target, relative(was, found))) own = near;
  else if (target.includes("/") && same(target, found)) own = wanted;
  const suffix = NOTE.test(target) ? (NOTE.exec(wanted)?.[0] ?? "") : "";
  return [own, wanted, dotted(near)].map((path) => path.replace(NOTE, "") + suffix).concat(dotted(near));
}

function written(text: string, link: Link, target: string, inHeader: boolean): string {
  if (link.style === "wiki") return text[link.start - 3] === "'" && inHeader ? target.replaceAll("'", "''") : target;
  const old = text.slice(link.start, link.end);
  const unsafe = text[link.start - 1] === "<" ? /[%#<>\\|]/g : /[%#<>\\|\s():]/g;
  const encode = (mark: string) =>
    /[()']/.test(mark) ? `%${mark.charCodeAt(0).toString(16)}` : encodeURIComponent(mark);
  let escaped = target.replace(unsafe, encode);
  // A quote would end the YAML string that holds the link.
  if (inHeader) escaped = escaped.replace(/['"]/g, encode);
  return /%[c-f][\da-f]/i.test(old) ? escaped.replace(/\P{ASCII}+/gu, encodeURIComponent) : escaped;
}

/** The target that a link needs, if its own will not do. */
function retarget(link: Link, was: string, now: string, move: Move): string | undefined {
  const found = move.before.resolve(was, link);
  if (found === undefined) {
    // A relative link to a file that is missing, or out of sight, still points at the same place.
    if (!RELATIVE.test(link.target) || posix.dirname(was) === posix.dirname(now)) return undefined;
    const place = posix.resolve("/", posix.dirname(was), link.target);
    const staysInside = move.folder !== undefined && place.startsWith(`/${move.folder}/`);
    return staysInside ? undefined : dotted(posix.relative(posix.resolve("/", posix.dirname(now)), place));
  }
  const wanted = newPath(move, found);
  const finds = (target: string) => move.after.resolve(now, { ...link, target }) === wanted;
  const name = (path: string) => stem(posix.basename(path));
  const renamed = link.target !== "" && name(found) !== name(wanted);
  // Other programs than Obsidian follow a relative Markdown link only by its path.
  const strayed =
    link.style === "markdown" && same(link.target, relative(was, found)) && !same(link.target, relative(now, wanted));
  if (finds(link.target) && !renamed && !strayed) return undefined;
  return spellings(link, found, wanted, was, now, move).find(finds) ?? wanted;
}

export interface Relinked {
  text: string;
  count: number;
}

/**
 * `path` is the note's or canvas's own, before the move. Alias, anchor and every other byte stay. The work comes in
 * steps, between which the caller may pause.
 */
export function relink(text: string, path: string, move: Move): Generator<void, Relinked> {
  return (isCanvas(path) ? relinkCanvas : relinkMarkdown)(text, path, move);
}

function* relinkCanvas(source: string, path: string, move: Move): Generator<void, Relinked> {
  const splices: Splice[] = [];
  let count = 0;
  for (const { kind, value, start, end } of canvasFields(source)) {
    const shown = kind === "file" ? move.before.resolve(path, { target: `/${value}`, style: "markdown" }) : undefined;
    const now = shown && move.moved.get(shown.normalize("NFC"));
    let field = now ? { text: now, count: 1 } : { text: value, count: 0 };
    if (kind === "text") field = yield* relinkMarkdown(value, path, move);
    if (field.count > 0) splices.push({ start, end, text: JSON.stringify(field.text) });
    count += field.count;
    yield;
  }
  return { text: applySplices(source, splices), count };
}

function* relinkMarkdown(text: string, path: string, move: Move): Generator<void, Relinked> {
  const now = newPath(move, path);
  const headerEnd = locateFrontmatter(text)?.closing.start ?? 0;
  const links: Link[] = [];
  yield* collectLinks(text, links);
  const splices: Splice[] = [];
  const targets: string[] = [];
  const known = new Map<string, string>();
  for (const link of links) {
    const key = `${link.style} ${link.target}`;
    const target = known.get(key) ?? retarget(link, path, now, move) ?? link.target;
    known.set(key, target);
    targets.push(target);
    if (target !== link.target) {
      splices.push({ start: link.start, end: link.end, text: written(text, link, target, link.start < headerEnd) });
    }
    yield;
  }
  if (splices.length === 0) return { text, count: 0 };
  const result = applySplices(text, splices);
  const read: Link[] = [];
  yield* collectLinks(result, read);
  if (read.length !== targets.length || read.some(({ target }, at) => target !== targets[at])) {
    throw new HiveError(
      "INVALID_REQUEST",
      `Nothing was moved: the links in ${path} cannot spell ${move.to}. Choose a name without # | [ ] or backticks.`,
    );
  }
  return { text: result, count: splices.length };
}
