/** Carries out a plan: picks, groups, sorts and pages the rows. It works in slices, so other calls go on meanwhile. */
import type { Table, TableRow } from "../../../common/protocol/select.ts";
import { inSlices } from "../../async/slices.ts";
import type { Evaluation } from "./evaluation.ts";
import { compareKeys, identity, type SortKey, sortKey } from "./language/compare.ts";
import type { Evaluate, Row } from "./language/compile.ts";
import { cellOf, isEmpty, listOf, type Value } from "./language/values.ts";
import type { Order, Plan } from "./plan.ts";
import type { Source } from "./sources.ts";

const LEAST_SORTED_AT_ONCE = 200;
/** Past this many characters a page ends early. */
const MAX_PAGE_CHARACTERS = 8_000_000;

type Keyed = { row: Row; keys: SortKey[] };

/** The rows whose first key lets them be among the first `count`, with that key. Numbers and dates tell that quickly. */
async function contenders(rows: Row[], first: Order, count: number, signal: AbortSignal): Promise<Keyed[]> {
  const keys: SortKey[] = [];
  const numbers = new Float64Array(rows.length);
  const sign = first.descending ? -1 : 1;
  let found = 0;
  let hasText = false;
  const visit = (row: Row) => {
    const key = sortKey(first.value(row));
    keys.push(key);
    if (typeof key === "number") numbers[found++] = sign * key;
    else hasText ||= key !== null;
  };
  await inSlices(rows, visit, signal);
  const bound = hasText ? undefined : numbers.subarray(0, found).sort()[count - 1];
  const kept: Keyed[] = [];
  rows.forEach((row, at) => {
    const key = keys[at] ?? null;
    if (bound === undefined || (typeof key === "number" && sign * key <= bound)) kept.push({ row, keys: [key] });
  });
  return kept;
}

/** The first `count` rows in order. Equal rows keep theirs. It sorts a few at a time, never all. */
async function firstRows(rows: Row[], orders: Order[], count: number, signal: AbortSignal): Promise<Row[]> {
  const [first, ...others] = orders;
  if (!first) return rows.slice(0, count);
  const compare = (a: Keyed, b: Keyed) => {
    for (let at = 0; at < orders.length; at++) {
      const order = compareKeys(a.keys[at] ?? null, b.keys[at] ?? null, orders[at]?.descending);
      if (order !== 0) return order;
    }
    return 0;
  };
  let best: Keyed[] = [];
  let last: Keyed | undefined;
  let unsorted = 0;
  const visit = (keyed: Keyed) => {
    for (const { value } of others) keyed.keys.push(sortKey(value(keyed.row)));
    if (last && compare(keyed, last) >= 0) return;
    best.push(keyed);
    if (++unsorted < Math.max(LEAST_SORTED_AT_ONCE, best.length / 8)) return;
    best = best.sort(compare).slice(0, count);
    last = best[count - 1];
    unsorted = 0;
  };
  await inSlices(await contenders(rows, first, count, signal), visit, signal);
  return best
    .sort(compare)
    .slice(0, count)
    .map(({ row }) => row);
}

async function valuesOf(rows: Row[], value: Evaluate, signal: AbortSignal): Promise<Value[]> {
  const values: Value[] = [];
  await inSlices(rows, (row) => values.push(value(row)), signal);
  return values;
}

/** A row for each group. A row whose value is a list counts in the group of each item. */
async function groupRows(
  rows: Row[],
  { group, totals = [] }: Plan,
  { files }: Evaluation,
  signal: AbortSignal,
): Promise<Row[]> {
  const groups = new Map<string, { value: Value; columns: Value[][] }>();
  const groupOf = (key: string, value: Value) => {
    const found = groups.get(key) ?? { value, columns: totals.map(() => []) };
    groups.set(key, found);
    return found;
  };
  if (!group) groupOf("", null);
  const visit = (row: Row) => {
    const items = listOf(group?.value(row) ?? null).filter((item) => !isEmpty(item));
    const values = totals.map(({ value }) => value(row));
    for (const [key, item] of new Map(
      (items.length > 0 ? items : [null]).map((each) => [identity(each, files), each]),
    )) {
      for (const [at, column] of groupOf(key, item).columns.entries()) column.push(values[at] ?? null);
    }
  };
  await inSlices(rows, visit, signal);
  const result: Row[] = [];
  await inSlices(
    groups.values(),
    ({ value, columns }) => {
      const own = new Map(totals.map(({ id, summarize }, at) => [id, summarize(columns[at] ?? [])]));
      result.push({ file: null, own: group ? own.set(group.id, value) : own });
    },
    signal,
  );
  return result;
}

export async function tableOf(
  plan: Plan,
  source: Source,
  evaluation: Evaluation,
  { limit, offset }: { limit: number; offset: number },
  signal: AbortSignal,
): Promise<Omit<Table, "partial">> {
  const cell = (value: Value) => cellOf(value, evaluation.files);
  let rows = await source.rows(plan.keep);
  if (plan.totals) rows = await groupRows(rows, plan, evaluation, signal);
  if (plan.most !== undefined) rows = await firstRows(rows, plan.sort, plan.most, signal);
  const group = plan.totals ? undefined : plan.group;
  const page = (await firstRows(rows, group ? [group, ...plan.sort] : plan.sort, offset + limit, signal)).slice(offset);

  const shown: TableRow[] = [];
  let characters = 0;
  const show = (row: Row) => {
    if (characters > MAX_PAGE_CHARACTERS) return;
    const tableRow = {
      ...(row.file && { path: row.file.path }),
      ...(row.line !== undefined && { line: row.line }),
      ...(group && { group: cell(group.value(row)) }),
      ...(plan.image && { image: cell(plan.image(row)) }),
      cells: plan.columns.map(({ value }) => cell(value(row))),
    };
    characters += JSON.stringify(tableRow).length;
    shown.push(tableRow);
  };
  await inSlices(page, show, signal);

  const summaries: Table["summaries"] = [];
  for (const { id, label, value, summarize } of plan.summaries) {
    summaries.push({ column: id, name: label, value: cell(summarize(await valuesOf(rows, value, signal))) });
  }
  return {
    noun: plan.totals ? "group" : source.noun,
    columns: plan.columns.map(({ id, label }) => ({ id, label })),
    ...(group && { groupedBy: group.label }),
    rows: shown,
    total: rows.length,
    summaries,
    ...(plan.view && { view: plan.view }),
    notices: evaluation.notices(),
  };
}
