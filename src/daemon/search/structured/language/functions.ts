/** The functions of the Bases language. A method is a function whose first argument stands before the dot. */
import { foldName } from "../../../text/characters.ts";
import { isWithin } from "../../../text/paths.ts";
import { formatMoment } from "../../../text/template.ts";
import { compareKeys, equals, hasTag, identity, sortKey, unwrapped } from "./compare.ts";
import { type DateValue, dateAt, durationMs, parseDuration, relativeDate, startOfDay } from "./dates.ts";
import type { Meter } from "./meter.ts";
import { deviation, mean, median, sum } from "./statistics.ts";
import {
  asDate,
  asNumber,
  type Files,
  type FileValue,
  finite,
  is,
  isEmpty,
  isTruthy,
  linkTo,
  linkToFile,
  listOf,
  textOf,
  typeOf,
  type Value,
  ValueError,
} from "./values.ts";

/** What a function may use besides its arguments. */
export interface Environment {
  files: Files;
  meter: Meter;
  /** One moment for the whole query. */
  now: number;
  /** Told of a comparison that is false only because a value has the wrong type. */
  doubt(problem: ValueError): void;
}

export interface BasesFunction {
  /** How many arguments it takes, counting the one before the dot. */
  least: number;
  most: number;
  /** Without this, it gives null for null: a note that lacks a property is no error. */
  takesNull?: true;
  run(first: Value, rest: Value[], environment: Environment): Value;
}

type Run = BasesFunction["run"];

const ANY = Number.POSITIVE_INFINITY;
const MAX_FORMAT_LENGTH = 100;
/** What a call into the date library, or a sorted item, costs in steps. */
export const HEAVY_STEPS = 50;

export function unfit(value: Value, wanted: string): ValueError {
  const shown = typeof value === "string" ? `the text "${value.slice(0, 40)}"` : `a ${typeOf(value)}`;
  return new ValueError(`${shown} is not ${wanted}`);
}

function number(value: Value | undefined, absent = 0): number {
  if (value === undefined || value === null) return absent;
  const found = asNumber(unwrapped(value));
  if (found === undefined) throw unfit(value, "a number");
  return found;
}

function date(value: Value): DateValue {
  const found = asDate(unwrapped(value));
  if (!found) throw unfit(value, "a date such as 2026-01-31");
  return found;
}

/** A link reads as its target, so that `author.startsWith("K")` works on one. */
function text(value: Value = null): string {
  const single = unwrapped(value);
  return is(single, "link") ? single.target : textOf(single);
}

function fileOf(value: Value, files: Files): FileValue | null {
  const single = unwrapped(value);
  if (is(single, "file")) return single;
  return files.resolve(is(single, "link") ? single : linkTo(textOf(single), "")) ?? null;
}

