/** Turns a parsed expression into a function of a row. Names are checked here, before any row is read. */
import { foldName } from "../../../text/characters.ts";
import { didYouMean, nearest } from "../../../text/matching/did-you-mean.ts";
import { type Environment, FUNCTIONS } from "./functions.ts";
import { FILE_FIELDS, fieldOf, itemOf, OPERATIONS } from "./operations.ts";
import { OTHER_NAMES } from "./other-names.ts";
import { type Expression, faultAt, type Node } from "./parse.ts";
import { type FileValue, isTruthy, listOf, type Value } from "./values.ts";

/** A note or another file, a task in its note, or a tag or property of the vault. */
export interface Row {
  readonly file: FileValue | null;
  /** What a bare name finds before the properties of the file, by folded name. */
  readonly own?: Pick<ReadonlyMap<string, Value>, "get">;
  /** A task's line. */
  readonly line?: number;
}

/** Throws a `ValueError` when a value does not fit, and a `HiveError` past the meter's limit. */
export type Evaluate = (row: Row) => Value;

export interface Context extends Environment {
  /** The file that `this` stands for. It throws what `fail` makes when there is none. */
  self(fail: (problem: string) => Error): FileValue;
  formula(name: string, fail: (problem: string) => Error): Evaluate;
  /** Told of each property that is named. It may answer with what to read in its place. */
  property(name: string, bare: boolean, fail: (problem: string) => Error): Evaluate | undefined;
  /** Told of a bare name that may be text without its quotes. It throws what `fail` makes if no note has such a property. */
  requireProperty(name: string, fail: (problem: string) => Error): void;
}

/** Holds the present value of a name that a loop gives to its body. */
type Local = { value: Value };
type Locals = ReadonlyMap<string, Local>;

const LOOPS = ["filter", "map", "reduce"];

export function compile(expression: Expression, context: Context, locals: Locals = new Map()): Evaluate {
  return new Compiler(expression, context).compile(expression.root, locals);
}

class Compiler {
  private readonly expression: Expression;
  private readonly context: Context;
  /** Rises with each part compiled that can differ from one evaluation to the next. */
  private varying = 0;

  constructor(expression: Expression, context: Context) {
    this.expression = expression;
    this.context = context;
  }

  /** A part that is the same for every row, such as `today() + "7d"`, is worked out once. */
  compile(node: Node, locals: Locals): Evaluate {
    const before = this.varying;
    const evaluate = this.build(node, locals);
    if (this.varying > before || node.type === "literal") return evaluate;
    let known: Value | undefined;
    return (row) => {
      known ??= evaluate(row);
      return known;
    };
  }

  private build(node: Node, locals: Locals): Evaluate {
    const { files, meter } = this.context;
    switch (node.type) {
      case "literal":
        return () => node.value;
      case "name":
        return this.name(node.name, node.at, locals);
      case "list": {
        const items = node.items.map((item) => this.compile(item, locals));
        return (row) => this.paid(items.map((item) => item(row)));
      }
      case "field":
        return this.field(node, locals);
      case "index": {
        const [owner, index] = [this.compile(node.owner, locals), this.compile(node.index, locals)];
        return (row) => this.paid(itemOf(this.paid(owner(row)), index(row), files));
      }
      case "call":
        return this.call(node, locals);
      case "operation": {
        this.requireQuotes(node, locals);
        const [left, right] = [this.compile(node.left, locals), this.compile(node.right, locals)];
        const operate = OPERATIONS.get(node.operator);
        if (operate) return (row) => operate(this.paid(left(row)), this.paid(right(row)), this.context);
        const settling = node.operator === "||";
        return (row) => {
          meter.spend(1);
          return isTruthy(left(row)) === settling ? settling : isTruthy(right(row));
        };
      }
    }
  }

  /** `status == active` would hold for every note without a status, since both sides are then missing. */
  private requireQuotes({ operator, left, right }: Node & { type: "operation" }, locals: Locals): void {
    if ((operator !== "==" && operator !== "!=") || right.type !== "name" || left.type === "literal") return;
    const { name, at } = right;
    if (["this", "file", "note"].includes(name) || locals.has(name)) return;
    this.context.requireProperty(name, this.failAt(at));
  }

  private paid(value: Value): Value {
    this.context.meter.spendOn(value);
    return value;
  }

  private failAt(at: number): (problem: string) => Error {
    return (problem) => faultAt(this.expression, at, problem);
  }

  private name(name: string, at: number, locals: Locals): Evaluate {
    if (name === "this") {
      const self = this.context.self(this.failAt(at));
      return () => self;
    }
    this.varying++;
    const local = locals.get(name);
    if (local) return () => local.value;
    if (name === "file") return (row) => row.file;
    if (name === "note") return (row) => row.own?.get("note") ?? row.file?.properties ?? null;
    const key = foldName(name);
    const substitute = this.context.property(name, true, this.failAt(at));
    if (substitute) return substitute;
    return ({ own, file }) => {
      const value = own?.get(key);
      return value === undefined ? (file?.properties.values.get(key) ?? null) : value;
    };
  }

