/** Finds Obsidian's search operators in a query, and parts them from the words that are to be ranked. */
import { HiveError } from "../../../common/errors.ts";
import type { ExpressionLimits } from "./language/parse.ts";
import { Pattern } from "./language/pattern.ts";

const OPERATORS = [
  "tag",
  "path",
  "file",
  "content",
  "line",
  "block",
  "section",
  "task",
  "task-todo",
  "task-done",
  "match-case",
  "ignore-case",
] as const;
export type Operator = (typeof OPERATORS)[number];

export type Condition =
  | { type: "text"; text: string; quoted: boolean }
  | { type: "pattern"; pattern: Pattern }
  | { type: "and" | "or"; parts: Condition[] }
  | { type: "not"; part: Condition }
  | { type: "operator"; operator: Operator; part: Condition }
  | { type: "property"; name: string; part: Condition | undefined };

export interface SplitQuery {
  /** What is left for the ranking. */
  words: string;
  filter: Condition;
}

/** A colon before a space is punctuation, and `file://` starts an address. */
const OPERATOR = new RegExp(`(${OPERATORS.join("|")}):(?!//|:)(?=\\S|(?<=-todo:|-done:))`, "iy");
const PROPERTY = /\[(?!\[)"?([^[\]:"\n]{1,100})"?(?:\](?![^\s)])|(:)(?=[^\n]{0,400}\]))/y;
const PHRASE = /["“]((?:\\.|[^"”\\])*)["”]?/y;
const PATTERN = /\/((?:\\.|[^/\\\n])+)\/(?![^\s)\]])/y;
const MAY_HAVE_OPERATOR = new RegExp(`(?:^|[\\s(-])(?:(?:${OPERATORS.join("|")}):|\\[)`, "i");

/**
 * Undefined for a query without operators. `isProperty` tells `[status]` from the `[WARN]` of a pasted log line. A query
 * past the limits is prose, such as a pasted log, and is taken as words.
 */
export function splitOperators(
  query: string,
  isProperty: (name: string) => boolean,
  limits: ExpressionLimits,
): SplitQuery | undefined {
  if (!mayHaveOperators(query, limits)) return undefined;
  const reader = new QueryReader(query, isProperty, limits.maxExpressionDepth);
  const alternatives = reader.alternatives("", 0);
  if (!alternatives.flat().some(({ condition }) => hasOperator(condition))) return undefined;
  const [items = []] = alternatives;
  // With OR at the top, no word is common to all results.
  if (alternatives.length > 1) return { words: "", filter: joined(alternatives) };
  const isWord = ({ condition }: Item) => !hasOperator(condition);
  const ranks = items.some((item) => isWord(item) && item.condition.type !== "not");
  const words = ranks ? items.filter(isWord) : [];
  return {
    words: words.map(({ source }) => source).join(" "),
    filter: joined([items.filter((item) => !words.includes(item))]),
  };
}

export function mayHaveOperators(query: string, limits: ExpressionLimits): boolean {
  return query.length <= limits.maxExpressionLength && MAY_HAVE_OPERATOR.test(query);
}

interface Item {
  condition: Condition;
  source: string;
}

function hasOperator(condition: Condition): boolean {
  if (condition.type === "not") return hasOperator(condition.part);
  if (condition.type === "and" || condition.type === "or") return condition.parts.some(hasOperator);
  return condition.type === "operator" || condition.type === "property";
}

function joined(alternatives: Item[][]): Condition {
  const parts = alternatives.map(
    (items): Condition => ({ type: "and", parts: items.map(({ condition }) => condition) }),
  );
  return parts.length === 1 && parts[0] ? parts[0] : { type: "or", parts };
}

class QueryReader {
  private readonly query: string;
  private readonly isProperty: (name: string) => boolean;
  private readonly maxDepth: number;
  private at = 0;
  private inOperator = 0;

  constructor(query: string, isProperty: (name: string) => boolean, maxDepth: number) {
    this.query = query;
    this.isProperty = isProperty;
    this.maxDepth = maxDepth;
  }

  /** Reads up to the closing bracket, or the end where that is missing. AND binds tighter than OR. */
  alternatives(closer: "" | ")" | "]", depth: number): Item[][] {
    const alternatives: Item[][] = [[]];
    for (this.take(/\s*/y); this.at < this.query.length; this.take(/\s*/y)) {
      const start = this.at;
      if (this.query[start] === closer) {
        this.at++;
        break;
      }
      if (this.take(/OR(?=\s)/y)) alternatives.push([]);
      else if (!this.take(/AND(?=\s)/y)) {
        const condition = this.term(closer, depth);
        alternatives.at(-1)?.push({ condition, source: this.query.slice(start, this.at) });
      }
    }
    const filled = alternatives.filter((items) => items.length > 0);
    return filled.length > 0 ? filled : [[]];
  }

  private take(pattern: RegExp): RegExpExecArray | null {
    pattern.lastIndex = this.at;
    const match = pattern.exec(this.query);
    this.at += match?.[0].length ?? 0;
    return match;
  }

  private term(closer: "" | ")" | "]", depth: number): Condition {
    if (depth > this.maxDepth) {
      throw new HiveError(
        "TOO_LARGE",
        `The query is nested more than ${this.maxDepth} levels deep (HIVE_MAX_EXPRESSION_DEPTH). Flatten it.`,
      );
    }
    // In a property's value, -5 is a number.
    if (this.take(closer === "]" ? /-(?=[^\s\d-])/y : /-(?=[^\s-])/y))
      return { type: "not", part: this.term(closer, depth + 1) };
    if (this.take(/\(/y)) return joined(this.alternatives(")", depth + 1));
    const name = closer === "]" ? undefined : this.take(OPERATOR)?.[1]?.toLowerCase();
    const operator = OPERATORS.find((each) => each === name);
    if (operator) return { type: "operator", operator, part: this.inside(() => this.term(closer, depth + 1)) };
    const property = this.inOperator > 0 ? undefined : this.property(depth);
    if (property) return property;
    const phrase = this.take(PHRASE)?.[1];
    if (phrase !== undefined) return { type: "text", text: phrase.replace(/\\(.)/g, "$1"), quoted: true };
    const body = this.inOperator > 0 ? this.take(PATTERN)?.[1] : undefined;
    if (body !== undefined) return { type: "pattern", pattern: new Pattern(body, "im") };
    const word = this.take({ "": /\S*/y, ")": /[^\s)]*/y, "]": /(?:[<>]=? ?)?(?:\[\[[^[\]]*\]\]|[^\s\]])*/y }[closer]);
    return { type: "text", text: word?.[0] ?? "", quoted: false };
  }

  private inside(read: () => Condition): Condition {
    this.inOperator++;
    const condition = read();
    this.inOperator--;
    return condition;
  }

  private property(depth: number): Condition | undefined {
    const start = this.at;
    const [, written, colon] = this.take(PROPERTY) ?? [];
    if (written === undefined) return undefined;
    const name = written.trim();
    const isMeant =
      this.query[start - 1] === "-" ||
      (colon !== undefined && /^[\p{L}_][^\s]*$/u.test(name) && name !== name.toUpperCase());
    if (!isMeant && !this.isProperty(name)) {
      this.at = start;
      return undefined;
    }
    return {
      type: "property",
      name,
      part: colon ? this.inside(() => joined(this.alternatives("]", depth + 1))) : undefined,
    };
  }
}