/** In a list it looks for an item, and in text for a part. Both ignore letter case, and a list also a tag's `#`. */
function contains(whole: Value, part: Value, { files, meter }: Environment): boolean {
  meter.spendOn(whole);
  if (Array.isArray(whole)) {
    const word = (item: Value) => (typeof item === "string" ? foldName(item).replace(/^#/, "") : undefined);
    const wanted = word(part);
    return whole.some((item) => {
      meter.spendOn(part);
      return wanted !== undefined && typeof item === "string" ? word(item) === wanted : equals(item, part, files);
    });
  }
  if (whole === null || part === null) return false;
  if (is(part, "regexp")) return matches(part, whole, meter);
  if (is(part, "link") || is(part, "file")) return equals(whole, part, files);
  return foldName(textOf(whole)).includes(foldName(textOf(part)));
}

function matches(pattern: Value, subject: Value, meter: Meter): boolean {
  if (!is(pattern, "regexp")) throw unfit(pattern, "a pattern such as /^a/");
  return listOf(subject).some((item) => {
    meter.spendOnText(text(item).length * pattern.size);
    return pattern.test(text(item));
  });
}

function hasLink(source: Value, [target = null]: Value[], { files, meter }: Environment): boolean {
  const file = fileOf(source, files);
  const wanted = typeof target === "string" ? linkTo(target, file?.path ?? "") : target;
  const links = file ? files.links(file) : [];
  meter.spend(links.length);
  return links.some((link) => equals(link, wanted, files));
}

function replace(whole: Value, [sought = null, replacement]: Value[], { meter }: Environment): string {
  const [subject, put] = [text(whole), text(replacement)];
  if (is(sought, "regexp")) {
    meter.spendOnText(subject.length * sought.size);
    return sought.replace(subject, put, (characters) => meter.spendOnText(characters + 1));
  }
  return joined(subject.split(text(sought)), put, meter);
}

function joined(parts: string[], separator: string, meter: Meter): string {
  meter.spend(parts.length);
  meter.spendOnText(parts.length * separator.length);
  return parts.join(separator);
}

function split(whole: Value, [separator = null, most]: Value[], { meter }: Environment): string[] {
  const subject = text(whole);
  meter.spendOnText(is(separator, "regexp") ? subject.length * separator.size * HEAVY_STEPS : subject.length);
  const parts = is(separator, "regexp") ? separator.split(subject) : subject.split(text(separator));
  return parts.slice(0, number(most, parts.length));
}

/** It runs for each row, where `flatMap` is several times slower than a loop. */
function flattened(value: Value, into: Value[] = []): Value[] {
  if (Array.isArray(value)) for (const item of value) flattened(item, into);
  else into.push(value);
  return into;
}

function sorted(values: Value[], meter: Meter): Value[] {
  meter.spend(values.length * Math.log2(values.length + 1));
  const keyed = values.map((value) => ({ value, key: sortKey(value) }));
  return keyed.sort((a, b) => compareKeys(a.key, b.key)).map(({ value }) => value);
}

function present(first: Value, rest: Value[]): Value[] {
  return flattened([first, rest]).filter((value) => !isEmpty(value));
}

/** The numbers among the values. The others are passed over, as in a spreadsheet. */
function statistic(of: (numbers: number[]) => number): BasesFunction {
  return taking(1, ANY, (first, rest) => {
    const numbers = present(first, rest).flatMap((value) => asNumber(value) ?? []);
    return numbers.length > 0 ? finite(of(numbers)) : null;
  });
}

/** Numbers and dates win over text, which sorts after them. */
function extreme(descending: boolean): BasesFunction {
  return takingNull(1, ANY, (first, rest) => {
    const all = present(first, rest);
    const measured = all.filter((value) => typeof sortKey(value) === "number");
    const better = (best: Value, next: Value) =>
      compareKeys(sortKey(next), sortKey(best), descending) < 0 ? next : best;
    return (measured.length > 0 ? measured : all).reduce(better, null);
  });
}

function toNumber(value: Value): Value {
  if (is(value, "date")) return value.ms;
  if (is(value, "duration")) return durationMs(value);
  return typeof value === "boolean" ? Number(value) : number(typeof value === "string" ? value.trim() : value);
}

function digits(value: Value | undefined): number {
  return Math.min(20, Math.max(0, Math.trunc(number(value))));
}

function taking(least: number, most: number, run: Run): BasesFunction {
  return { least, most, run };
}

function takingNull(least: number, most: number, run: Run): BasesFunction {
  return { least, most, run, takesNull: true };
}

const onText = (change: (subject: string) => Value) => taking(1, 1, (value) => change(text(value)));
const onNumber = (change: (subject: number) => number) => taking(1, 1, (value) => change(number(value)));
const media = (kind: "image" | "icon" | "html") => onText((source) => ({ kind, source }));

function onFile(most: number, test: (file: FileValue, wanted: string) => boolean): BasesFunction {
  return takingNull(2, most, (value, rest, { files, meter }) => {
    const file = fileOf(value, files);
    if (file === null) return false;
    for (const wanted of flattened(rest)) {
      meter.spend(file.tags.length);
      if (!isEmpty(wanted) && test(file, text(wanted))) return true;
    }
    return false;
  });
}

/** `if`, `filter`, `map` and `reduce` choose when to work their arguments out, so the compiler has them. */
export const FUNCTIONS: ReadonlyMap<string, BasesFunction> = new Map(
  Object.entries({
    now: takingNull(0, 0, (_, __, { now }) => dateAt(now)),
    today: takingNull(0, 0, (_, __, { now }) => startOfDay(now)),
    random: takingNull(0, 0, () => Math.random()),
    not: takingNull(1, 1, (value) => !isTruthy(value)),
    list: takingNull(0, ANY, (first, rest) => (rest.length > 0 ? [first, ...rest] : listOf(first))),
    number: taking(1, 1, toNumber),
    date: taking(1, 1, (value) =>
      typeof value === "number" ? dateAt(value) : isEmpty(value) ? null : dateOrDay(value),
    ),
    duration: taking(1, 1, (value) => {
      const duration = is(value, "duration") ? value : parseDuration(text(value));
      if (!duration) throw unfit(value, 'a duration such as "7d" or "2 weeks"');
      return duration;
    }),
    link: taking(1, 2, (target, [display]) => {
      const link = is(target, "file") ? linkToFile(target) : is(target, "link") ? target : linkTo(textOf(target), "");
      return display === undefined ? link : { ...link, display: textOf(display) };
    }),
    file: taking(1, 1, (value, _, { files }) => fileOf(value, files)),
    image: media("image"),
    icon: media("icon"),
    html: media("html"),
    escapeHTML: onText((subject) => subject.replace(/[&<>"']/g, (sign) => HTML_ESCAPES[sign] ?? sign)),

    toString: takingNull(1, 1, textOf),
    isType: takingNull(2, 2, (value, [type]) => typeOf(value) === foldName(text(type))),
    isTruthy: takingNull(1, 1, isTruthy),
    isEmpty: takingNull(1, 1, isEmpty),
    length: takingNull(1, 1, (value) => (typeof value === "string" ? value.length : listOf(value).length)),

    contains: takingNull(2, 2, (whole, [part = null], environment) => contains(whole, part, environment)),
    containsAny: takingNull(2, ANY, (whole, parts, environment) =>
      parts.flat().some((part) => contains(whole, part, environment)),
    ),
    containsAll: takingNull(2, ANY, (whole, parts, environment) =>
      parts.flat().every((part) => contains(whole, part, environment)),
    ),
    slice: taking(2, 3, (whole, [from, to]) =>
      (Array.isArray(whole) ? whole : text(whole)).slice(number(from), number(to, ANY)),
    ),
    reverse: taking(1, 1, (whole) => (Array.isArray(whole) ? whole.toReversed() : [...text(whole)].reverse().join(""))),

    startsWith: takingNull(
      2,
      2,
      (whole, [part]) => whole !== null && foldName(text(whole)).startsWith(foldName(text(part))),
    ),
    endsWith: takingNull(
      2,
      2,
      (whole, [part]) => whole !== null && foldName(text(whole)).endsWith(foldName(text(part))),
    ),
    lower: onText((subject) => subject.toLowerCase()),
    upper: onText((subject) => subject.toUpperCase()),
    title: onText((subject) => subject.toLowerCase().replace(/(?<!\S)\p{L}/gu, (letter) => letter.toUpperCase())),
    trim: onText((subject) => subject.trim()),
    split: taking(2, 3, split),
    replace: taking(3, 3, replace),
    repeat: taking(2, 2, (value, [count], { meter }) => {
      const times = Math.max(0, number(count));
      meter.spendOnText((text(value).length + 1) * times);
      return text(value).repeat(times);
    }),
    matches: takingNull(2, 2, (first, [second = null], { meter }) =>
      is(second, "regexp") ? matches(second, first, meter) : matches(first, second, meter),
    ),

    join: taking(1, 2, (list, [separator = ", "], { meter }) =>
      joined(listOf(list).map(textOf), text(separator), meter),
    ),
    sort: taking(1, 1, (list, _, { meter }) => sorted(listOf(list), meter)),
    unique: taking(1, 1, (list, _, { files }) => [
      ...new Map(listOf(list).map((item) => [identity(item, files), item])).values(),
    ]),
    flat: taking(1, 1, (list) => flattened(list)),
    min: extreme(false),
    max: extreme(true),
    sum: statistic(sum),
    mean: statistic(mean),
    median: statistic(median),
    stddev: statistic(deviation),

    abs: onNumber(Math.abs),
    ceil: onNumber(Math.ceil),
    floor: onNumber(Math.floor),
    round: taking(1, 2, (value, [places]) =>
      finite(Math.round(number(value) * 10 ** digits(places)) / 10 ** digits(places)),
    ),
    toFixed: taking(1, 2, (value, [places]) => number(value).toFixed(digits(places))),

    time: taking(1, 1, (value) => new Date(date(value).ms).toTimeString().slice(0, 8)),
    format: taking(2, 2, (value, [format], { meter }) => {
      if (text(format).length > MAX_FORMAT_LENGTH)
        throw new ValueError(`a format has at most ${MAX_FORMAT_LENGTH} characters`);
      meter.spend(HEAVY_STEPS);
      return formatMoment(date(value).ms, text(format));
    }),
    relative: taking(1, 1, (value, _, { now, meter }) => {
      meter.spend(HEAVY_STEPS);
      return relativeDate(date(value), now);
    }),

    hasTag: onFile(ANY, ({ tags }, tag) => hasTag(tags, tag)),
    hasProperty: onFile(2, ({ properties }, name) => properties.values.has(foldName(name))),
    inFolder: onFile(2, ({ path }, folder) => isWithin(foldName(path), foldName(folder).replace(/^\/|\/$/g, ""))),
    hasLink: takingNull(2, 2, hasLink),
    linksTo: takingNull(2, 2, hasLink),
    asFile: taking(1, 1, (value, _, { files }) => fileOf(value, files)),
    asLink: taking(1, 2, (value, [display], { files }) => {
      const file = fileOf(value, files);
      return file && linkToFile(file, text(display));
    }),

    keys: taking(1, 1, (value) => (is(value, "object") ? [...value.names] : [])),
    values: taking(1, 1, (value) =>
      is(value, "object") ? value.names.map((name) => value.values.get(foldName(name)) ?? null) : [],
    ),
  } satisfies Record<string, BasesFunction>),
);

const HTML_ESCAPES: Record<string, string> = { "&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "'": "&#39;" };

/** `date("2026-01-31 09:00")` reads a date, while `.date()` on a date drops its time. */
function dateOrDay(value: Value): DateValue {
  return is(value, "date") ? startOfDay(value.ms) : date(value);
}
