import * as z from "zod";
import { SELECT_SOURCES, summaryLines, type Table, tableCells, totalText } from "../../../common/protocol/select.ts";
import { optionalText, type Services } from "../parts.ts";
import { NOTICE_BYTES } from "../pipeline/reply-budget.ts";
import { defineTool, type Tool } from "../tool.ts";
import { PARTIAL, shorten } from "./search-reply.ts";

const MAX_CELL_LENGTH = 300;
/** No row takes fewer bytes, so a reply's budget bounds how many are worth working out. */
const MIN_ROW_BYTES = 8;

function tableLine(cells: string[]): string {
  return cells.map((cell) => shorten(cell, MAX_CELL_LENGTH).replaceAll("|", "\\|")).join(" | ");
}

/** As many whole rows as fit, and the way to the next. */
function formatTable(table: Table, offset: number, budget: number): string {
  const { view, total } = table;
  const others = view?.names.filter((name) => name !== view.name) ?? [];
  const title = view ? ` in ${view.base}${view.name && `, view ${view.name}`}` : "";
  const head = `${totalText(table)}${title}.${others.length > 0 ? ` Other views: ${shorten(others.join(", "), 500)}.` : ""}`;
  const foot = [
    ...summaryLines(table),
    ...table.notices.map((notice) => `[${notice}]`),
    ...(table.partial ? [PARTIAL] : []),
  ];
  const [header = "", ...lines] = tableCells(table).map(tableLine);
  let free = budget - NOTICE_BYTES - Buffer.byteLength([head, header, ...foot].join("\n"));
  const kept = lines.filter((line, at) => {
    free -= Buffer.byteLength(line) + 1;
    return free >= 0 || at === 0;
  });
  const end = offset + kept.length;
  if (end < total) foot.unshift(`[Rows ${offset + 1}-${end}. Continue with offset=${end}.]`);
  if (kept.length === 0 && total > 0) foot.unshift(`[offset ${offset} is past the end.]`);
  return [head, ...(kept.length > 0 ? [header, ...kept] : []), ...foot].join("\n");
}

export function selectTool({ selects }: Pick<Services, "selects">): Tool {
  return defineTool({
    name: "vault_select",
    toolset: "vault",
    effect: "read",
    description:
      "List or count notes, tasks, tags or properties as a table, or run a .base file. " +
      "A task has text, done, status, due, scheduled, start, priority, tags.",
    input: {
      from: z.enum(SELECT_SOURCES).default("notes"),
      where: optionalText('Obsidian Bases: rating > 4 && file.hasTag("book"), or !done && due <= today() + "7d".'),
      columns: z.array(z.string()).default([]).describe("Properties or expressions; mean(x) and sum(x) total."),
      sort: optionalText("As in: rating desc, file.name."),
      group_by: optionalText("Counts each value."),
      limit: z.int().min(0).default(50),
      offset: z.int().min(0).default(0),
      base: optionalText("A .base file."),
      view: z.string().default(""),
      this: optionalText("The note that shows the base."),
    },
    aliases: {
      filter: "where",
      query: "where",
      fields: "columns",
      select: "columns",
      order_by: "sort",
      sort_by: "sort",
      group: "group_by",
    },
    async run({ group_by: groupBy, this: self, ...args }, { access, signal, budget, caller }) {
      // A command lays the table out itself, and is not held to a model's budget.
      const fitting = Math.ceil(budget / MIN_ROW_BYTES);
      const limit = caller.isCommand ? args.limit : Math.min(args.limit || fitting, fitting);
      const table = await selects.select({ ...args, groupBy, self, limit }, access, signal);
      const text = formatTable(table, args.offset, budget);
      return caller.isCommand ? { texts: [text], structured: { table } } : text;
    },
  });
}
