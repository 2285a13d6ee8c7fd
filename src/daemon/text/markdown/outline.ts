import { HiveError } from "../../../common/errors.ts";
import { HASHES, withoutClosingHashes } from "../../../common/markdown/scanner.ts";
import { foldName } from "../characters.ts";
import { lineAt } from "../lines.ts";
import { nearest } from "../matching/did-you-mean.ts";
import { type ProseLine, proseLines } from "./prose.ts";

export interface Heading {
  /** Without its hashes or underline. */
  text: string;
  level: number;
  /** Counted from 1. */
  line: number;
  /** The offset of the heading's line. */
  start: number;
  /** The offset just after the heading's line, or its underline. */
  bodyStart: number;
  /** The offset just after the section, sub-headings included. */
  end: number;
  /** The last line of the section, sub-headings included. */
  endLine: number;
}

/** A heading and those that it stands under, the outermost first. */
interface Placed {
  heading: Heading;
  path: string[];
}

const PATH_SEPARATORS = [" > ", "::", ">", "#", "/"];
const LISTED = 10;

export function scanOutline(text: string, prose: Iterable<ProseLine> = proseLines(text)): Heading[] {
  const headings: Heading[] = [];
  const open: Heading[] = [];
  for (const { heading: found, next } of prose) {
    if (!found) continue;
    for (let last = open.at(-1); last && last.level >= found.level; last = open.at(-1)) {
      last.end = found.start;
      last.endLine = found.line - 1;
      open.pop();
    }
    const heading = { ...found, bodyStart: next, end: text.length, endLine: found.line };
    headings.push(heading);
    open.push(heading);
  }

  const outermost = open[0];
  if (outermost) {
    const endLine = outermost.line - 1 + lineAt(text.slice(outermost.start), text.length - outermost.start - 1);
    for (const heading of open) heading.endLine = endLine;
  }
  return headings;
}

/**
 * The one heading that a reference names: `B`, `## B`, or a path such as `A > B`, `A/B`, `A#B` or `A::B`.
 * Any of them may end in ` (line 12)`, which tells equal headings apart.
 */
export function findHeading(text: string, reference: string): Heading {
  const outline = placeHeadings(scanOutline(text));
  const wanted = reference.trim();
  const pinned = /^(.*)\(line (\d{1,9})\)$/s.exec(wanted);
  const onLine = pinned ? outline.filter(({ heading }) => heading.line === Number(pinned[2])) : [];
  const [pinnedMatch] = matchHeadings(onLine, pinned?.[1]?.trim() ?? "");
  const matches = pinnedMatch ? [pinnedMatch] : matchHeadings(outline, wanted);

  const [match] = matches;
  if (match && matches.length === 1) return match.heading;
  const quoted = JSON.stringify(wanted.slice(0, 200));
  if (match) {
    const forms = matches.slice(0, LISTED).map(({ heading, path }) => `${path.join(" > ")} (line ${heading.line})`);
    throw new HiveError(
      "AMBIGUOUS",
      `${matches.length} headings match ${quoted}. Pass one of: ${list(forms, matches.length)}.`,
    );
  }
  const titles = [...new Set(outline.map(({ heading }) => heading.text))];
  const bare = (pinned?.[1] ?? wanted).replace(/^#+/, "");
  const close = nearest(bare.split(">").at(-1) ?? bare, titles);
  const known = titles.length > 0 ? `The note has: ${list(titles)}.` : "The note has no headings.";
  throw new HiveError(
    "NOT_FOUND",
    `No heading matches ${quoted}. ${close.length > 0 ? `Did you mean ${list(close)}?` : known}`,
  );
}

function list(names: string[], count = names.length): string {
  const shown = names.slice(0, LISTED).map((name) => `"${name.length > 500 ? `${name.slice(0, 500)}…` : name}"`);
  return shown.join(", ") + (count > LISTED ? ` and ${count - LISTED} more` : "");
}

function placeHeadings(headings: Heading[]): Placed[] {
  let open: Heading[] = [];
  return headings.map((heading) => {
    open = [...open.filter(({ level }) => level < heading.level), heading];
    return { heading, path: open.map(({ text }) => text) };
  });
}

/** The headings that fit the strictest reading of the reference that any fits. */
function matchHeadings(outline: Placed[], reference: string): Placed[] {
  const anyCase = (title: string) => foldName(title).replace(/\s+/g, " ");
  for (const fold of [(title: string) => title, anyCase]) {
    const folded = new Map(outline.map(({ heading }) => [heading.text, fold(heading.text)]));
    const titles = outline.map(({ path }) => path.map((title) => folded.get(title) ?? title));
    for (const fits of readings(fold(reference))) {
      const matches = outline.filter(({ heading }, index) => fits(titles[index] ?? [], heading.level));
      if (matches.length > 0) return matches;
    }
  }
  return [];
}

function readings(reference: string): ((path: string[], level: number) => boolean)[] {
  const bare = (step: string) => withoutClosingHashes(step.trim().replace(HASHES, ""));
  const title = bare(reference);
  const hashes = HASHES.exec(reference)?.[1]?.length;
  const routes = PATH_SEPARATORS.filter((separator) => reference.includes(separator))
    .map((separator) => reference.split(separator, 20).map(bare).filter(Boolean))
    .filter((steps) => steps.length > 0);
  return [
    (path) => path.at(-1) === reference,
    (path, level) => path.at(-1) === title && level === hashes,
    (path) => path.at(-1) === title,
    // A lesson is known by its title, without the date in its heading.
    (path) => path.at(-1)?.replace(/^\[\d{4}-\d\d-\d\d\]\s+/, "") === title,
    (path) => spells(path, reference),
    (path) => routes.some((steps) => steps.every((step, index) => path.at(index - steps.length) === step)),
    (path) => routes.some((steps) => path.at(-1) === steps.at(-1) && passesThrough(path, steps)),
  ];
}

/** Lengths are compared first, because every heading under a long one would copy it. */
function spells(path: string[], reference: string): boolean {
  const separator = " > ";
  const length = path.reduce((sum, title) => sum + separator.length + title.length, -separator.length);
  // An empty title at either end leaves a space there.
  return Math.abs(length - reference.length) <= 2 && path.join(separator).trim() === reference;
}

/** A path may leave out levels. */
function passesThrough(path: string[], steps: string[]): boolean {
  let passed = 0;
  for (const title of path) if (title === steps[passed]) passed++;
  return passed === steps.length;
}
