/** A select with all its expressions compiled, and how the caller's parameters make one. */
import { HiveError } from "../../../common/errors.ts";
import type { SelectRequest, Table } from "../../../common/protocol/select.ts";
import { foldName } from "../../text/characters.ts";
import { type Evaluation, propertyTerm } from "./evaluation.ts";
import type { Evaluate, Row } from "./language/compile.ts";
import { FUNCTIONS } from "./language/functions.ts";
import { OTHER_NAMES } from "./language/other-names.ts";
import { type Expression, splitAtCommas } from "./language/parse.ts";
import { isTruthy, type Value } from "./language/values.ts";
import type { Source } from "./sources.ts";

export interface Column {
  id: string;
  label: string;
  value: Evaluate;
}

export interface Order {
  value: Evaluate;
  descending: boolean;
}

/** Makes one value of those that a column has in many rows. */
export type Summarize = (values: Value[]) => Value;

export interface Plan {
  keep?: ((row: Row) => boolean) | undefined;
  columns: Column[];
  sort: Order[];
  group?: (Column & Order) | undefined;
  /** With these the answer has a row for each group, whose own names are the ids of the columns. */
  totals?: (Column & { summarize: Summarize })[];
  summaries: (Column & { summarize: Summarize })[];
  /** A view's own limit. The rows past it do not exist. */
  most?: number | undefined;
  image?: Evaluate | undefined;
  view?: Table["view"];
}

const MAX_TERMS = 100;
const AGGREGATES = ["sum", "mean", "median", "stddev", "min", "max"];
const COUNT = /^count(?:\(\*?\))?$/i;

function terms(written: string, parameter: string): string[] {
  const all = splitAtCommas(written);
  if (all.length <= MAX_TERMS) return all;
  throw new HiveError("TOO_LARGE", `${parameter} has ${all.length} items; the limit is ${MAX_TERMS}. Ask for fewer.`);
}

function withDirection(term: string): { source: string; descending: boolean } {
  const [ending = "", word = ""] = /[\s:](asc|desc)(?:ending)?$/i.exec(term) ?? [];
  const source = term.slice(0, term.length - ending.length).trim();
  if (!ending && source.startsWith("-")) return { source: source.slice(1), descending: true };
  return { source, descending: word.toLowerCase() === "desc" };
}

function withLabel(term: string): { source: string; label: string } {
  const [ending = "", , label = term] = /\sas\s("?)([^"()[\]]{1,100})\1$/i.exec(term) ?? [];
  return { source: term.slice(0, term.length - ending.length).trim(), label };
}

/** Compiles the caller's parameters. With a base, `where` adds to its filters, and the others replace its view's. */
export class Planner {
  private readonly evaluation: Evaluation;
  private readonly source: Source;

  constructor(evaluation: Evaluation, source: Source) {
    this.evaluation = evaluation;
    this.source = source;
  }

  plan(request: SelectRequest, base: Plan | undefined): Plan {
    const keep = this.condition(request.where?.trim() ?? "", base?.keep);
    const asked = terms(request.columns?.join(",") ?? "", "columns").map(withLabel);
    const grouping = request.groupBy?.trim() ? withDirection(request.groupBy.trim()) : undefined;
    const group = grouping && { ...this.column(grouping.source, grouping.source, "group_by"), ...grouping };
    const rest = asked.filter(({ source }) => source !== group?.id);
    const totals = rest.flatMap(({ source, label }) => this.total(source, label) ?? []);
    if (totals.length === rest.length && (group || totals.length > 0)) {
      const all = totals.some(({ id }) => COUNT.test(id)) ? totals : [this.count("count", "count"), ...totals];
      const columns = [...(group ? [group] : []), ...all].map(
        ({ id, label }): Column => ({ id, label, value: ({ own }) => own?.get(id) ?? null }),
      );
      const sort = this.orders(request.sort || "count desc", columns, true);
      return { keep, group, totals: all, columns, sort, summaries: [], view: base?.view };
    }
    const chosen = asked.map(({ source, label }) => this.column(source, label, "columns"));
    const sort = request.sort?.trim() ? this.orders(request.sort, chosen, false) : undefined;
    if (base)
      return {
        ...base,
        keep,
        columns: chosen.length > 0 ? chosen : base.columns,
        sort: sort ?? base.sort,
        group: group ?? base.group,
      };
    const columns = chosen.length > 0 ? chosen : this.usualColumns();
    return { keep, columns, sort: sort ?? this.orders(this.source.sort, [], false), group, summaries: [] };
  }

  condition(where: string, also: Plan["keep"]): Plan["keep"] {
    if (where === "") return also;
    const test = this.evaluation.prepare(this.evaluation.parse(where, "where"), "caller");
    return (row) => (!also || also(row)) && isTruthy(test(row));
  }

  /** The source's own, and the properties that the rows were picked or sorted by. */
  private usualColumns(): Column[] {
    const { noun, columns } = this.source;
    const used = noun === "tag" || noun === "property" ? [] : this.evaluation.used;
    const names = new Map([...columns, ...used].map((name) => [foldName(name), name]));
    for (const shownAnyway of noun === "task" ? ["done", "path", "line"] : ["path"]) names.delete(shownAnyway);
    return Array.from(names.values(), (name) =>
      this.column(name, /^note\["(.*)"\]$/.exec(name)?.[1] ?? name, "columns"),
    );
  }

  /** On its own, a property's name needs no brackets, whatever it holds. */
  private expression(source: string, parameter: string): Expression {
    const isName = this.evaluation.files.propertyNames.has(foldName(source));
    return this.evaluation.parse(isName ? propertyTerm(source) : source, parameter);
  }

  private column(source: string, label: string, parameter: string): Column {
    return { id: source, label, value: this.evaluation.prepare(this.expression(source, parameter), "caller") };
  }

  private count(id: string, label: string): Column & { summarize: Summarize } {
    return { id, label, value: () => 1, summarize: (values) => values.length };
  }

  /** Undefined unless the column is `count`, or a call such as `mean(rating)`. */
  private total(source: string, label: string): (Column & { summarize: Summarize }) | undefined {
    const isOwnCount = this.source.names.includes("count") || this.evaluation.files.propertyNames.has("count");
    if (COUNT.test(source) && !(isOwnCount && !source.includes("("))) return this.count(source, label);
    const expression = this.expression(source, "columns");
    const { root } = expression;
    if (root.type !== "call" || root.args.length !== 1 || !root.args[0]) return undefined;
    const name = OTHER_NAMES.get(root.name) ?? root.name;
    const aggregate = AGGREGATES.includes(name) && source.startsWith(`${root.name}(`) ? FUNCTIONS.get(name) : undefined;
    if (!aggregate) return undefined;
    const value = this.evaluation.prepare({ ...expression, root: root.args[0] }, "caller");
    return { id: source, label, value, summarize: (values) => aggregate.run(values, [], this.evaluation) };
  }

  private orders(written: string, columns: Column[], onlyColumns: boolean): Order[] {
    return terms(written, "sort").map((term) => {
      const { source, descending } = withDirection(term);
      const named = columns.find(
        ({ id, label }) => id === source || label === source || (COUNT.test(id) && COUNT.test(source)),
      );
      if (named || !onlyColumns) return { value: (named ?? this.column(source, source, "sort")).value, descending };
      const labels = columns.map(({ label }) => label).join(", ");
      throw new HiveError(
        "INVALID_REQUEST",
        `Groups cannot be sorted by ${source.slice(0, 80)}. Sort by one of: ${labels}.`,
      );
    });
  }
}
