/** Groups ranked passages by their notes, for a search that lists notes. */
import type { NoteProperties } from "../../text/frontmatter/properties.ts";
import { type ExcerptLine, excerpt } from "../keyword/excerpt.ts";
import { weightOf } from "../keyword/term-finder.ts";
import { isLesson } from "../passages/passage.ts";
import { bestFirst, type RankedPassage } from "./rank.ts";

export interface Hit {
  path: string;
  properties: NoteProperties;
  /** Only in ranked searches. */
  score?: number;
  /** Why it ranks last, such as "conflict copy", or that it has none of the words. */
  mark?: string | undefined;
  lines: ExcerptLine[];
  /** How many more lines a scan matched. */
  moreLines?: number;
}

/** What the terms count for that only a note's other passages have, and what its second best passage does. */
const ELSEWHERE_SHARE = 0.8;
const SECOND_SHARE = 0.1;
const LESSONS_SHOWN = 3;
/** A lesson is shown only if it scores this share of its file's best. */
const LESSON_SHARE = 0.5;
const SHOWN_SCALE = 10;

function noteScore([best, ...others]: readonly RankedPassage[]): number {
  if (!best || isLesson(best.passage.kind)) return best?.score ?? 0;
  const everywhere = [best, ...others].flatMap(({ match }) => match.everywhere);
  const elsewhere = weightOf(everywhere) - weightOf(best.match.everywhere);
  return best.score + ELSEWHERE_SHARE * elsewhere * best.wordScale + SECOND_SHARE * (others[0]?.score ?? 0);
}

/** A lesson is shown by its title, with the line that matches best if that is another. */
function lessonLine({ passage, match }: RankedPassage): ExcerptLine {
  const { text, firstLine, headings, retired } = passage;
  const title = `${headings.at(-1)?.slice(0, 300)}${retired ? " (retired)" : ""}`;
  const found = match.found.filter(({ at }) => at > text.indexOf("\n") && text.includes("\n"));
  const [line] = retired || found.length === 0 ? [] : excerpt([{ text, firstLine, found, worth: 1 }]);
  return { line: firstLine, text: line ? `${title} — ${line.text}` : title };
}

function linesOf(passages: readonly RankedPassage[]): ExcerptLine[] {
  const [best] = passages;
  const ofLessons = best && isLesson(best.passage.kind);
  const alike = passages.filter(({ passage }) => isLesson(passage.kind) === ofLessons);
  const worthOf = ({ score }: RankedPassage) => Math.min(1, score / (best?.score || 1));
  if (!ofLessons) {
    return excerpt(alike.map((each) => ({ ...each.passage, found: each.match.found, worth: worthOf(each) })));
  }
  const shown = alike.filter((each, at) => at === 0 || each.byWords || worthOf(each) >= LESSON_SHARE);
  return shown.slice(0, LESSONS_SHOWN).map(lessonLine);
}

function withPlace(shown: ExcerptLine, passages: readonly RankedPassage[]): ExcerptLine {
  const holder = passages.find(({ passage }) => passage.firstLine <= shown.line && shown.line <= passage.lastLine);
  return holder?.passage.place ? { ...shown, place: holder.passage.place } : shown;
}

/** Takes the passages best first. */
export function byNote(ranked: readonly RankedPassage[], limit: number): Hit[] {
  const groups = new Map<number, RankedPassage & { passages: RankedPassage[] }>();
  for (const each of ranked) {
    const group = groups.get(each.passage.file) ?? { ...each, passages: [] };
    group.passages.push(each);
    groups.set(each.passage.file, group);
  }
  const notes = Array.from(groups.values(), (group) => ({ ...group, score: noteScore(group.passages) }));
  // The score that is shown falls from hit to hit, also across tiers.
  const step = Math.max(0, ...notes.map(({ score }) => score));
  const lowest = Math.min(0, ...notes.map(({ tier }) => tier));
  return notes
    .sort(bestFirst)
    .slice(0, limit)
    .map(({ note: { path, properties }, passages, tier, score, mark }) => ({
      path,
      properties,
      score: SHOWN_SCALE * (score + (tier - lowest) * step),
      mark: mark || (passages.some(({ byWords }) => byWords) ? undefined : "by meaning only"),
      lines: linesOf(passages).map((line) => withPlace(line, passages)),
    }));
}
