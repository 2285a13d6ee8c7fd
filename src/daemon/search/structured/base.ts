/** Reads a `.base` file, or a `base` code block, and plans one of its views. Keys about layout are passed over. */
import { HiveError } from "../../../common/errors.ts";
import { type Fields, fieldsOf, isFields } from "../../../common/json.ts";
import { foldName } from "../../text/characters.ts";
import { parseYaml } from "../../text/frontmatter/read.ts";
import { lineAt, withLineEnding } from "../../text/lines.ts";
import { didYouMean } from "../../text/matching/did-you-mean.ts";
import type { Evaluation } from "./evaluation.ts";
import { identity } from "./language/compare.ts";
import type { Evaluate, Row } from "./language/compile.ts";
import { FUNCTIONS } from "./language/functions.ts";
import { OPERATIONS } from "./language/operations.ts";
import { isEmpty, isTruthy, type Value, ValueError } from "./language/values.ts";
import type { Column, Order, Plan, Summarize } from "./plan.ts";

const MAX_ITEMS = 500;
const SUMMARY_FUNCTIONS = new Map(
  Object.entries({
    average: "mean",
    min: "min",
    max: "max",
    sum: "sum",
    median: "median",
    stddev: "stddev",
    earliest: "min",
    latest: "max",
  }),
);
const SUMMARY_COUNTS = new Map<string, (value: Value) => boolean>([
  ["checked", (value) => value === true],
  ["unchecked", (value) => value === false],
  ["empty", isEmpty],
  ["filled", (value) => !isEmpty(value)],
]);

const textOr = (value: unknown, absent = "") =>
  value === undefined || value === null || typeof value === "object" ? absent : String(value);
const listed = (value: unknown): unknown[] => [value ?? []].flat();

/** `price`, `note.price` and the early `property.price` are one column. */
function columnId(written: string): string {
  return /^(?:file|formula)\./.test(written) ? written : `note.${written.replace(/^(?:note|property)\./, "")}`;
}

export class Base {
  readonly formulas: ReadonlyMap<string, string>;
  private readonly name: string;
  private readonly data: Fields;

  /** `name` is what errors call it. */
  constructor(name: string, text: string, maxBytes: number) {
    this.name = name;
    if (Buffer.byteLength(text) > maxBytes) {
      throw new HiveError(
        "TOO_LARGE",
        `${name} is larger than ${maxBytes} bytes (HIVE_MAX_FRONTMATTER_BYTES). Shorten it.`,
      );
    }
    const yaml = withLineEnding(text, "\n");
    const parsed = parseYaml(yaml);
    if (!("data" in parsed)) {
      throw this.fault(`line ${lineAt(yaml, parsed.offset)}: ${parsed.message.replace("The frontmatter", "It")}`);
    }
    this.data = parsed.data;
    this.formulas = new Map(
      Object.entries(fieldsOf(this.data.formulas)).map(([key, value]) => [key, textOr(value) || "null"]),
    );
  }

  /** Without a name, the first view. */
  plan(viewName: string, evaluation: Evaluation): Plan {
    const views = this.items(this.data.views).map(fieldsOf);
    const names = views.map(({ name }) => textOr(name));
    const at = names.includes(viewName) ? names.indexOf(viewName) : names.map(foldName).indexOf(foldName(viewName));
    if (viewName && at < 0) {
      const cure = `${didYouMean(viewName, names)} It has: ${names.join(", ") || "none"}.`;
      throw new HiveError("NOT_FOUND", `${this.name} has no view '${viewName.slice(0, 80)}'.${cure}`);
    }
    const view = views[viewName ? at : 0] ?? {};
    const column = (written: unknown) => this.column(textOr(written), evaluation);
    const order = (entry: unknown): (Column & Order)[] => {
      const {
        property,
        column: older,
        direction,
      } = isFields(entry) ? entry : { property: entry, column: "", direction: "" };
      return (property ?? older)
        ? [{ ...column(property ?? older), descending: /^desc/i.test(textOr(direction)) }]
        : [];
    };
    const shown = this.items(view.order);
    return {
      keep: this.filter({ and: [this.data.filters, view.filters] }, evaluation),
      columns: (shown.length > 0 ? shown : ["file.name"]).map(column),
      sort: this.items(view.sort).flatMap(order),
      group: order(view.groupBy ?? view.group_by)[0],
      summaries: Object.entries(fieldsOf(view.summaries))
        .slice(0, MAX_ITEMS)
        .map(([id, name]) => ({
          ...column(id),
          label: textOr(name),
          summarize: this.summary(textOr(name), evaluation),
        })),
      most: Number(view.limit) > 0 ? Math.ceil(Number(view.limit)) : undefined,
      image: view.image ? column(view.image).value : undefined,
      view: { base: this.name, name: textOr(view.name), type: textOr(view.type, "table"), names },
    };
  }

