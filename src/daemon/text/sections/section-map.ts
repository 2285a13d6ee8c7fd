/** Splits a document into sections, and keeps each section's id as its text changes. */

import { hash } from "node:crypto";
import type { ChangeDesc, ChangeSet, Text } from "@codemirror/state";
import * as z from "zod";
import { inSlices } from "../../async/slices.ts";
import { foldName } from "../characters.ts";
import { nearest } from "../matching/did-you-mean.ts";
import { type Run, rescanRuns, scanRuns } from "./heads.ts";

interface Stretch {
  from: number;
  to: number;
}

/** What a section is known by. */
interface SectionIdentity {
  id: string;
  heading: string | null;
  level: number;
  /** A digest of its heading and body. */
  print: string;
}

/** A section of the text before. */
export interface Former extends SectionIdentity {
  /** Where what is left of its heading or paragraph now stands. */
  remains?: Stretch | undefined;
  /** What was written in its place, when nothing is left. */
  successor?: Stretch | undefined;
  /** The id of the section above it ("" for none), for when the changes are unknown. */
  below?: string;
}

/** A section of the new text. Its id is "" until it has one. */
interface Claimant extends SectionIdentity {
  /** Its heading's lines, or its paragraph. */
  head: Stretch;
}

function fingerprint(content: string): string {
  return hash("sha1", content.trim(), "base64url").slice(0, 12);
}

/** The document's own id goes into it, so that no section of another document answers to it. */
function newId(document: string, heading: string | null, serial: number): string {
  const tag = (Number.parseInt(hash("sha1", document + (heading ?? "")).slice(0, 8), 16) % 36 ** 4).toString(36);
  return `${heading === null ? "para" : "sec"}_${tag}_${serial}`;
}

const content = ({ print }: SectionIdentity) => print;
const title = ({ heading, level }: SectionIdentity) => (heading === null ? undefined : `${level} ${heading}`);

/**
 * Hands each id on at most once, by the strongest evidence first, and returns those that nobody took. `former` left
 * with this change, and `departed` earlier, the latest first. `former` and `claimants` are in the order of the text.
 */
function inheritIds(claimants: Claimant[], former: Former[], departed: Former[]): Former[] {
  const free = new Set([...former, ...departed]);
  const give = (from: Former, to: Claimant) => {
    to.id = from.id;
    free.delete(from);
  };
  const waiting = () => claimants.filter(({ id }) => id === "");

  const byKey = (givers: Former[], key: (section: SectionIdentity) => string | undefined) => {
    const queues = new Map<string | undefined, Former[]>();
    for (const giver of givers.toReversed()) {
      const name = key(giver);
      if (name !== undefined && free.has(giver)) (queues.get(name) ?? queues.set(name, []).get(name))?.push(giver);
    }
    for (const claimant of waiting()) {
      const giver = queues.get(key(claimant))?.pop();
      if (giver) give(giver, claimant);
    }
  };

  const byPlace = (
    givers: Former[],
    place: "remains" | "successor",
    fits: (a: SectionIdentity, b: SectionIdentity) => boolean,
  ) => {
    const open = waiting();
    let next = 0;
    for (const giver of givers) {
      const stretch = giver[place];
      if (!stretch || !free.has(giver)) continue;
      while ((open[next]?.head.to ?? Infinity) <= stretch.from) next++;
      const claimant = open[next];
      if (!claimant || claimant.head.from >= stretch.to || !fits(giver, claimant)) continue;
      give(giver, claimant);
      next++;
    }
  };

  const sameKind = (a: SectionIdentity, b: SectionIdentity) => (a.heading === null) === (b.heading === null);
  const hidden = departed.toSorted((a, b) => (a.remains?.from ?? 0) - (b.remains?.from ?? 0));
  byPlace(former, "remains", (a, b) => a.print === b.print);
  byKey(former, content);
  byPlace(former, "remains", (a, b) => a.heading !== null && a.heading === b.heading);
  byKey(former, title);
  byPlace(former, "remains", sameKind);
  byPlace(hidden, "remains", sameKind);
  byKey(departed, content);
  byPlace(former, "successor", sameKind);

  const followers = new Map(former.map((giver) => [giver.below, giver]));
  for (const [index, claimant] of claimants.entries()) {
    const above = index === 0 ? "" : claimants[index - 1]?.id || undefined;
    const giver = above === undefined ? undefined : followers.get(above);
    if (claimant.id === "" && giver && free.has(giver) && giver.level === claimant.level) give(giver, claimant);
  }
  return [...free];
}

