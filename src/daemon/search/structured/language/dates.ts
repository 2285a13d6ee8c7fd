/** Dates and durations. Every date is in the local time of the daemon, as Obsidian's are in that of the app. */
import moment from "moment";
import { DAY_MS, localDate } from "../../../../common/time.ts";

export interface DateValue {
  kind: "date";
  ms: number;
  hasTime: boolean;
  /** Compared with a day, it counts as its own day, whatever its time: a task for 15:00 is due today. */
  byDay?: true;
}

/** Months and days are kept apart from the rest, because their length depends on the date that they are added to. */
export interface Duration {
  kind: "duration";
  months: number;
  days: number;
  ms: number;
}

const ISO_DATE = /^(\d{4})-(\d\d)-(\d\d)(?:[T ](\d\d):(\d\d)(?::(\d\d)(?:\.(\d{1,9}))?)? ?(Z|[+-]\d\d:?\d\d)?)?$/;
const DURATION_PART = /\s?([+-]?\d{1,9}(?:\.\d{1,9})?) ?([a-z]{1,12}),?/giy;
const MONTH_MS = (146_097 / 4800) * DAY_MS;
const MAX_DURATION_LENGTH = 100;

/** The letter, the other spellings, and what one of it comes to. Only `M` and `m` differ by case. */
const UNITS: [letter: string, spellings: RegExp, part: "months" | "days" | "ms", size: number][] = [
  ["y", /^(?:y|yrs?|years?)$/i, "months", 12],
  ["M", /^(?:mos?|months?)$/i, "months", 1],
  ["w", /^(?:w|wks?|weeks?)$/i, "days", 7],
  ["d", /^(?:d|days?)$/i, "days", 1],
  ["h", /^(?:h|hrs?|hours?)$/i, "ms", 3_600_000],
  ["m", /^(?:mins?|minutes?)$/i, "ms", 60_000],
  ["s", /^(?:s|secs?|seconds?)$/i, "ms", 1000],
  ["ms", /^milliseconds?$/i, "ms", 1],
];

/** Null when the time lies outside the years 1 to 9999. */
export function dateAt(ms: number, hasTime = true): DateValue | null {
  return ms > -62_135_500_000_000 && ms < 253_402_200_000_000 ? { kind: "date", ms, hasTime } : null;
}

export function startOfDay(ms: number): DateValue {
  return { kind: "date", ms: new Date(ms).setHours(0, 0, 0, 0), hasTime: false };
}

/** Reads ISO dates only: 01/02/2026 means another day in each country. */
export function parseDate(text: string): DateValue | null {
  const match = ISO_DATE.exec(text);
  if (!match) return null;
  const [, year, month, day, hour, minute = "00", second = "00", fraction = "0", zone = ""] = match;
  // The built-in parser rolls 30 February over into March.
  if (new Date(`${year}-${month}-${day}`).getUTCDate() !== Number(day)) return null;
  const ms = Date.parse(`${year}-${month}-${day}T${hour ?? "00"}:${minute}:${second}.${fraction}${zone}`);
  return dateAt(ms, hour !== undefined);
}

export function dateText({ ms, hasTime }: DateValue): string {
  const date = new Date(ms);
  return hasTime ? `${localDate(date)}T${date.toTimeString().slice(0, 8)}` : localDate(date);
}

export function relativeDate({ ms }: DateValue, now: number): string {
  return moment(ms).from(now);
}

export function parseDuration(written: string): Duration | null {
  const text = written.trim();
  if (text.length > MAX_DURATION_LENGTH) return null;
  const duration: Duration = { kind: "duration", months: 0, days: 0, ms: 0 };
  let read = 0;
  for (const [whole, count, name = ""] of text.matchAll(DURATION_PART)) {
    const unit = UNITS.find(([letter, spellings]) => letter === name || spellings.test(name));
    if (!unit) return null;
    duration[unit[2]] += Number(count) * unit[3];
    read += whole.length;
  }
  return read > 0 && read === text.length ? duration : null;
}

export function durationMs({ months, days, ms }: Duration): number {
  return months * MONTH_MS + days * DAY_MS + ms;
}

/** The whole duration in the unit that a field such as `days` names, with its fraction. */
export function durationIn(duration: Duration, field: string): number | undefined {
  const unit = UNITS.find(([, spellings]) => spellings.test(field));
  return unit && durationMs(duration) / durationMs({ kind: "duration", months: 0, days: 0, ms: 0, [unit[2]]: unit[3] });
}

export function durationText(duration: Duration): string {
  const ms = durationMs(duration);
  return `${ms < 0 ? "minus " : ""}${moment.duration(ms).humanize()}`;
}

export function scaled({ months, days, ms }: Duration, factor: number): Duration | null {
  const result: Duration = { kind: "duration", months: months * factor, days: days * factor, ms: ms * factor };
  return Number.isFinite(durationMs(result)) ? result : null;
}

/** A month after 31 January is the end of February, and a day later is the same hour even when the clocks change. */
export function shifted(date: DateValue, { months, days, ms }: Duration): DateValue | null {
  const rest = ms + (months % 1) * MONTH_MS + (days % 1) * DAY_MS;
  const moved = moment(date.ms).add(Math.trunc(months), "months").add(Math.trunc(days), "days");
  return dateAt(moved.valueOf() + rest, date.hasTime || rest !== 0);
}

/** Two days without a time lie a whole number of days apart. */
export function between(later: DateValue, earlier: DateValue): Duration {
  const ms = later.ms - earlier.ms;
  const whole = !later.hasTime && !earlier.hasTime;
  return { kind: "duration", months: 0, days: whole ? Math.round(ms / DAY_MS) : 0, ms: whole ? 0 : ms };
}