  private fault(problem: string): HiveError {
    return new HiveError("INVALID_REQUEST", `${this.name} cannot be read as a base: ${problem}. Correct the file.`);
  }

  private items(value: unknown): unknown[] {
    if (listed(value).length > MAX_ITEMS) throw this.fault(`a list has more than ${MAX_ITEMS} items`);
    return listed(value);
  }

  private filter(filter: unknown, evaluation: Evaluation): (row: Row) => boolean {
    if (Array.isArray(filter)) return this.filter({ and: filter }, evaluation);
    if (!isFields(filter)) {
      const source = textOr(filter).trim();
      if (source === "") return () => true;
      const test = evaluation.prepare(evaluation.parse(source, `a filter of ${this.name}`), "base");
      return (row) => isTruthy(test(row));
    }
    const groups = Object.entries(filter).map(([join, members]) => {
      const parts = this.items(members).map((member) => this.filter(member, evaluation));
      if (join === "and") return (row: Row) => parts.every((part) => part(row));
      if (join === "or") return (row: Row) => parts.length === 0 || parts.some((part) => part(row));
      if (join === "not") return (row: Row) => !parts.some((part) => part(row));
      throw this.fault(`a filter is an expression or one of and, or, not, but one is '${join.slice(0, 80)}'`);
    });
    return (row) => groups.every((group) => group(row));
  }

  private column(written: string, evaluation: Evaluation): Column {
    const id = columnId(written);
    const [owner, name] = [id.slice(0, id.indexOf(".")), id.slice(id.indexOf(".") + 1)];
    const [, described] =
      [this.data.properties, this.data.display]
        .flatMap((each) => Object.entries(fieldsOf(each)))
        .find(([key]) => columnId(key) === id) ?? [];
    const label = textOr(isFields(described) ? described.displayName : described) || (owner === "file" ? id : name);
    return { id, label, value: this.orBlank(`${owner}[${JSON.stringify(name)}]`, `the column ${label}`, evaluation) };
  }

  /** As in Obsidian, a column that cannot be worked out leaves the rest of the table standing. */
  private orBlank(
    source: string,
    label: string,
    evaluation: Evaluation,
    locals?: Map<string, { value: Value }>,
  ): Evaluate {
    try {
      return evaluation.prepare(evaluation.parse(source, label), "base", locals);
    } catch (error) {
      if (!(error instanceof HiveError)) throw error;
      evaluation.remark(error.message.split("\n", 1).join());
      return () => null;
    }
  }

  private summary(name: string, evaluation: Evaluation): Summarize {
    const own = textOr(fieldsOf(this.data.summaries)[name]);
    const key = foldName(name);
    const apply = (summary: string, values: Value[]) =>
      FUNCTIONS.get(SUMMARY_FUNCTIONS.get(summary) ?? "")?.run(values, [], evaluation) ?? null;
    const counts = SUMMARY_COUNTS.get(key);
    if (own) {
      const local: { value: Value } = { value: null };
      const evaluate = this.orBlank(own, `the summary ${name}`, evaluation, new Map([["values", local]]));
      return (values) => {
        local.value = values;
        return evaluate({ file: null });
      };
    }
    if (counts) return (values) => values.filter(counts).length;
    if (key === "unique") {
      return (values) =>
        new Set(values.filter((value) => !isEmpty(value)).map((value) => identity(value, evaluation.files))).size;
    }
    if (key !== "range") {
      if (!SUMMARY_FUNCTIONS.has(key)) evaluation.remark(`There is no summary '${name.slice(0, 80)}'.`);
      return (values) => apply(key, values);
    }
    return (values) => {
      evaluation.meter.reset();
      try {
        return OPERATIONS.get("-")?.(apply("max", values), apply("min", values), evaluation) ?? null;
      } catch (error) {
        // Text has no range.
        if (error instanceof ValueError) return null;
        throw error;
      }
    };
  }
}
