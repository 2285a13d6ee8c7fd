/** A select and its answer, as the daemon hands it to commands and to the editor's page. */
import { counted } from "../wording.ts";

export const SELECT_SOURCES = ["notes", "tasks", "tags", "properties", "files"] as const;
export type SelectSource = (typeof SELECT_SOURCES)[number];

export interface SelectRequest {
  from?: SelectSource | undefined;
  where?: string | undefined;
  columns?: readonly string[] | undefined;
  /** Expressions with commas between them, each of which may end in `desc`. */
  sort?: string | undefined;
  groupBy?: string | undefined;
  /** 0 is as many as one answer can hold. */
  limit?: number | undefined;
  offset?: number | undefined;
  /** The path or name of a `.base` file. */
  base?: string | undefined;
  /** In place of `base`, the YAML of a `base` code block. */
  baseText?: string | undefined;
  view?: string | undefined;
  /** The path or name of the note that `this` stands for. */
  self?: string | undefined;
}

export type Cell =
  | null
  | boolean
  | number
  | string
  | Cell[]
  /** In local time: YYYY-MM-DD, with THH:mm:ss if it has a time of day. */
  | { type: "date"; iso: string }
  | { type: "duration"; text: string; ms: number }
  /** `path` is null when the link finds no file that the caller may see. */
  | { type: "link"; target: string; display: string; path: string | null }
  /** The source is a user's text: whoever renders it has to sanitise it. */
  | { type: "image" | "icon" | "html"; source: string }
  | { type: "object"; fields: Record<string, Cell> };

export interface TableRow {
  /** The file that the row stands for, or that holds its task. */
  path?: string;
  line?: number;
  /** Present when the rows are grouped. The rows of one group follow each other. */
  group?: Cell;
  /** The cover of a card. */
  image?: Cell;
  cells: Cell[];
}

export interface Table {
  /** What the rows are, in the singular: "note", "task", "group". */
  noun: string;
  columns: { id: string; label: string }[];
  /** The label of what the rows are grouped by. */
  groupedBy?: string;
  rows: TableRow[];
  /** How many rows there are before `limit` and `offset`. */
  total: number;
  summaries: { column: string; name: string; value: Cell }[];
  /** For a base: the view that was run, and the names of all its views. */
  view?: { base: string; name: string; type: string; names: string[] };
  /** Sentences about what could not be worked out, each said once. */
  notices: string[];
  /** The vault was still being indexed. */
  partial: boolean;
}

export type PlainCell = null | boolean | number | string | PlainCell[] | { [key: string]: PlainCell };

/** As frontmatter would spell it: a date as its ISO text, and a link in double brackets. */
export function plainCell(cell: Cell): PlainCell {
  if (cell === null || typeof cell !== "object") return cell;
  if (Array.isArray(cell)) return cell.map(plainCell);
  switch (cell.type) {
    case "date":
      return cell.iso;
    case "duration":
      return cell.text;
    case "link":
      return `[[${cell.target}${cell.display && `|${cell.display}`}]]`;
    case "object":
      return Object.fromEntries(Object.entries(cell.fields).map(([key, value]) => [key, plainCell(value)]));
    default:
      return cell.source;
  }
}

export function cellText(cell: Cell): string {
  if (Array.isArray(cell)) return cell.map(cellText).join(", ");
  const plain = plainCell(cell);
  // Twelve digits hide the residue of binary fractions, as in 0.1 + 0.2.
  if (typeof plain === "number" && !Number.isInteger(plain)) return String(Number(plain.toPrecision(12)));
  return typeof plain === "object" && plain !== null ? JSON.stringify(plain) : String(plain ?? "");
}

/** "3 notes", "1 property". */
export function totalText({ total, noun }: Pick<Table, "total" | "noun">): string {
  return counted(total, noun, noun === "property" ? "properties" : undefined);
}

/** The table as text cells, its header first. A row starts with its file, so a column that only repeats that is left out. */
export function tableCells({ columns, rows, groupedBy }: Table): string[][] {
  const hasPaths = rows[0]?.path !== undefined;
  const isShown = (_: unknown, at: number) =>
    !(hasPaths && /^(?:file\.(?:name|path)|path)$/.test(columns[at]?.id ?? ""));
  const lead = (path: string, group: string) => [
    ...(hasPaths ? [path] : []),
    ...(groupedBy === undefined ? [] : [group]),
  ];
  return [
    [...lead("path", groupedBy ?? ""), ...columns.filter(isShown).map(({ label }) => label)],
    ...rows.map(({ path = "", line, group = null, cells }) => [
      ...lead(line === undefined ? path : `${path}:${line}`, cellText(group)),
      ...cells.filter(isShown).map(cellText),
    ]),
  ];
}

export function summaryLines({ summaries, columns }: Table): string[] {
  return summaries.map(({ column, name, value }) => {
    return `${name} of ${columns.find(({ id }) => id === column)?.label ?? column}: ${cellText(value)}`;
  });
}
