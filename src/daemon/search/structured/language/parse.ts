/**
 * Reads an expression into a tree in which every name knows its place. Besides Obsidian's own syntax it takes what people
 * and models write out of habit, where that can mean only one thing: `and`, `or`, `not`, `=`, `in` and `contains`.
 */
import regexPlugin from "@jsep-plugin/regex";
import jsep from "jsep";
import { errorMessage, HiveError } from "../../../../common/errors.ts";
import { fieldsOf } from "../../../../common/json.ts";
import { Pattern } from "./pattern.ts";
import type { Value } from "./values.ts";

/** `at` is an offset in the source. */
export type Node = { at: number } & (
  | { type: "literal"; value: Value }
  | { type: "name"; name: string }
  | { type: "list"; items: Node[] }
  | { type: "field"; owner: Node; name: string }
  | { type: "index"; owner: Node; index: Node }
  /** `a.f(b)` and `f(a, b)` are the same call. */
  | { type: "call"; name: string; args: Node[] }
  | { type: "operation"; operator: string; left: Node; right: Node }
);

export interface Expression {
  /** What an error calls it, such as "where". */
  label: string;
  source: string;
  root: Node;
}

export interface ExpressionLimits {
  maxExpressionLength: number;
  maxExpressionDepth: number;
}

/** Each other spelling, and the operator that it stands for and shares its precedence with. */
const SPELLINGS = new Map(
  Object.entries({ and: "&&", AND: "&&", or: "||", OR: "||", "=": "==", "===": "==", "!==": "!=", "<>": "!=" }),
);
const MEMBERSHIP = ["in", "IN", "contains", "CONTAINS"];
const COMPARISONS = ["==", "!=", "<", "<=", ">", ">="];
const OPERATORS = [...COMPARISONS, "&&", "||", "+", "-", "*", "/", "%"];
const BARE_DATE = /\d{4}-\d\d-\d\d/y;
const HINTS: [sign: RegExp, hint: string][] = [
  [/^#/, 'For a tag, write file.hasTag("name").'],
  [/^:/, 'To compare, write name == "value".'],
  [/^(?:is\b|not\s+null)/i, "For a missing value, write name.isEmpty()."],
  [/^like\b/i, 'Write name.contains("text").'],
  [/^>/, "In filter and map, the item is called value: list.filter(value > 1)."],
  [/^[dwMyh]/, 'Put a duration in quotes, as in today() + "7d".'],
];
const EXAMPLE =
  'An expression looks like: rating > 4 && file.hasTag("book"). For a name with a space, write note["two words"].';

/** How many more levels the parse under way may open. The library recurses, so it has to be stopped before the stack ends. */
let levelsLeft = 0;
class TooDeep extends Error {}

jsep.plugins.register(regexPlugin);
for (const [spelling, operator] of SPELLINGS) jsep.addBinaryOp(spelling, jsep.binary_ops[operator] ?? 0);
for (const word of MEMBERSHIP) jsep.addBinaryOp(word, jsep.binary_ops["<"] ?? 0);
for (const word of ["not", "NOT"]) jsep.addUnaryOp(word);
jsep.hooks.add("gobble-expression", () => {
  if (levelsLeft-- < 0) throw new TooDeep();
});
jsep.hooks.add("after-expression", () => {
  levelsLeft++;
});

/** An error that shows the place. */
export function faultAt({ label, source }: Omit<Expression, "root">, at: number, problem: string): HiveError {
  const from = Math.max(0, at - 40);
  const shown = source.slice(from, at + 40).replace(/\s/g, " ");
  return new HiveError(
    "INVALID_REQUEST",
    `In ${label}, at character ${at + 1}: ${problem}\n  ${shown}\n  ${" ".repeat(at - from)}^`,
  );
}

export function parseExpression(written: string, label: string, limits: ExpressionLimits): Expression {
  const { maxExpressionLength, maxExpressionDepth } = limits;
  if (written.length > maxExpressionLength) {
    const limit = `the limit is ${maxExpressionLength} (HIVE_MAX_EXPRESSION_LENGTH)`;
    throw new HiveError(
      "TOO_LARGE",
      `The expression in ${label} has ${written.length} characters; ${limit}. Shorten it.`,
    );
  }
  const source = written.normalize();
  levelsLeft = maxExpressionDepth;
  try {
    return { label, source, root: new TreeReader(source, label, maxExpressionDepth).read(jsep(source), 0) };
  } catch (error) {
    if (error instanceof HiveError) throw error;
    if (error instanceof TooDeep) {
      const limit = `${maxExpressionDepth} levels deep (HIVE_MAX_EXPRESSION_DEPTH)`;
      throw new HiveError("TOO_LARGE", `The expression in ${label} is nested more than ${limit}. Flatten it.`);
    }
    const { index, description = errorMessage(error) } = fieldsOf(error);
    const at = Math.min(Number(index) || 0, source.length);
    throw faultAt({ label, source }, at, `${String(description).trim().slice(0, 120)}. ${hintAt(source, at)}`);
  }
}

function hintAt(source: string, at: number): string {
  return HINTS.find(([sign]) => sign.test(source.slice(at)))?.[1] ?? EXAMPLE;
}

/** The library types every node as an open record, but gives only these kinds. */
function isCore(node: jsep.Expression): node is jsep.CoreExpression {
  return typeof node.type === "string";
}

/** The library's nodes have no places. They are read in the order of the source, so each word is the next of its spelling. */
class TreeReader {
  private readonly source: string;
  private readonly label: string;
  private readonly maxDepth: number;
  private cursor = 0;

  constructor(source: string, label: string, maxDepth: number) {
    this.source = source;
    this.label = label;
    this.maxDepth = maxDepth;
  }

  read(node: jsep.Expression | null | undefined, depth: number): Node {
    if (depth > this.maxDepth) throw new TooDeep();
    if (!node || !isCore(node)) throw this.fault(this.cursor, `A value is missing. ${EXAMPLE}`);
    const inner = (child: jsep.Expression | null | undefined) => this.read(child, depth + 1);
    switch (node.type) {
      case "Literal":
        return this.literal(node);
      case "Identifier":
        return this.name(node.name);
      case "ThisExpression":
        return this.name("this");
      case "ArrayExpression":
        return this.list(node.elements, depth);
      case "MemberExpression": {
        const owner = inner(node.object);
        const name = node.computed ? undefined : String(node.property.name);
        if (name !== undefined) return { type: "field", owner, name, at: this.pass(name) };
        const index = inner(node.property);
        const isName = index.type === "literal" && typeof index.value === "string";
        return isName
          ? { type: "field", owner, name: String(index.value), at: index.at }
          : { type: "index", owner, index, at: index.at };
      }
      case "CallExpression": {
        const callee = this.read(node.callee, node.callee.type === "CallExpression" ? depth + 1 : depth);
        if (callee.type !== "name" && callee.type !== "field")
          throw this.fault(callee.at, "Only a function can be called.");
        const receiver = callee.type === "field" ? [callee.owner] : [];
        return { type: "call", name: callee.name, args: [...receiver, ...node.arguments.map(inner)], at: callee.at };
      }
      case "UnaryExpression": {
        const at = this.pass(node.operator);
        if (node.operator === "~") throw this.fault(at, "There is no operator ~. To negate, write !.");
        const operand = inner(node.argument);
        if (!"+-".includes(node.operator)) return { type: "call", name: "not", args: [operand], at };
        return {
          type: "operation",
          operator: "*",
          left: operand,
          right: { type: "literal", value: Number(`${node.operator}1`), at },
          at,
        };
      }
      case "BinaryExpression":
        return this.operation(node, depth);
      case "ConditionalExpression": {
        const test = inner(node.test);
        return {
          type: "call",
          name: "if",
          at: this.pass("?"),
          args: [test, inner(node.consequent), inner(node.alternate)],
        };
      }
      case "SequenceExpression":
      case "Compound": {
        inner((node.type === "Compound" ? node.body : node.expressions)[0]);
        const at = this.cursor + Math.max(0, this.source.slice(this.cursor).search(/[^\s()\]]/));
        throw this.fault(at, `An operator such as && or == is missing here. ${hintAt(this.source, at)}`);
      }
    }
  }

  private name(name: string): Node {
    const at = this.pass(name);
    if (/^[“”‘’„«]/.test(name)) throw this.fault(at, 'Put text in straight quotes: "text".');
    return { type: "name", name, at };
  }

  private list(elements: (jsep.Expression | null)[], depth: number): Node {
    const at = this.pass("[");
    const [, name] = /^\[\[([^[\]"',]+)\]\]/.exec(this.source.slice(at)) ?? [];
    if (name && !/^[\d.]+$/.test(name)) throw this.fault(at, `For a link, write link("${name}").`);
    return { type: "list", items: elements.map((element) => this.read(element, depth + 1)), at };
  }

  private literal({ value, raw }: jsep.Literal): Node {
    const at = this.pass(raw);
    BARE_DATE.lastIndex = at;
    const [date] = BARE_DATE.exec(this.source) ?? [];
    if (date) throw this.fault(at, `Without quotes a date is a subtraction. Write date("${date}").`);
    if (typeof value === "number" && !Number.isFinite(value)) throw this.fault(at, "The number is too large.");
    return { type: "literal", value: value instanceof RegExp ? new Pattern(value.source, value.flags) : value, at };
  }

  private operation(node: jsep.BinaryExpression, depth: number): Node {
    // A chain such as `a || b || c` is long, not deep.
    const left = this.read(node.left, node.left.type === "BinaryExpression" ? depth : depth + 1);
    const at = this.pass(node.operator);
    const operator = SPELLINGS.get(node.operator) ?? node.operator;
    const isMembership = MEMBERSHIP.includes(operator);
    if (!isMembership && !OPERATORS.includes(operator)) {
      throw this.fault(at, `There is no operator ${operator}. The operators are ${OPERATORS.join(" ")} and !.`);
    }
    if (operator === "==" && this.source[this.cursor] === ">") throw this.fault(at, hintAt(this.source, this.cursor));
    const operand = node.right;
    const right: Node =
      isMembership && isCore(operand) && operand.type === "SequenceExpression"
        ? { type: "list", items: operand.expressions.map((item) => this.read(item, depth + 1)), at }
        : this.read(operand, depth + 1);
    const join = (first: Node): Node => {
      if (!isMembership) return { type: "operation", operator, left: first, right, at };
      return { type: "call", name: "contains", args: /^in$/i.test(operator) ? [right, first] : [first, right], at };
    };
    if (!isMembership && !COMPARISONS.includes(operator)) return join(left);
    if (/^[<>]/.test(operator) && left.type === "operation" && /^[<>]/.test(left.operator)) {
      throw this.fault(at, "Comparisons cannot be chained. Write a < b && b < c.");
    }
    // Unlike `!`, the word negates the whole comparison that follows it.
    const isWord = node.left.type === "UnaryExpression" && /^not$/i.test(String(node.left.operator));
    return isWord && left.type === "call" ? { ...left, args: left.args.map(join) } : join(left);
  }

  /** The place of the next word, which is then behind the cursor. */
  private pass(word: string): number {
    const at = Math.max(this.cursor, this.source.indexOf(word, this.cursor));
    this.cursor = Math.min(at + word.length, this.source.length);
    return at;
  }

  private fault(at: number, problem: string): HiveError {
    return faultAt({ label: this.label, source: this.source }, at, problem);
  }
}

/** Splits at the commas that stand outside brackets and quotes. */
export function splitAtCommas(text: string): string[] {
  const parts = [""];
  let depth = 0;
  for (const [piece] of text.matchAll(/"(?:\\.|[^"\\])*"?|'(?:\\.|[^'\\])*'?|[^"'()[\],]+|./gs)) {
    if (piece === "(" || piece === "[") depth++;
    else if (piece === ")" || piece === "]") depth--;
    if (piece === "," && depth <= 0) parts.push("");
    else parts[parts.length - 1] += piece;
  }
  return parts.map((part) => part.trim()).filter(Boolean);
}
