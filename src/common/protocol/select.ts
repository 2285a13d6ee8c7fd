/** The answer to a select, as the daemon hands it to commands and to the editor's page. */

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
