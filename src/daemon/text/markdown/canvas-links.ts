/** The links of an Obsidian canvas: the files that its cards show, and the links in its text cards. */
import { parseJson } from "../../../common/json.ts";
import { type Link, scanLinks } from "./links.ts";

/** A card's field, with the offsets of its value as written, quotes included. */
export interface CanvasField {
  /** A `file` is a path from the top of the vault, and a `text` is Markdown. */
  kind: "file" | "text";
  value: string;
  line: number;
  start: number;
  end: number;
}

export function isCanvas(path: string): boolean {
  return /\.canvas$/i.test(path);
}

/** Read from the source and not from parsed JSON, so that one value can be replaced and every other byte kept. */
export function* canvasFields(source: string): Generator<CanvasField, void> {
  // Quotes inside a JSON string are escaped, so this matches only real keys.
  const keys = /"(file|background|text)"\s*:\s*"|\n/g;
  const stops = /\\.|"/g;
  let line = 1;
  for (let key = keys.exec(source); key; key = keys.exec(source)) {
    if (key[0] === "\n") {
      line++;
      continue;
    }
    const start = keys.lastIndex - 1;
    stops.lastIndex = keys.lastIndex;
    let stop = stops.exec(source);
    while (stop && stop[0] !== '"') stop = stops.exec(source);
    if (!stop) return;
    const end = stop.index + 1;
    keys.lastIndex = end;
    const value = parseJson(source.slice(start, end));
    if (typeof value === "string" && value)
      yield { kind: key[1] === "text" ? "text" : "file", value, line, start, end };
  }
}

/** Each has the line and the offsets of its field. */
export function canvasLinks(source: string): Link[] {
  return [...canvasFields(source)].flatMap(({ kind, value, ...place }): Link[] =>
    kind === "file"
      ? [{ style: "markdown", embed: true, target: `/${value}`, anchor: "", ...place }]
      : scanLinks(value).map((link) => ({ ...link, ...place })),
  );
}