/** Sections are flat. A text without headings has one for each paragraph, with no heading and level 0. */
export interface Section {
  id: string;
  heading: string | null;
  level: number;
  from: number;
  /** The start of the line after the heading, or the end of the text. A paragraph is all body. */
  bodyFrom: number;
  /** Where the next section starts, or the end of the text. */
  to: number;
  lineStart: number;
  lineEnd: number;
}

export type Resolution = { found: Section } | { ambiguous: Section[] } | { suggestions: Section[] };

interface Entry extends Claimant {
  to: number;
}

/** How many sections that were cut or hidden can come back under their ids. */
const MAX_DEPARTED = 2000;
/** Each section costs a row for each agent. What lies beyond is part of the last one. */
const MAX_SECTIONS = 10_000;
const SUGGESTIONS = 3;

const identities = () =>
  z.array(z.object({ id: z.string().min(1), heading: z.string().nullable(), level: z.number(), print: z.string() }));

/** The sections of one document, under ids that follow their text. */
export class SectionMap {
  readonly #document: string;
  #text: Text;
  #serial: number;
  /** The text that `#runs` and `#entries` describe, and what has happened to it since. */
  #parsed = "";
  #pending: ChangeDesc | undefined;
  #runs: Run[] | undefined;
  #entries: Entry[] = [];
  #saved: Former[] = [];
  #departed: Former[] = [];
  #sections: Section[] | undefined;

  private constructor(document: string, text: Text, serial: number) {
    this.#document = document;
    this.#text = text;
    this.#serial = serial;
  }

