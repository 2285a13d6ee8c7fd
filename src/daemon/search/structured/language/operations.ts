/** What the operators do, and which fields each type of value has. */
import { posix } from "node:path";
import { foldName } from "../../../text/characters.ts";
import { didYouMean } from "../../../text/matching/did-you-mean.ts";
import { compare, equals, unwrapped } from "./compare.ts";
import {
  between,
  type DateValue,
  type Duration,
  dateAt,
  durationIn,
  durationMs,
  parseDuration,
  scaled,
  shifted,
} from "./dates.ts";
import { type Environment, HEAVY_STEPS, unfit } from "./functions.ts";
import {
  asDate,
  asNumber,
  type Files,
  type FileValue,
  finite,
  is,
  isEmpty,
  linkToFile,
  textOf,
  typeOf,
  type Value,
  ValueError,
} from "./values.ts";

type Operation = (left: Value, right: Value, environment: Environment) => Value;

const A_DURATION = 'a duration such as "7d" or "2 weeks"';
const A_DATE = 'a date such as today() or "2026-01-31"';

function ordering(holds: (order: number) => boolean): Operation {
  return (left, right, environment) => {
    const order = compare(left, right);
    if (order !== undefined) return holds(order);
    // A date that is compared with "today" or with a year would otherwise give an empty answer and no reason.
    if (is(left, "date") && right !== null && right !== "") throw unfit(right, A_DATE);
    if (is(left, "duration") && right !== null) throw unfit(right, `${A_DURATION}; .days gives a number`);
    const [a, b] = [unwrapped(left), unwrapped(right)];
    const [measure, other] = typeof b === "number" || is(b, "date") ? [b, a] : [a, b];
    if (isEmpty(other)) return false;
    if (is(measure, "date")) environment.doubt(unfit(other, A_DATE));
    else if (typeof measure === "number") environment.doubt(unfit(other, "a number"));
    return false;
  };
}

function isEqual(left: Value, right: Value, environment: Environment): boolean {
  if (equals(left, right, environment.files)) return true;
  const other = is(left, "date") ? right : is(right, "date") ? left : null;
  if (typeof other === "string" && other !== "" && !asDate(other)) environment.doubt(unfit(other, A_DATE));
  return false;
}

function asDuration(value: Value): Duration | null {
  if (typeof value === "string") return parseDuration(value);
  return is(value, "duration") ? value : null;
}

function numeric(left: Value, right: Value, calculate: (a: number, b: number) => number): Value {
  const [a, b] = [asNumber(left), asNumber(right)];
  if (a === undefined || b === undefined) throw unfit(a === undefined ? left : right, "a number");
  return finite(calculate(a, b));
}

function moved(start: DateValue | Duration, by: Value, sign: 1 | -1): Value {
  const duration = asDuration(by);
  const step = duration && scaled(duration, sign);
  if (!step) throw unfit(by, A_DURATION);
  if (start.kind === "date") return shifted(start, step);
  return scaled(
    { ...start, months: start.months + step.months, days: start.days + step.days, ms: start.ms + step.ms },
    1,
  );
}

function add(left: Value, right: Value): Value {
  // Text that starts with a number is meant as a duration, and other text as a label.
  const isLabel = typeof right === "string" && !/^\s?[+-]?\d/.test(right);
  if ((is(left, "date") || is(left, "duration")) && !isLabel) return moved(left, right, 1);
  if (is(left, "duration") && is(right, "date")) return moved(right, left, 1);
  if (typeof left === "string" || typeof right === "string") return textOf(left) + textOf(right);
  return numeric(left, right, (a, b) => a + b);
}

function subtract(left: Value, right: Value): Value {
  const [later, earlier] = [asDate(left), asDate(right)];
  if (later && earlier) return between(later, earlier);
  const start = is(left, "duration") ? left : later;
  return start ? moved(start, right, -1) : numeric(left, right, (a, b) => a - b);
}

function multiply(left: Value, right: Value): Value {
  if (is(left, "duration") && typeof right === "number") return scaled(left, right);
  return is(right, "duration") && typeof left === "number"
    ? scaled(right, left)
    : numeric(left, right, (a, b) => a * b);
}

function divide(left: Value, right: Value): Value {
  if (!is(left, "duration")) return numeric(left, right, (a, b) => a / b);
  // Obsidian's help divides the difference of two dates by 86400000 to get days.
  const unit = asDuration(right);
  return numeric(durationMs(left), unit ? durationMs(unit) : right, (a, b) => a / b);
}

/** Arithmetic on a missing value gives a missing value. */
function arithmetic(calculate: (left: Value, right: Value) => Value): Operation {
  return (left, right, { meter }) => {
    const [a, b] = [unwrapped(left), unwrapped(right)];
    if (typeof a === "object") meter.spend(HEAVY_STEPS);
    return a === null || b === null ? null : calculate(a, b);
  };
}

