/** Works out what capturing, retiring or restoring a lesson does to a lessons file. */
import { isDeepStrictEqual } from "node:util";
import { HiveError } from "../../common/errors.ts";
import type { LessonAuthor, LessonText } from "../../common/protocol/lesson.ts";
import { foldName } from "../text/characters.ts";
import {
  appendLesson,
  formatLesson,
  type Lesson,
  type LessonDraft,
  lessonText,
  looksCorrupted,
  markRetired,
  markSuperseded,
  oneLine,
  parseLessons,
  rewriteLesson,
  unmarkRetired,
} from "../text/markdown/lessons.ts";
import { didYouMean } from "../text/matching/did-you-mean.ts";
import type { Recurrence } from "./recurrence.ts";

export interface Candidate extends LessonDraft {
  /** The lessons that it seems to repeat, the most alike first. */
  resembles?: readonly Recurrence[] | undefined;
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
  /** The lessons that made a candidate needless. */
  existing: Pick<Lesson, "heading" | "superseded">[];
  /** The heading of the lesson that was superseded. */
  retired: string | undefined;
}

export function titleKey(title: string): string {
  return foldName(oneLine(title));
}

/** True when the reference is the lesson's heading or its title. */
export function isNamed({ heading, title }: Lesson, reference: string): boolean {
  const wanted = titleKey(reference.trim().replace(/^#{1,6} /, ""));
  return titleKey(heading) === wanted || titleKey(title) === wanted;
}

function allNamed(lessons: readonly Lesson[], reference: string, action: string): Lesson[] {
  const named = lessons.filter((lesson) => isNamed(lesson, reference));
  if (named.length > 0) return named;
  const titles = [...new Set(lessons.map(({ title }) => title))];
  throw new HiveError(
    "NOT_FOUND",
    `Nothing was written: there is no lesson '${oneLine(reference).slice(0, 200)}' to ${action}.${didYouMean(reference, titles)} Use find to see the headings.`,
  );
}

/** The live lessons that a heading or a title names. There are several where two machines wrote one heading. */
export function liveNamed(lessons: readonly Lesson[], reference: string, action: string): Lesson[] {
  const live = allNamed(lessons, reference, action).filter(({ superseded }) => !superseded);
  const headings = [...new Set(live.map(({ heading }) => heading))];
  if (headings.length <= 1) return live;
  const choices = headings.slice(0, 10).join("', '");
  throw new HiveError("AMBIGUOUS", `Nothing was written: several lessons have that title. Pass one of: '${choices}'.`);
}

/** The newest retired lesson that a heading or a title names, unless it names a live one too. */
export function retiredNamed(lessons: readonly Lesson[], reference: string): Lesson | undefined {
  const named = allNamed(lessons, reference, "restore");
  return named.every(({ superseded }) => superseded) ? named.at(-1) : undefined;
}

function says(lesson: Lesson, candidate: Candidate): boolean {
  const [formatted] = parseLessons(formatLesson({ ...candidate, title: lesson.title }, lesson.date));
  return formatted !== undefined && isDeepStrictEqual(lessonText(formatted), lessonText(lesson));
}

/** Appends formatted lessons, and returns all that the text then has. */
export function appendLessons(before: string, formatted: readonly string[]): { text: string; all: Lesson[] } {
  const text = formatted.reduce(appendLesson, before);
  const all = parseLessons(text);
  if (all.length === parseLessons(before).length + formatted.length) return { text, all };
  throw new HiveError(
    "INVALID_REQUEST",
    "Nothing was written: the lessons file has a code fence or comment that is never closed, which would hide lessons. Close it with vault_patch, then capture again.",
  );
}

/**
 * Appends the candidates whose titles are new. `supersedes` names a lesson that the first of them replaces, or is "".
 * A correction is appended too, even under the same heading, so that two machines' corrections merge and both stay.
 */
export function planCapture(before: string, drafts: readonly Candidate[], date: string, supersedes: string): Capture {
  const old = parseLessons(before);
  const named = supersedes.trim() ? liveNamed(old, supersedes, "supersede") : [];
  // A corrected preference is still a preference, unless the caller says otherwise.
  const candidates = drafts.map((draft) => ({ ...draft, kind: draft.kind ?? named[0]?.kind }));
  const [first] = candidates;
  const isRepeat = (lesson: Lesson) => first && titleKey(first.title) === titleKey(lesson.title) && says(lesson, first);
  const targets = named.filter((lesson) => !isRepeat(lesson));
  const holders = old.filter((lesson) => !lesson.superseded && !targets.includes(lesson));
  const taken = new Map<string, Capture["existing"][number]>(holders.map((lesson) => [titleKey(lesson.title), lesson]));
  const fresh: Candidate[] = [];
  const existing: Capture["existing"] = [];
  for (const candidate of candidates) {
    const key = titleKey(candidate.title);
    // A retired lesson frees its title, but an assistant that repeats its words does not bring it back.
    const repeated = (lesson: Lesson) => titleKey(lesson.title) === key && says(lesson, candidate);
    const holder = taken.get(key) ?? (supersedes.trim() ? undefined : old.find(repeated));
    if (holder) existing.push(holder);
    else {
      fresh.push(candidate);
      taken.set(key, { heading: `[${date}] ${oneLine(candidate.title)}`, superseded: false });
    }
  }

  const successor = taken.get(titleKey(first?.title ?? ""))?.heading ?? "";
  // From the end, so that a mark moves no lesson that is still to be marked.
  const marked = targets.reduceRight((text, target) => markSuperseded(text, target, successor), before);
  const formatted = fresh.map((candidate) => formatLesson(candidate, date));
  const { text, all } = appendLessons(marked, formatted);
  const live = all.filter(({ superseded }) => !superseded);
  const added = fresh.flatMap((candidate, at) => {
    const lesson = all[old.length + at];
    if (!lesson) return [];
    const { title, heading } = lesson;
    const { confidence } = candidate;
    // The lesson that this one supersedes is no longer live.
    const isLive = (other: Recurrence) =>
      other.heading !== heading && live.some((one) => one.heading === other.heading);
    const resembles = candidate.resembles?.find(isLive);
    return { title, heading, confidence, corrupted: looksCorrupted(candidate), resembles };
  });
  return { text, added, existing, retired: targets[0]?.heading };
}

/** `lessons` are live lessons of `text`, in its order. */
export function planRetire(text: string, lessons: readonly Lesson[], date: string, by: LessonAuthor): string {
  return lessons.reduceRight((marked, lesson) => markRetired(marked, lesson, date, by), text);
}

/** A title has one live lesson, so a correction that took this one's place is retired in its favour. */
export function planRestore(text: string, lesson: Lesson): { text: string; displaced: string[] } {
  const restored = unmarkRetired(text, lesson);
  const rivals = parseLessons(restored).filter(
    ({ title, line, superseded }) => !superseded && line !== lesson.line && titleKey(title) === titleKey(lesson.title),
  );
  return {
    text: rivals.reduceRight((marked, rival) => markSuperseded(marked, rival, lesson.heading), restored),
    displaced: rivals.map(({ heading }) => heading),
  };
}

/** Gives `kept` another text, retires `dropped` in its favour, or both. A title still has one live lesson. */
export function planRewrite(text: string, kept: Lesson, changed?: LessonText, dropped?: Lesson): string {
  if (dropped && (kept.superseded || dropped.superseded)) {
    throw new HiveError("STALE", "Nothing was merged: one of the two lessons has been retired.");
  }
  const title = oneLine(changed?.title ?? kept.title);
  const isRival = (other: Lesson) =>
    !other.superseded && other.line !== dropped?.line && titleKey(other.title) === titleKey(title);
  if (!kept.superseded && titleKey(title) !== titleKey(kept.title) && parseLessons(text).some(isRival)) {
    throw new HiveError("INVALID_REQUEST", "Nothing was saved: another lesson has that title. Choose a different one.");
  }
  const rewrite = (before: string) =>
    changed && !isDeepStrictEqual(changed, lessonText(kept)) ? rewriteLesson(before, kept, changed) : before;
  const retire = (before: string) => (dropped ? markSuperseded(before, dropped, `[${kept.date}] ${title}`) : before);
  // The later lesson goes first, so that the other's offsets still hold.
  return dropped && dropped.start > kept.start ? rewrite(retire(text)) : retire(rewrite(text));
}