  /** No id of `after` recurs. */
  static fresh(document: string, text: Text, after?: SectionMap): SectionMap {
    return new SectionMap(document, text, after ? after.#serial : 0);
  }

  /** From `toJSON()`, for a text that may have changed since. Anything else gives fresh ids. */
  static restore(document: string, saved: unknown, text: Text): SectionMap {
    const { data } = z.object({ serial: z.int(), sections: identities(), departed: identities() }).safeParse(saved);
    const map = new SectionMap(document, text, data?.serial ?? 0);
    if (!data) return map;
    map.#saved = data.sections.map((section, index) => ({ ...section, below: data.sections[index - 1]?.id ?? "" }));
    map.#departed = data.departed;
    return map;
  }

  /** `text` is the result of `changes`. Parsing waits until somebody asks. */
  update(changes: ChangeSet, text: Text): void {
    if (changes.empty) return;
    // Saved ids are tied to the text that they were restored for, so that they can follow these changes.
    if (this.#saved.length > 0) this.all();
    if (this.#runs) this.#pending = this.#pending?.composeDesc(changes.desc) ?? changes.desc;
    this.#text = text;
    this.#sections = undefined;
  }

  /** Reads a text for the first time in slices, so that a long one stalls nobody. Later readings are incremental. */
  async prepare(): Promise<void> {
    if (this.#runs) return;
    const text = this.#text;
    const source = text.toString();
    const runs: Run[] = [];
    await inSlices(scanRuns(source), (run) => runs.push(run));
    if (!this.#runs && text === this.#text) this.#start(source, runs);
  }

  all(): readonly Section[] {
    if (this.#sections) return this.#sections;
    this.#catchUp();
    const text = this.#text;
    const lines = this.#entries.map(({ head }) => text.lineAt(head.from).number);
    this.#sections = this.#entries.map(({ id, heading, level, head, to }, index) => ({
      id,
      heading,
      level,
      from: head.from,
      bodyFrom: heading === null ? head.from : Math.min(head.to + 1, to),
      to,
      lineStart: lines[index] ?? 1,
      lineEnd: (lines[index + 1] ?? text.lines + 1) - 1,
    }));
    return this.#sections;
  }

  /** The end of the text is in the last section. What stands above the first heading is in none. */
  at(offset: number): Section | undefined {
    return offset > this.#text.length ? undefined : this.all().findLast(({ from }) => from <= offset);
  }

  /** By id, then by heading, then by heading in any case, then by a heading with its hashes. */
  resolve(reference: string): Resolution {
    const sections = this.all();
    const wanted = reference.trim();
    const folded = foldName(wanted);
    const readings: ((section: Section) => boolean)[] = [
      ({ id }) => id === wanted,
      ({ heading }) => heading === wanted,
      ({ heading }) => heading !== null && foldName(heading) === folded,
      ({ heading, level }) => heading !== null && `${"#".repeat(level)} ${foldName(heading)}` === folded,
    ];
    for (const fits of readings) {
      const hits = sections.filter(fits);
      if (hits[0]) return hits.length === 1 ? { found: hits[0] } : { ambiguous: hits };
    }
    const headings = sections.flatMap(({ heading }) => heading ?? []);
    const close = nearest(wanted, headings).flatMap((name) => sections.filter(({ heading }) => heading === name));
    return { suggestions: (close.length > 0 ? close : sections).slice(0, SUGGESTIONS) };
  }

  toJSON(): unknown {
    this.all();
    const identity = ({ id, heading, level, print }: Former) => ({ id, heading, level, print });
    return { serial: this.#serial, sections: this.#entries.map(identity), departed: this.#departed.map(identity) };
  }

  #start(source: string, runs: Run[]): void {
    this.#parsed = source;
    this.#runs = runs;
    this.#entries = entriesOf(runs, source);
    this.#name(this.#entries, this.#saved.splice(0));
  }

  #catchUp(): void {
    const changes = this.#pending;
    this.#pending = undefined;
    if (!this.#runs) {
      const source = this.#text.toString();
      this.#start(source, [...scanRuns(source)]);
    }
    if (!changes || !this.#runs) return;

    let [from, to] = [changes.newLength, 0];
    changes.iterChangedRanges((_fromA, _toA, fromB, toB) => {
      from = Math.min(from, fromB);
      to = toB;
    });
    to = Math.max(from, to);
    const growth = changes.newLength - changes.length;
    this.#parsed = this.#parsed.slice(0, from) + this.#text.sliceString(from, to) + this.#parsed.slice(to - growth);
    this.#runs = rescanRuns(this.#runs, this.#parsed, from, to, growth);

    const old = this.#entries;
    const entries = entriesOf(this.#runs, this.#parsed);
    let head = 0;
    while ((entries[head]?.to ?? from) < from && carryOver(old[head], entries[head], 0)) head++;
    let tail = 0;
    while (
      (entries.at(-1 - tail)?.head.from ?? to) > to &&
      carryOver(old.at(-1 - tail), entries.at(-1 - tail), growth)
    ) {
      tail++;
    }
    for (const section of this.#departed) {
      section.remains &&= mapStretch(section.remains, changes, 1) ?? mapStretch(section.remains, changes, -1);
    }
    const former = old.slice(head, old.length - tail).map((entry) => {
      const remains = mapStretch(entry.head, changes, 1);
      return { ...entry, remains, successor: remains ? undefined : mapStretch(entry.head, changes, -1) };
    });
    this.#entries = entries;
    this.#name(entries.slice(head, entries.length - tail), former);
  }

  #name(entries: Entry[], former: Former[]): void {
    for (const entry of entries) entry.print = fingerprint(this.#parsed.slice(entry.head.from, entry.to));
    this.#departed = inheritIds(entries, former, this.#departed).slice(0, MAX_DEPARTED);
    for (const entry of entries) entry.id ||= newId(this.#document, entry.heading, ++this.#serial);
  }
}

/** A section outside the changed stretch that kept its bounds is the same section. */
function carryOver(old: Entry | undefined, entry: Entry | undefined, shift: number): boolean {
  if (!old || !entry || old.heading !== entry.heading) return false;
  if (old.head.from + shift !== entry.head.from || old.to + shift !== entry.to) return false;
  entry.id = old.id;
  entry.print = old.print;
  return true;
}

/** With `inward` 1, new text at the edges stays outside; with -1 it is taken in. */
function mapStretch(stretch: Stretch, changes: ChangeDesc, inward: 1 | -1): Stretch | undefined {
  const [from, to] = [changes.mapPos(stretch.from, inward), changes.mapPos(stretch.to, -inward)];
  return from < to ? { from, to } : undefined;
}

function entriesOf(runs: Run[], text: string): Entry[] {
  const entries: Entry[] = [];
  const byHeadings = runs.some(({ heads }) => heads.some(({ heading }) => heading !== null));
  for (const run of runs) {
    for (const { from, to, heading, level } of run.heads) {
      if (byHeadings && heading === null) continue;
      if (entries.length === MAX_SECTIONS) return entries;
      const head = { from: run.from + from, to: run.from + to };
      const last = entries.at(-1);
      if (last) last.to = head.from;
      entries.push({ id: "", print: "", heading, level, head, to: text.length });
    }
  }
  return entries;
}
