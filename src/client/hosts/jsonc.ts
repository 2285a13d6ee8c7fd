/** Edits JSON with comments. jsonc-parser's own `modify` reformats the neighbours, and drops comments near a removal. */
import {
  createScanner,
  getNodeValue,
  type Node,
  type ParseError,
  parse,
  parseTree,
  printParseErrorCode,
} from "jsonc-parser/lib/esm/main.js";
import { type ConfigChange, type Format, isTable, lineEnding, splice } from "./format.ts";

const LENIENT = { allowTrailingComma: true, allowEmptyContent: true };

const endOf = (node: Node) => node.offset + node.length;

function commaAfter(text: string, node: Node): number | undefined {
  const scanner = createScanner(text, true);
  scanner.setPosition(endOf(node));
  scanner.scan();
  return text[scanner.getTokenOffset()] === "," ? scanner.getTokenOffset() : undefined;
}

function indentAt(text: string, offset: number): string {
  return /^[ \t]*/.exec(text.slice(text.lastIndexOf("\n", offset) + 1, offset))?.[0] ?? "";
}

function render(text: string, value: unknown, indent: string): string {
  return JSON.stringify(value, null, indentUnit(text)).replaceAll("\n", lineEnding(text) + indent);
}

function indentUnit(text: string): string {
  return /^[ \t]+(?=")/m.exec(text)?.[0] ?? "  ";
}

/** Adds a property to an object or, without a key, an item to an array. */
function insert(text: string, object: Node, key: string | undefined, value: unknown): string {
  const last = object.children?.at(-1);
  const close = endOf(object) - 1;
  const tail = text.slice(0, close).trimEnd().length;
  const multiline = text.slice(object.offset, close).includes("\n");
  const name = key === undefined ? "" : `${JSON.stringify(key)}: `;
  const outer = indentAt(text, object.offset);
  const indent = last ? indentAt(text, last.offset) : outer + indentUnit(text);
  const line = `${lineEnding(text)}${indent}${name}${render(text, value, indent)}`;
  if (!last) return splice(text, tail, tail, multiline ? line : line + lineEnding(text) + outer);
  const property = multiline ? line : ` ${name}${JSON.stringify(value)}`;
  if (commaAfter(text, last) !== undefined) return splice(text, tail, tail, `${property},`);
  return splice(splice(text, tail, tail, property), endOf(last), endOf(last), ",");
}

function remove(text: string, property: Node, previous: Node | undefined): string {
  const own = commaAfter(text, property);
  const rest = own === undefined ? text : splice(text, own, own + 1);
  // The line break before the property may be what ends a comment, so it goes only if another follows.
  const endsLine = /^[ \t]*\r?\n/.test(rest.slice(endOf(property)));
  const start = endsLine ? text.slice(0, property.offset).trimEnd().length : property.offset;
  const without = splice(rest, start, endOf(property));
  const before = own === undefined && previous ? commaAfter(text, previous) : undefined;
  return before === undefined ? without : splice(without, before, before + 1);
}

function edit(text: string, { path, value }: ConfigChange): string {
  const eol = lineEnding(text);
  let node = parseTree(text, [], LENIENT);
  if (!node) return edit(`${text}${/(^|\n)$/.test(text) ? "" : eol}{}${eol}`, { path, value });
  for (const [depth, key] of path.entries()) {
    const properties: Node[] = node.children ?? [];
    // Of two equal keys, the last one counts.
    const at = properties.findLastIndex((property) => property.children?.[0]?.value === key);
    const property = properties[at];
    const inner = property?.children?.[1];
    if (!property || !inner) {
      if (value === undefined) return text;
      const nested = path.slice(depth + 1).reduceRight<unknown>((held, name) => ({ [name]: held }), value);
      return insert(text, node, key, nested);
    }
    if (value === undefined && depth === path.length - 1) {
      return edit(remove(text, property, properties[at - 1]), { path });
    }
    node = inner;
  }
  if (node.type === "array" && Array.isArray(value) && value.every(isTable)) {
    // Objects that stay keep their comments and layout: the first that differs is removed, or the next is added.
    const items = node.children ?? [];
    const at = items.findIndex((item, index) => JSON.stringify(getNodeValue(item)) !== JSON.stringify(value[index]));
    const differing = items[at];
    if (differing) return edit(remove(text, differing, items[at - 1]), { path, value });
    return items.length < value.length
      ? edit(insert(text, node, undefined, value[items.length]), { path, value })
      : text;
  }
  return splice(text, node.offset, endOf(node), render(text, value, indentAt(text, node.offset)));
}

export const jsonc: Format = {
  edit,
  parse(text) {
    const errors: ParseError[] = [];
    const root: unknown = parse(text, errors, LENIENT);
    const [first] = errors;
    if (first) {
      const line = text.slice(0, first.offset).split("\n").length;
      const problem = printParseErrorCode(first.error).replace(/\B[A-Z]/g, " $&");
      throw new Error(`line ${line} is not valid JSON (${problem.toLowerCase()})`);
    }
    if (root === undefined) return {};
    if (!isTable(root)) throw new Error("it does not hold a JSON object");
    return root;
  },
};
