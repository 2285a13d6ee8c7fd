import { Composer, CST, type Document, isMap, isNode, isScalar, Lexer, Parser, visit } from "yaml";
import { errorMessage } from "../../../common/errors.ts";
import { locateFrontmatter } from "../../../common/markdown/frontmatter.ts";
import { lineAt, splitLines } from "../lines.ts";
import { parseFlatYaml, salvageFlatYaml } from "./flat-yaml.ts";

export { locateFrontmatter };

export interface Frontmatter {
  /** Dates stay strings. With a `problem`, only the keys that could be salvaged. */
  data: Record<string, unknown>;
  /** The offset just after the closing `---` line. */
  bodyStart: number;
  /** Counted from 1. */
  bodyLine: number;
  /** `line` counts from the top of the note. */
  problem?: { line: number; message: string };
}

interface Fault {
  offset: number;
  message: string;
}

const MAX_ALIASES = 100;
const MAX_DEPTH = 100;
const OVERSIZE_SALVAGE_CHARACTERS = 16_384;

/** True for a Templater template that starts with a command and spells a header in a way that only Templater reads. */
export function mayWriteOwnHeader(text: string): boolean {
  return /^\s*<%/.test(text) && text.includes("---");
}

/** Never throws: a header that cannot be read has a `problem`. */
export function readFrontmatter(text: string, maxBytes: number): Frontmatter | undefined {
  const found = locateFrontmatter(text);
  if (!found) return undefined;
  const { opening, closing } = found;
  const body = { bodyStart: closing.next, bodyLine: closing.line + 1 };
  const source = text.slice(opening.next, closing.start);

  if (Buffer.byteLength(source) > maxBytes) {
    const wholeLines = splitLines(source.slice(0, OVERSIZE_SALVAGE_CHARACTERS + 1));
    if (source.length > OVERSIZE_SALVAGE_CHARACTERS) wholeLines.pop();
    const message = `The frontmatter is larger than ${maxBytes} bytes (HIVE_MAX_FRONTMATTER_BYTES)`;
    return { data: salvageFlatYaml(wholeLines), ...body, problem: { line: opening.line, message } };
  }

  const lines = splitLines(source);
  const flat = parseFlatYaml(lines);
  if (flat) return { data: flat, ...body };

  const yaml = `${lines.join("\n")}\n`;
  const parsed = parseYaml(yaml);
  if ("data" in parsed) return { data: parsed.data, ...body };
  const line = opening.line + Math.min(lineAt(yaml, parsed.offset), lines.length);
  return { data: salvageFlatYaml(lines), ...body, problem: { line, message: parsed.message } };
}

export function parseYaml(source: string): { data: Record<string, unknown> } | Fault {
  try {
    const tokens = tokenize(source);
    if (!Array.isArray(tokens)) return tokens;
    // The package's own check for repeated keys takes quadratic time.
    const composer = new Composer({ schema: "core", resolveKnownTags: false, uniqueKeys: false, logLevel: "error" });
    const [document, second] = composer.compose(tokens, true, source.length);
    const error = document?.errors[0];
    if (error) return { offset: error.pos[0], message: error.message };
    if (second) return { offset: second.range[0], message: "The frontmatter holds more than one YAML document" };
    if (!document?.contents) return { data: {} };
    if (!isMap(document.contents)) return { offset: 0, message: "The frontmatter is not a set of `key: value` lines" };
    return findFault(document) ?? { data: document.toJS({ maxAliasCount: MAX_ALIASES }) };
  } catch (error) {
    return { offset: 0, message: errorMessage(error) };
  }
}

/** Depth is checked before anything recurses: V8 ends the whole process when it compiles a regex on a full stack. */
function tokenize(source: string): CST.Token[] | Fault {
  const parser = new Parser();
  const tokens: CST.Token[] = [];
  for (const lexeme of new Lexer().lex(source)) {
    tokens.push(...parser.next(lexeme));
    if (parser.stack.length > MAX_DEPTH && parser.stack.filter(CST.isCollection).length > MAX_DEPTH) {
      return { offset: parser.offset, message: `The frontmatter is nested more than ${MAX_DEPTH} levels deep` };
    }
  }
  return [...tokens, ...parser.end()];
}

/** Repeated keys, and aliases that would make the data circular or slow to build. */
function findFault(document: Document): Fault | undefined {
  let fault: Fault | undefined;
  let aliases = 0;
  const stopAt = (node: { range?: number[] | null }, message: string) => {
    fault = { offset: node.range?.[0] ?? 0, message };
    return visit.BREAK;
  };
  visit(document, {
    Map(_, map) {
      const seen = new Set<unknown>();
      for (const { key } of map.items) {
        if (!isScalar(key)) continue;
        if (seen.has(key.value)) return stopAt(key, `The key "${String(key.value).slice(0, 80)}" appears twice`);
        seen.add(key.value);
      }
      return undefined;
    },
    Alias(_, alias, ancestors) {
      if (++aliases > MAX_ALIASES) return stopAt(alias, `The frontmatter has more than ${MAX_ALIASES} YAML aliases`);
      const circular = ancestors.some((node) => isNode(node) && node.anchor === alias.source);
      return circular ? stopAt(alias, "A YAML alias refers to the value that holds it") : undefined;
    },
  });
  return fault;
}

/** The header of a new note, with the blank line that follows it. `created` is a date, YYYY-MM-DD. */
export function generateFrontmatter({ id, type, created }: { id: string; type: string; created: string }): string {
  const lines = [`id: ${word(id)}`, `type: ${word(type || "note")}`, "status: active"];
  return `---\n${lines.join("\n")}\ncreated: ${JSON.stringify(created)}\n---\n\n`;
}

/** Quoted where any version of YAML would read a number, a date, a boolean or null. */
function word(value: string): string {
  const safe = value.replace(/[^\p{L}\p{M}\p{N}_.-]/gu, "_");
  return /^[\p{L}_]/u.test(safe) && !/^(?:true|false|null|yes|no|on|off|y|n)$/i.test(safe) ? safe : `"${safe}"`;
}
