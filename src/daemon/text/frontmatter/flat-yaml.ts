/**
 * Reads the YAML that most headers are made of: plain keys whose values are one-line scalars or lists of them.
 * Whatever it answers equals the answer of the `yaml` package. Where there is any doubt it gives up.
 *
 * With the package alone, the first index takes about a third more processor time, and `salvageFlatYaml` would still
 * need this reader for broken headers. `npm run bench -- --only flat-yaml` repeats the comparison.
 */

const UNUSUAL_CHARACTER = /[^\x20-\x7e\u00a1-\u2027\u202a-\ufefe\uff00-\ufffd]/;
const ENTRY = /^([\p{L}_][\p{L}\p{N}_ .-]{0,200}):(?: |$)/u;
const ITEM = /^( *)-(?: |$)/;
const INDICATOR = /^[-?:,[\]{}#&*!|>'"%@`]/;
const NULL = /^(?:|~|null|Null|NULL)$/;
const BOOLEAN = /^(?:true|True|TRUE|false|False|FALSE)$/;
const INTEGER = /^\d{1,15}$/;
const OTHER_NUMBER = /^(?:\+?[\d.]+(?:[eE][-+]?\d+)?$|0[xo]|\+?\.(?:inf|nan))/i;

type Scalar = string | number | boolean | null;

/** Undefined unless every line is understood. */
export function parseFlatYaml(lines: readonly string[]): Record<string, unknown> | undefined {
  const data: Record<string, unknown> = {};
  let list: { key: string; items: Scalar[]; indent?: string } | undefined;
  for (const line of lines) {
    if (UNUSUAL_CHARACTER.test(line)) return undefined;
    if (line.startsWith("#") || trimSpaces(line) === "") continue;

    const item = ITEM.exec(line);
    if (item) {
      const value = parseScalar(trimSpaces(line.slice(item[0].length)));
      if (!list || value === undefined) return undefined;
      list.indent ??= item[1];
      if (list.indent !== item[1]) return undefined;
      list.items.push(value);
      data[list.key] = list.items;
      continue;
    }

    const key = ENTRY.exec(line)?.[1];
    if (key === undefined || key in data || key.endsWith(" ") || NULL.test(key) || BOOLEAN.test(key)) return undefined;
    const source = trimSpaces(line.slice(key.length + 1));
    const value = source.startsWith("[") ? parseFlowList(source) : parseScalar(source);
    if (value === undefined) return undefined;
    data[key] = value;
    list = source === "" ? { key, items: [] } : undefined;
  }
  return data;
}

/** From a header that is not valid YAML: each key that makes sense on its own. The first of two equal keys wins. */
export function salvageFlatYaml(lines: readonly string[]): Record<string, unknown> {
  const entries: string[][] = [];
  for (const line of lines) {
    const spaced = line.replaceAll("\t", " ");
    if (ITEM.test(spaced)) entries.at(-1)?.push(spaced.trimStart());
    else if (/^[^\s#]/.test(spaced)) entries.push([spaced]);
  }
  const data: Record<string, unknown> = {};
  for (const entry of entries) {
    const [first = ""] = entry;
    const key = ENTRY.exec(first)?.[1];
    if (key === undefined || key in data) continue;
    data[key] = parseFlatYaml(entry)?.[key] ?? (first.slice(key.length + 1).trim() || null);
  }
  return data;
}

function parseFlowList(source: string): Scalar[] | undefined {
  const inner = source.slice(1, -1);
  if (!source.endsWith("]") || /[[\]{}]/.test(inner)) return undefined;
  if (trimSpaces(inner) === "") return [];
  const items: Scalar[] = [];
  for (const part of inner.split(",").map(trimSpaces)) {
    const value = parseScalar(part);
    if (part === "" || value === undefined) return undefined;
    items.push(value);
  }
  return items;
}

function parseScalar(source: string): Scalar | undefined {
  const quote = source[0];
  if (quote === '"' || quote === "'") {
    return source.indexOf(quote, 1) === source.length - 1 && !source.includes("\\") ? source.slice(1, -1) : undefined;
  }
  if (INDICATOR.test(source) || source.includes(": ") || source.includes(" #") || source.endsWith(":"))
    return undefined;
  if (NULL.test(source)) return null;
  if (BOOLEAN.test(source)) return source.toLowerCase() === "true";
  if (INTEGER.test(source)) return Number(source);
  return OTHER_NUMBER.test(source) ? undefined : source;
}

/** `trim()` would also take the wide spaces, which are text to YAML. */
function trimSpaces(source: string): string {
  let start = 0;
  let end = source.length;
  while (source[start] === " ") start++;
  while (end > start && source[end - 1] === " ") end--;
  return source.slice(start, end);
}