const sum = arithmetic(add);

/** All but `&&` and `||`, which may leave their right side out. */
export const OPERATIONS: ReadonlyMap<string, Operation> = new Map<string, Operation>([
  ["==", isEqual],
  ["!=", (left, right, environment) => !isEqual(left, right, environment)],
  ["<", ordering((order) => order < 0)],
  ["<=", ordering((order) => order <= 0)],
  [">", ordering((order) => order > 0)],
  [">=", ordering((order) => order >= 0)],
  [
    "+",
    (left, right, environment) => {
      if (Array.isArray(left) && Array.isArray(right)) return [...left, ...right];
      const isLabel = (value: Value) => typeof value === "string" && !parseDuration(value);
      return (left === null && isLabel(right)) || (right === null && isLabel(left))
        ? (left ?? right)
        : sum(left, right, environment);
    },
  ],
  ["-", arithmetic(subtract)],
  ["*", arithmetic(multiply)],
  ["/", arithmetic(divide)],
  ["%", arithmetic((left, right) => numeric(left, right, (a, b) => a % b))],
]);

const extension = (path: string) => posix.extname(path).slice(1);
const fileName = (path: string) => path.slice(path.lastIndexOf("/") + 1).normalize();

export const FILE_FIELDS: ReadonlyMap<string, (file: FileValue, files: Files) => Value> = new Map(
  Object.entries({
    name: ({ path }) => fileName(path).replace(/\.md$/i, ""),
    basename: ({ path }) => fileName(path).replace(/(?<=.)\.[^.]*$/, ""),
    path: ({ path }) => path,
    folder: ({ path }) => path.slice(0, Math.max(0, path.lastIndexOf("/"))).normalize() || "/",
    ext: ({ path }) => extension(path).toLowerCase(),
    size: ({ size }) => size,
    ctime: ({ created }) => dateAt(created),
    mtime: ({ modified }) => dateAt(modified),
    tags: ({ tags }) => tags,
    links: (file, files) => files.links(file),
    embeds: (file, files) => files.embeds(file),
    backlinks: (file, files) => files.backlinks(file).map((source) => linkToFile(source)),
    properties: ({ properties }) => properties,
    file: (file) => file,
    // The rest are Dataview's.
    link: (file) => linkToFile(file),
    day: (file) => asDate(file) ?? null,
    outlinks: (file, files) => files.links(file),
    inlinks: (file, files) => files.backlinks(file).map((source) => linkToFile(source)),
  } satisfies Record<string, (file: FileValue, files: Files) => Value>),
);

const DATE_FIELDS: ReadonlyMap<string, (date: Date) => number> = new Map(
  Object.entries({
    year: (date) => date.getFullYear(),
    month: (date) => date.getMonth() + 1,
    day: (date) => date.getDate(),
    hour: (date) => date.getHours(),
    minute: (date) => date.getMinutes(),
    second: (date) => date.getSeconds(),
    millisecond: (date) => date.getMilliseconds(),
  } satisfies Record<string, (date: Date) => number>),
);

/** `name` is folded. Fields come from these tables and from notes alone, never from a JavaScript object. */
export function fieldOf(owner: Value, name: string, files: Files): Value {
  if (name === "length" && !is(owner, "object")) {
    if (typeof owner === "string" || Array.isArray(owner)) return owner.length;
    return owner === null ? 0 : 1;
  }
  if (owner === null || owner === "") return null;
  if (Array.isArray(owner)) return unwrapped(owner.map((item) => fieldOf(item, name, files)));
  if (is(owner, "object")) return owner.values.get(name) ?? null;
  if (is(owner, "file")) return FILE_FIELDS.get(name)?.(owner, files) ?? owner.properties.values.get(name) ?? null;
  const [date, part] = [asDate(owner), DATE_FIELDS.get(name)];
  if (date && part) return part(new Date(date.ms));
  if (is(owner, "link")) return fieldOf(files.resolve(owner) ?? null, name, files);
  const duration = asDuration(owner);
  const amount = duration ? durationIn(duration, name) : undefined;
  if (amount !== undefined) return amount;
  const known = duration
    ? ["years", "months", "weeks", "days", "hours", "minutes", "seconds"]
    : [...DATE_FIELDS.keys()];
  const hint = didYouMean(name, date || duration ? known : ["length"]).replace(/\?$/, "");
  throw new ValueError(`a ${typeOf(owner)} has no field '${name.slice(0, 40)}'${hint && `.${hint}`}`);
}

export function itemOf(owner: Value, index: Value, files: Files): Value {
  if (typeof index !== "number") return index === null ? null : fieldOf(owner, foldName(textOf(index)), files);
  if (typeof owner === "string" || Array.isArray(owner)) return owner.at(index) ?? null;
  return index === 0 || index === -1 ? owner : null;
}
