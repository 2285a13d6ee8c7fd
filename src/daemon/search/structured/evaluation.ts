/** What the expressions of one select share: the names that they may use, formulas, `this`, and what went wrong in rows. */
import { counted } from "../../../common/wording.ts";
import { foldName } from "../../text/characters.ts";
import { didYouMean, nearest } from "../../text/matching/did-you-mean.ts";
import type { VisibleFiles } from "./file-cache.ts";
import { type Context, compile, type Evaluate, type Row } from "./language/compile.ts";
import { Meter } from "./language/meter.ts";
import { FILE_FIELDS } from "./language/operations.ts";
import { type Expression, type ExpressionLimits, parseExpression } from "./language/parse.ts";
import { type FileValue, type Value, ValueError } from "./language/values.ts";

type Fail = (problem: string) => Error;

export interface Surroundings {
  files: VisibleFiles;
  limits: ExpressionLimits;
  /** The names that rows have besides properties. */
  names: readonly string[];
  formulas: ReadonlyMap<string, string>;
  self: FileValue | undefined;
}

/** The first row that had it, and how many did. */
interface Trouble {
  message: string;
  place: string;
  rows: number;
}

const MAX_NOTICES = 5;
const PLAIN_NAME = /^[\p{L}_][\p{L}\p{M}\p{N}_]*$/u;

/** How a property is written in an expression. */
export function propertyTerm(name: string): string {
  return PLAIN_NAME.test(name) ? name : `note[${JSON.stringify(name)}]`;
}

export class Evaluation implements Context {
  readonly files: VisibleFiles;
  readonly meter = new Meter();
  readonly now = Date.now();
  /** The names that the caller's own expressions have used, as terms. */
  readonly used = new Set<string>();
  usedSelf = false;
  private readonly around: Surroundings;
  private readonly remarks = new Set<string>();
  /** By the label of the expression. */
  private readonly failures = new Map<string, Trouble>();
  private readonly doubts = new Map<string, Trouble>();
  /** The first of the row that is being worked out. */
  private doubted: ValueError | undefined;
  /** A formula that is being compiled has no function yet. */
  private readonly compiled = new Map<string, Evaluate | undefined>();
  private formulaDepth = 0;
  /** A base is read as Obsidian reads it, where a name that no note has is just null. */
  private checksNames = false;

  constructor(around: Surroundings) {
    this.around = around;
    this.files = around.files;
  }

  parse(source: string, label: string): Expression {
    return parseExpression(source, label, this.around.limits);
  }

  /** The result gives null for a row whose values do not fit, and `notices` then says so. */
  prepare(expression: Expression, origin: "caller" | "base", locals?: ReadonlyMap<string, { value: Value }>): Evaluate {
    this.checksNames = origin === "caller";
    const evaluate = compile(expression, this, locals);
    return (row) => {
      this.meter.reset();
      try {
        return evaluate(row);
      } catch (error) {
        if (!(error instanceof ValueError)) throw error;
        count(this.failures, expression.label, error, row);
        return null;
      } finally {
        if (this.doubted) count(this.doubts, expression.label, this.doubted, row);
        this.doubted = undefined;
      }
    };
  }

  doubt(problem: ValueError): void {
    this.doubted ??= problem;
  }

  remark(sentence: string): void {
    this.remarks.add(sentence);
  }

  notices(): string[] {
    const sentences = (lead: string, troubles: Map<string, Trouble>) =>
      Array.from(troubles, ([label, { message, place, rows }]) => {
        return `${lead} ${counted(rows, "row")} in ${label}${place && `, first ${place}`}: ${message}.`;
      });
    return [
      ...this.remarks,
      ...sentences("No value for", this.failures),
      ...sentences("Could not compare", this.doubts),
    ].slice(0, MAX_NOTICES);
  }

  self(fail: Fail): FileValue {
    if (!this.around.self) throw fail("Nothing stands for `this`. Name a note in the parameter this.");
    this.usedSelf = true;
    return this.around.self;
  }

  formula(written: string, fail: Fail): Evaluate {
    const { formulas, limits } = this.around;
    const name = formulas.has(written)
      ? written
      : [...formulas.keys()].find((own) => foldName(own) === foldName(written));
    if (name === undefined) throw fail(`There is no formula '${written}'.${didYouMean(written, formulas.keys())}`);
    const known = this.compiled.get(name);
    if (known) return known;
    if (this.compiled.has(name)) throw fail(`The formula '${name}' depends on itself.`);
    if (this.formulaDepth >= limits.maxExpressionDepth) {
      throw fail(`Formulas are nested more than ${limits.maxExpressionDepth} deep (HIVE_MAX_EXPRESSION_DEPTH).`);
    }
    const { checksNames } = this;
    this.checksNames = false;
    this.formulaDepth++;
    this.compiled.set(name, undefined);
    try {
      const evaluate = oncePerRow(compile(this.parse(formulas.get(name) ?? "", `the formula '${name}'`), this));
      this.compiled.set(name, evaluate);
      return evaluate;
    } catch (error) {
      this.compiled.delete(name);
      throw error;
    } finally {
      this.checksNames = checksNames;
      this.formulaDepth--;
    }
  }

  requireProperty(name: string, fail: Fail): void {
    const key = foldName(name);
    const { names, files } = this.around;
    if (!this.checksNames || key === "today" || key === "now") return;
    if (names.includes(key) || files.propertyNames.has(key) || FILE_FIELDS.has(key)) return;
    const shown = name.slice(0, 80);
    const hint = didYouMean(name, [...names, ...files.propertyNames.values()]);
    throw fail(`No note has a property '${shown}'.${hint} For text, write "${shown}".`);
  }

  property(name: string, bare: boolean, fail: Fail): Evaluate | undefined {
    if (!this.checksNames) return undefined;
    const key = foldName(name);
    const { names, files } = this.around;
    const isOwn = bare && names.includes(key);
    const isProperty = files.propertyNames.has(key);
    // Whoever asks for `tags` means those in the body too.
    const ofFile = bare && !isOwn && (key === "tags" || !isProperty) ? FILE_FIELDS.get(key) : undefined;
    if (isOwn || isProperty || ofFile) {
      this.used.add(bare || !names.includes(key) ? propertyTerm(name) : `note.${name}`);
      return ofFile && (({ file }) => file && ofFile(file, files));
    }
    if (bare && (key === "today" || key === "now")) throw fail(`Write ${key}().`);
    const near = nearest(name, [...names, ...files.propertyNames.values()]).map(propertyTerm);
    const problem = `No note has a property '${name.slice(0, 80)}'.`;
    if (bare && near.length > 0) throw fail(`${problem} Did you mean ${near.join(", ")}? If not, write note.${name}.`);
    const hint =
      near.length > 0 ? `Did you mean ${near.join(", ")}?` : "Text needs quotes; from=properties lists the names.";
    this.remark(`${problem} ${hint}`);
    return () => null;
  }
}

function count(troubles: Map<string, Trouble>, label: string, { message }: ValueError, { file, line }: Row): void {
  const trouble = troubles.get(label) ?? { message, place: `${file?.path ?? ""}${line ? `:${line}` : ""}`, rows: 0 };
  trouble.rows++;
  troubles.set(label, trouble);
}

function oncePerRow(evaluate: Evaluate): Evaluate {
  let last: { row: Row; value: Value } | undefined;
  return (row) => {
    if (last?.row !== row) last = { row, value: evaluate(row) };
    return last.value;
  };
}
