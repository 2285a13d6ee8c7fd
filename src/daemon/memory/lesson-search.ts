/** The orders in which lessons are given, by how well they fit and how they have been used. */

import { DAY_MS } from "../../common/time.ts";
import type { Lesson } from "../text/markdown/lessons.ts";
import { INITIAL_CONFIDENCE, type LessonUse } from "./lesson-usage.ts";

export const LESSON_ORDERS = ["reinforcements", "confidence", "hybrid"] as const;
export type LessonOrder = (typeof LESSON_ORDERS)[number];

const TEXT_WEIGHT = 0.7;
/** Without an order, use only settles near ties. */
const USE_WEIGHT = 0.03;

export interface Standing extends LessonUse {
  lesson: Lesson;
  /** What disuse leaves of the confidence, from 1 down to 0. */
  freshness: number;
  /** How well it fits what was asked, from 0 to 1. */
  fit: number;
}

export function standingOf(lesson: Lesson, usage: LessonUse | undefined, fit: number, halfLifeDays: number): Standing {
  const { reinforcements = 0, confidence = INITIAL_CONFIDENCE, lastUsed = lesson.date } = usage ?? {};
  // Whole days, so that lessons used on one day tie. A date that is none counts as today.
  const idleDays = Math.max(0, Math.floor((Date.now() - Date.parse(lastUsed)) / DAY_MS)) || 0;
  return { lesson, reinforcements, confidence, lastUsed, fit, freshness: 0.5 ** (idleDays / halfLifeDays) };
}

export function fadedConfidence({ confidence, freshness }: Standing): number {
  return confidence * freshness;
}

function laterFirst(a: string, b: string): number {
  return Number(a < b) - Number(a > b);
}

function newestFirst({ lesson: a }: Standing, { lesson: b }: Standing): number {
  return laterFirst(a.date, b.date) || b.start - a.start;
}

function score(standing: Standing, order: LessonOrder | undefined): number {
  if (order === "reinforcements") return standing.reinforcements;
  const confidence = fadedConfidence(standing);
  if (!order) return standing.fit + USE_WEIGHT * confidence;
  return order === "confidence" ? confidence : TEXT_WEIGHT * standing.fit + (1 - TEXT_WEIGHT) * confidence;
}

export function inOrder(order: LessonOrder | undefined): (a: Standing, b: Standing) => number {
  return (a, b) => score(b, order) - score(a, order) || laterFirst(a.lastUsed, b.lastUsed) || newestFirst(a, b);
}

/** By fit, then by reads, of which recent ones count for more, then the newest. */
export function forBriefing(a: Standing, b: Standing): number {
  return b.fit - a.fit || b.reinforcements * b.freshness - a.reinforcements * a.freshness || newestFirst(a, b);
}
