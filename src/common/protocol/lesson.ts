/** What a lesson is made of, for the daemon, the commands and the memory page. */

/** The project whose lessons hold in every other. */
export const META_PROJECT = "_meta";

export const LESSON_KINDS = ["lesson", "decision", "preference"] as const;
export type LessonKind = (typeof LESSON_KINDS)[number];

export interface LessonAuthor {
  /** The machine's name, as in the notebook's commits. */
  machine: string;
  /** The program that captured it, or "" where the line names none. */
  host: string;
}

/** All that a person can edit in a lesson. */
export interface LessonText {
  title: string;
  kind: LessonKind;
  /** What stands above the first label, as in a lesson that was written by hand. */
  lead: string;
  context: string;
  problem: string;
  solution: string;
  why: string;
  tags: readonly string[];
}

export function authorText({ machine, host }: LessonAuthor): string {
  return host ? `${machine} via ${host}` : machine;
}
