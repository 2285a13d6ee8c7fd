/** Draws a view of a base as a table, whatever its layout in Obsidian. Every value stays text. */
import { type Cell, cellText, type Table, type TableRow, totalText } from "../../../common/protocol/select.ts";
import { button, element } from "../ui/dom.ts";
import { isExternal, type Target, wikiTarget } from "./targets.ts";

/** What the reader can change. */
export interface BaseChoice {
  view: string;
  limit: number;
}

export const FIRST_ROWS = 50;
const MOST_ROWS = 5000;
const NAME_COLUMN = /^file\.(?:name|basename|path)$/;

function withTarget<Shown extends HTMLElement>(shown: Shown, target: Target["target"]): Shown {
  Object.assign(shown.dataset, { style: "wiki", target });
  return shown;
}

function fileLink(words: string, path: string | null, written = ""): HTMLElement {
  const link = element("a", { role: "link", tabIndex: 0, className: path === null ? "missing" : "" }, words);
  return withTarget(link, path === null ? written : `/${path}`);
}

function textOrAddress(text: string): Node | string {
  if (!isExternal(text) || /\s/.test(text)) return text;
  return element("a", { className: "external", href: text, target: "_blank", rel: "noopener noreferrer" }, text);
}

function content(cell: Cell): (Node | string)[] {
  if (Array.isArray(cell)) return cell.flatMap((item, at) => (at > 0 ? [", ", ...content(item)] : content(item)));
  if (typeof cell === "boolean") {
    return [element("input", { type: "checkbox", checked: cell, disabled: true, ariaLabel: String(cell) })];
  }
  if (typeof cell !== "object" || cell === null) return [textOrAddress(cellText(cell))];
  if (cell.type === "date") return [element("time", {}, cell.iso.replace("T", " "))];
  if (cell.type === "link") {
    return [fileLink(cell.display || cell.target.slice(cell.target.lastIndexOf("/") + 1), cell.path, cell.target)];
  }
  if (cell.type !== "image" || isExternal(cell.source) || !cell.source) return [textOrAddress(cellText(cell))];
  const { target } = wikiTarget(cell.source.replace(/^!?\[\[|\]\]$/g, ""));
  return [withTarget(element("img", { alt: target }), target)];
}

function row({ columns }: Table, { path, cells }: TableRow): HTMLElement {
  const shown = cells.map((cell, at) => {
    const names = path !== undefined && typeof cell === "string" && NAME_COLUMN.test(columns[at]?.id ?? "");
    const className = typeof cell === "number" ? "align-right" : "";
    return element("td", { className }, ...(names ? [fileLink(cell, path)] : content(cell)));
  });
  return element("tr", {}, ...shown);
}

function groups(table: Table): HTMLElement[] {
  const bodies: HTMLElement[] = [];
  let current: string | undefined;
  for (const each of table.rows) {
    const { group = null } = each;
    if (JSON.stringify(group) !== current) {
      current = JSON.stringify(group);
      const name = [`${table.groupedBy}: `, ...(cellText(group) === "" ? ["none"] : content(group))];
      const head = element("tr", {}, element("th", { scope: "rowgroup", colSpan: table.columns.length }, ...name));
      bodies.push(element("tbody", {}, ...(table.groupedBy === undefined ? [] : [head])));
    }
    bodies.at(-1)?.append(row(table, each));
  }
  return bodies;
}

function summaries({ columns, summaries }: Table): HTMLElement[] {
  if (summaries.length === 0) return [];
  const cells = columns.map(({ id }) => {
    const own = summaries.filter(({ column }) => column === id);
    return element("td", {}, ...own.flatMap(({ name, value }) => [`${name} `, ...content(value)]));
  });
  return [element("tfoot", {}, element("tr", {}, ...cells))];
}

function viewPicker({ view }: Table, choose: (choice: BaseChoice) => void): Node | string {
  if (!view || view.names.length < 2) return view?.name ?? "";
  const options = view.names.map((value) => element("option", { value, selected: value === view.name }, value));
  const picker = element("select", { ariaLabel: "View" }, ...options);
  picker.onchange = () => choose({ view: picker.value, limit: FIRST_ROWS });
  return picker;
}

export function baseTable(table: Table, asked: BaseChoice, choose: (choice: BaseChoice) => void): HTMLElement {
  const { columns, rows, total, notices, partial } = table;
  const cut = rows.length < total;
  const count = element("span", {}, `${cut ? `${rows.length} of ` : ""}${totalText(table)}`);
  const labels = columns.map(({ label }, at) => {
    const numeric = rows.some(({ cells }) => typeof cells[at] === "number");
    return element("th", { scope: "col", className: numeric ? "align-right" : "" }, label);
  });
  const head = element("thead", {}, element("tr", {}, ...labels));
  const more = button("Show more", () => choose({ ...asked, limit: Math.min(asked.limit * 5, MOST_ROWS) }));
  const remarks = [...notices, ...(partial ? ["The vault is still being indexed, so rows may be missing."] : [])];
  return element(
    "div",
    { className: "base" },
    element("header", {}, viewPicker(table, choose), count),
    element("table", { tabIndex: 0 }, head, ...groups(table), ...summaries(table)),
    ...(cut && asked.limit < MOST_ROWS ? [more] : []),
    ...remarks.map((remark) => element("p", { className: "hint" }, remark)),
  );
}