  private field({ owner, name, at }: Node & { type: "field" }, locals: Locals): Evaluate {
    const { files } = this.context;
    const key = foldName(name);
    const root = owner.type === "name" ? owner.name : undefined;
    if (root === "formula") {
      this.varying++;
      return this.context.formula(name, this.failAt(at));
    }
    if (root === "task") return this.name(name, at, locals);
    if (root === "note") {
      this.varying++;
      const substitute = this.context.property(name, false, this.failAt(at));
      return substitute ?? ((row) => row.file?.properties.values.get(key) ?? null);
    }
    const isFile =
      root === "file" ||
      (owner.type === "field" && owner.name === "file" && owner.owner.type === "name" && owner.owner.name === "this");
    if (isFile && !FILE_FIELDS.has(key)) {
      const meant = { modified: "mtime", updated: "mtime", created: "ctime", title: "name", extension: "ext" };
      const [near] = nearest(name, Object.keys(meant), 1);
      const names = [...FILE_FIELDS.keys()];
      const hint = didYouMean(Object.entries(meant).find(([word]) => word === near)?.[1] ?? name, names);
      throw this.failAt(at)(`A file has no field '${name}'.${hint} It has ${names.slice(0, 13).join(", ")}.`);
    }
    const evaluate = this.compile(owner, locals);
    // `file.name` and the like are read for every row, so their reader is looked up once.
    const read = root === "file" ? FILE_FIELDS.get(key) : undefined;
    if (read) {
      return ({ file }) => {
        const found = file ? read(file, files) : null;
        return Array.isArray(found) ? this.paid(found) : found;
      };
    }
    return (row) => {
      const value = evaluate(row);
      this.context.meter.spend(1);
      const found = fieldOf(Array.isArray(value) ? this.paid(value) : value, key, files);
      return Array.isArray(found) ? this.paid(found) : found;
    };
  }

  private call(node: Node & { type: "call" }, locals: Locals): Evaluate {
    const name = OTHER_NAMES.get(node.name) ?? node.name;
    const fail = this.failAt(node.at);
    const requireCount = (least: number, most: number) => {
      if (node.args.length >= least && node.args.length <= most) return;
      const range = least === most ? least : Number.isFinite(most) ? `${least} to ${most}` : `at least ${least}`;
      const hint = /^(?:has|inFolder)/.test(name) ? ` Write file.${name}("name").` : "";
      throw fail(`${name} takes ${range} values, counting the one before a dot, and got ${node.args.length}.${hint}`);
    };
    if (name === "if") {
      requireCount(2, 3);
      const [test, then, otherwise] = node.args.map((arg) => this.compile(arg, locals));
      return (row) => (isTruthy(test?.(row) ?? null) ? then : otherwise)?.(row) ?? null;
    }
    if (LOOPS.includes(name)) {
      requireCount(2, name === "reduce" ? 3 : 2);
      return this.loop(name, node.args, locals);
    }
    const definition = FUNCTIONS.get(name);
    if (!definition) {
      const hint = didYouMean(name, [...FUNCTIONS.keys(), ...LOOPS, "if"]);
      throw fail(
        `There is no function '${name}'.${hint || " Common ones are contains, isEmpty, file.hasTag, file.inFolder, date and today."}`,
      );
    }
    requireCount(definition.least, definition.most);
    if (name === "random") this.varying++;
    const [first, ...rest] = node.args.map((arg) => this.compile(arg, locals));
    return (row) => {
      const value = this.paid(first?.(row) ?? null);
      if (value === null && !definition.takesNull) return null;
      const args = rest.map((arg) => this.paid(arg(row)));
      return this.paid(definition.run(value, args, this.context));
    };
  }

  private loop(name: string, args: Node[], outer: Locals): Evaluate {
    const [item, index, sum]: [Local, Local, Local] = [{ value: null }, { value: 0 }, { value: null }];
    const inner = new Map([...outer, ["value", item], ["index", index]]);
    if (name === "reduce") inner.set("acc", sum);
    const [list, body, initial] = args.map((arg, at) => this.compile(arg, at === 1 ? inner : outer));
    return (row) => {
      const results: Value[] = [];
      sum.value = initial?.(row) ?? null;
      for (const [at, value] of listOf(list?.(row) ?? null).entries()) {
        item.value = value;
        index.value = at;
        sum.value = this.paid(body?.(row) ?? null);
        if (name === "map") results.push(sum.value);
        else if (name === "filter" && isTruthy(sum.value)) results.push(value);
      }
      return name === "reduce" ? sum.value : this.paid(results);
    };
  }
}
