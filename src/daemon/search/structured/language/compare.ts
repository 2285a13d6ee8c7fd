/** When two values are equal, and which comes first. Notes spell one thing in many ways, so types give way where they can. */
import { foldName } from "../../../text/characters.ts";
import { type DateValue, durationMs, parseDuration, startOfDay } from "./dates.ts";
import {
  asDate,
  asNumber,
  type Choice,
  type Files,
  type FileValue,
  is,
  type LinkValue,
  linkTo,
  textOf,
  typeOf,
  type Value,
  ValueError,
} from "./values.ts";

const COLLATOR = new Intl.Collator("en", { numeric: true });

function isReference(value: Value): value is LinkValue | FileValue {
  return is(value, "link") || is(value, "file");
}

/** What a link or a file stands for: the file's path, or the text of a link that finds none. */
function destination(value: LinkValue | FileValue, files: Files): string {
  return value.kind === "file" ? value.path : (files.resolve(value)?.path ?? `[[${foldName(value.target)}`);
}

function rankOf(value: Value, { scale, synonyms }: Choice): number | undefined {
  if (value === null) return undefined;
  const word = foldName(textOf(value));
  const rank = scale.indexOf(synonyms.get(word) ?? word);
  if (rank < 0) throw new ValueError(`"${word.slice(0, 40)}" is not one of ${scale.join(", ")}`);
  return rank;
}

function msOf(value: Value): number | undefined {
  const duration = typeof value === "string" ? parseDuration(value) : value;
  return is(duration, "duration") ? durationMs(duration) : undefined;
}

function difference(a: number | undefined, b: number | undefined): number | undefined {
  return a === undefined || b === undefined ? undefined : a - b;
}

function compareDates(a: DateValue | undefined, b: DateValue | undefined): number | undefined {
  if (!a || !b) return undefined;
  const byDay = (a.byDay && !b.hasTime) || (b.byDay && !a.hasTime);
  return byDay ? startOfDay(a.ms).ms - startOfDay(b.ms).ms : a.ms - b.ms;
}

/** Obsidian saves a list property as a list even when it has one item. */
export function unwrapped(value: Value): Value {
  return Array.isArray(value) && value.length === 1 ? (value[0] ?? null) : value;
}

/** Negative when `left` is the lesser. Undefined when the two have no order, as with null: every comparison is then false. */
export function compare(left: Value, right: Value): number | undefined {
  const a = unwrapped(left);
  const b = unwrapped(right);
  if (a === null || b === null) return undefined;
  if (is(a, "date") && is(b, "date")) return compareDates(a, b);
  if (is(a, "choice")) return difference(rankOf(a, a), rankOf(b, a));
  if (is(b, "choice")) return difference(rankOf(a, b), rankOf(b, b));
  if (is(a, "date") || is(b, "date")) return compareDates(asDate(a), asDate(b));
  if (is(a, "duration") || is(b, "duration")) return difference(msOf(a), msOf(b));
  if (typeof a === "number" || typeof b === "number") return difference(asNumber(a), asNumber(b));
  if (typeof a === "boolean" && typeof b === "boolean") return Number(a) - Number(b);
  return typeof a === "string" && typeof b === "string" ? COLLATOR.compare(a, b) : undefined;
}

export function equals(a: Value, b: Value, files: Files): boolean {
  if (a === b) return true;
  if (Array.isArray(a)) {
    if (!Array.isArray(b)) return a.length <= 1 && equals(a[0] ?? null, b, files);
    return a.length === b.length && a.every((item, at) => equals(item, b[at] ?? null, files));
  }
  if (Array.isArray(b)) return equals(b, a, files);
  if (a === null || b === null || (typeof a === typeof b && typeof a !== "object")) return false;
  if (is(a, "date") || is(b, "date") || is(a, "choice") || is(b, "choice")) return compare(a, b) === 0;
  if (isReference(a)) {
    const other = typeof b === "string" ? linkTo(b, a.kind === "link" ? a.from : "") : b;
    return isReference(other) && a.key === other.key && destination(a, files) === destination(other, files);
  }
  if (isReference(b)) return equals(b, a, files);
  if (typeof a === "boolean" || typeof b === "boolean") return foldName(textOf(a)) === foldName(textOf(b));
  const order = compare(a, b);
  return order === undefined ? typeOf(a) === typeOf(b) && textOf(a) === textOf(b) : order === 0;
}

/** The same for values that belong in one group, or that `unique` keeps one of. */
export function identity(value: Value, files: Files): string {
  if (Array.isArray(value)) return value.map((item) => identity(item, files)).join("\n");
  return isReference(value) ? destination(value, files) : textOf(value);
}

/** A value as it is sorted. Numbers come before text, and null is a value that is missing. */
export type SortKey = number | string | null;

export function sortKey(value: Value): SortKey {
  if (typeof value === "boolean") return Number(value);
  if (typeof value === "string") return asNumber(value) ?? (value || null);
  if (value === null || typeof value === "number") return value;
  if (Array.isArray(value)) return value.length > 1 ? value.map(sortKey).join(" ") : sortKey(value[0] ?? null);
  switch (value.kind) {
    case "date":
      return value.ms;
    case "duration":
      return durationMs(value);
    case "choice":
      return value.scale.indexOf(value.name);
    case "link":
    case "file":
      return asDate(value)?.ms ?? value.key;
    default:
      return textOf(value);
  }
}

/** What is missing comes last in both directions. */
export function compareKeys(a: SortKey, b: SortKey, descending = false): number {
  if (a === b) return 0;
  if (a === null || b === null) return a === null ? 1 : -1;
  let order = typeof a === "number" ? -1 : 1;
  if (typeof a === "number" && typeof b === "number") order = a - b;
  else if (typeof a === "string" && typeof b === "string") order = COLLATOR.compare(a, b);
  return descending ? -order : order;
}

/** A tag also answers for those above it: `#a/b` is an `#a`. */
export function hasTag(tags: readonly string[], wanted: string): boolean {
  if (tags.length === 0) return false;
  const prefix = `${foldName(wanted.trim().replace(/^#|\/$/g, ""))}/`;
  return tags.some((tag) => `${foldName(tag)}/`.startsWith(prefix));
}
