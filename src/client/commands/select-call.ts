/** What `hive select`, `hive tasks` and `hive today` share: fetching a table, and showing it. */
import { HiveError } from "../../common/errors.ts";
import { isFields } from "../../common/json.ts";
import {
  type PlainCell,
  plainCell,
  type SelectSource,
  summaryLines,
  type Table,
  tableCells,
  totalText,
} from "../../common/protocol/select.ts";
import { startOf } from "../../common/wording.ts";
import { withProgress } from "../terminal.ts";
import { callTool, printable } from "./call-tool.ts";
import type { CommandContext } from "./command.ts";

/** Those of vault_select, except that without a limit there is none. */
export type SelectArguments = {
  [Name in "where" | "columns" | "sort" | "group_by" | "base" | "view" | "this"]?: string | undefined;
} & { from?: SelectSource | undefined; limit?: number | undefined; offset?: number | undefined };

const MAX_CELL_LENGTH = 80;

function isTable(value: unknown): value is Table {
  return isFields(value) && Array.isArray(value.rows) && Array.isArray(value.columns);
}

/** Asks for one page after another. */
export function fetchTable(
  context: CommandContext,
  { columns, limit = 0, offset = 0, ...args }: SelectArguments,
): Promise<Table> {
  return withProgress("Selecting", async () => {
    const rows: Table["rows"] = [];
    for (;;) {
      const page = {
        ...args,
        columns: columns && [columns],
        limit: limit && limit - rows.length,
        offset: offset + rows.length,
      };
      const { structured, texts } = await callTool(context, "vault_select", page, { afterIndexing: true });
      const { table } = structured;
      if (!isTable(table)) throw new HiveError("INVALID_REQUEST", printable(texts.join("\n")));
      rows.push(...table.rows);
      if (table.rows.length === 0 || rows.length === limit || offset + rows.length >= table.total)
        return { ...table, rows };
    }
  });
}

/** Each row as an object, under the labels of the columns. */
export function plainRows({ columns, rows }: Table): Record<string, PlainCell | undefined>[] {
  return rows.map(({ path, line, group, cells }) => ({
    ...Object.fromEntries(columns.map(({ label }, at) => [label, plainCell(cells[at] ?? null)])),
    ...(path !== undefined && { path }),
    ...(line !== undefined && { line }),
    ...(group !== undefined && { group: plainCell(group) }),
  }));
}

/** The first column, which says where a row is from, is never shortened. */
export function tableText(table: Table): string {
  const oneLine = (cell: string, at: number) => {
    const text = printable(cell.replace(/\s+/g, " "));
    return at > 0 && text.length > MAX_CELL_LENGTH ? `${startOf(text, MAX_CELL_LENGTH - 1)}…` : text;
  };
  const cells = table.rows.length > 0 ? tableCells(table).map((row) => row.map(oneLine)) : [];
  const widths = cells[0]?.map((_, at) => cells.reduce((width, row) => Math.max(width, row[at]?.length ?? 0), 0)) ?? [];
  const lines = cells.map((row) =>
    row
      .map((cell, at) => cell.padEnd(widths[at] ?? 0))
      .join("  ")
      .trimEnd(),
  );
  const total = `${table.rows.length < table.total ? `${table.rows.length} of ` : ""}${totalText(table)}`;
  return [...lines, ...summaryLines(table).map(printable), total].join("\n");
}

export function printTable(context: CommandContext, table: Table, json = false): void {
  const { total, columns, notices } = table;
  const summaries = table.summaries.map((summary) => ({ ...summary, value: plainCell(summary.value) }));
  const plain = { total, columns: columns.map(({ label }) => label), rows: plainRows(table), summaries, notices };
  context.print(json ? JSON.stringify(plain, null, 2) : tableText(table));
  for (const notice of json ? [] : notices) process.stderr.write(`hive: ${printable(notice)}\n`);
}
