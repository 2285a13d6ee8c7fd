/** Works out what a capture does to the text of a lessons file. */
import { HiveError } from "../../common/errors.ts";
import {
  appendLesson,
  formatLesson,
  type Lesson,
  type LessonDraft,
  looksCorrupted,
  markSuperseded,
  oneLine,
  parseLessons,
} from "../text/markdown/lessons.ts";
import { didYouMean } from "../text/matching/did-you-mean.ts";
import { findRecurrences, type Recurrence } from "./recurrence.ts";

export interface Candidate extends LessonDraft {
  confidence: number;
}

export interface Added {
  title: string;
  heading: string;
  confidence: number;
  corrupted: boolean;
  resembles: Recurrence | undefined;
}

export interface Capture {
  text: string;
  added: Added[];
  /** The headings of lessons that already had a candidate's title. */
  existing: string[];
  /** The heading of the lesson that was superseded. */
  retired: string | undefined;
}

function key(title: string): string {
  return oneLine(title).normalize("NFC").toLowerCase();
}

/** The lesson that a heading or a title names. A live one beats one that is already superseded. */
function findNamed(lessons: readonly Lesson[], reference: string): Lesson {
  const wanted = key(reference.trim().replace(/^#{1,6} /, ""));
  const named = lessons.filter(({ heading, title }) => key(heading) === wanted || key(title) === wanted);
  const live = named.filter(({ superseded }) => !superseded);
  const headings = [...new Set(live.map(({ heading }) => heading))];
  if (headings.length > 1) {
    const choices = headings.slice(0, 10).join("', '");
    throw new HiveError(
      "AMBIGUOUS",
      `Nothing was written: several lessons have that title. Pass one of: '${choices}'.`,
    );
  }
  const found = live[0] ?? named[0];
  if (found) return found;
  const titles = lessons.filter(({ superseded }) => !superseded).map(({ title }) => title);
  throw new HiveError(
    "NOT_FOUND",
    `Nothing was written: there is no lesson '${oneLine(reference).slice(0, 200)}' to supersede.${didYouMean(reference, titles)} Use find to see the headings.`,
  );
}

/** Appends the candidates whose titles are new. `supersedes` names a lesson that the first of them replaces, or is "". */
export async function planCapture(
  before: string,
  candidates: readonly Candidate[],
  date: string,
  supersedes: string,
): Promise<Capture> {
  const old = parseLessons(before);
  const target = supersedes.trim() ? findNamed(old, supersedes) : undefined;
  // A retired lesson frees its title, but not its heading, which identifies it.
  const holders = old.filter((lesson) => lesson.date === date || !(lesson.superseded || lesson === target));
  const taken = new Map(holders.map(({ title, heading }) => [key(title), heading]));
  const fresh: Candidate[] = [];
  const existing: string[] = [];
  for (const candidate of candidates) {
    const holder = taken.get(key(candidate.title));
    if (holder) existing.push(holder);
    else {
      fresh.push(candidate);
      taken.set(key(candidate.title), `[${date}] ${oneLine(candidate.title)}`);
    }
  }

  const successor = taken.get(key(candidates[0]?.title ?? ""));
  const retires = target && !target.superseded && successor !== undefined;
  if (retires && old.some((lesson) => lesson.heading === successor && (lesson === target || lesson.superseded))) {
    throw new HiveError(
      "ALREADY_EXISTS",
      `Nothing was written: the heading '${successor}' is taken. Give the new lesson another title.`,
    );
  }
  const marked = retires ? markSuperseded(before, target, successor) : before;
  const text = fresh.reduce((sum, candidate) => appendLesson(sum, formatLesson(candidate, date)), marked);

  const all = parseLessons(text);
  if (all.length !== old.length + fresh.length) {
    throw new HiveError(
      "INVALID_REQUEST",
      "Nothing was written: the lessons file has a code fence or comment that is never closed, which would hide lessons. Close it with vault_patch, then capture again.",
    );
  }
  const live = all.filter(({ superseded }) => !superseded);
  const recurrences = await findRecurrences(all.slice(old.length), live);
  const added = fresh.flatMap((candidate, at) => {
    const lesson = all[old.length + at];
    if (!lesson) return [];
    const { title, heading } = lesson;
    const { confidence } = candidate;
    return { title, heading, confidence, corrupted: looksCorrupted(candidate), resembles: recurrences[at] };
  });
  return { text, added, existing, retired: retires ? target.heading : undefined };
}
