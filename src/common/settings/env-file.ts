/** hive.env: one NAME=value a line, read and changed without a shell. */
import { mkdirSync, readFileSync } from "node:fs";
import { dirname } from "node:path";
import { errorMessage, HiveError, isAbsent } from "../errors.ts";
import { writePrivateFile } from "../security/private-files.ts";

const ASSIGNMENT = /^\s*(?:export\s+)?([A-Za-z_]\w*)\s*=\s*(.*)$/s;

function readLines(file: string): string[] {
  try {
    const bytes = readFileSync(file);
    const encoding = { fffe: "utf-16le", feff: "utf-16be" }[bytes.toString("hex", 0, 2)] ?? "utf-8";
    return new TextDecoder(encoding, { fatal: true }).decode(bytes).split(/\r\n|\r|\n/);
  } catch (error) {
    if (isAbsent(error)) return [];
    throw new HiveError("BAD_SETTING", `Cannot read ${file} as UTF-8 text: ${errorMessage(error)}`);
  }
}

/** Double quotes around nothing but plain characters and the escapes that `quote` writes. */
const ESCAPED = /^"(?:[^"\\]|\\["\\$`])*"\s*(?:#.*)?$/s;
const WINDOWS_PATH = /^"((?:[A-Za-z]:|\\)\\[^"]*)"\s*(?:#.*)?$/s;

/** Double quotes know \\, \", \$, \` and nothing else. A Windows path with other backslashes stays as typed. */
function unquote(value: string): string | undefined {
  const typedPath = ESCAPED.test(value) ? undefined : WINDOWS_PATH.exec(value)?.[1];
  if (typedPath !== undefined) return typedPath;
  if (value.startsWith("'")) return /^'([^']*)'\s*(?:#.*)?$/s.exec(value)?.[1];
  if (value.startsWith('"')) return /^"((?:[^"\\]|\\.)*)"\s*(?:#.*)?$/s.exec(value)?.[1]?.replace(/\\(["\\$`])/g, "$1");
  return value.replace(/(^|\s)#.*$/s, "").trim();
}

function quote(name: string, value: string): string {
  if (/[\r\n\0]/.test(value)) throw new HiveError("BAD_SETTING", `${name} cannot hold a line break.`);
  if (/\p{Surrogate}/u.test(value)) throw new HiveError("BAD_SETTING", `${name} cannot hold half of a character.`);
  return /^[\w./:,@+-]*$/.test(value) ? value : `"${value.replace(/["\\$`]/g, "\\$&")}"`;
}

/** The variables that the file sets, by upper-case name. A missing file sets none. */
export function readEnvFile(file: string): Record<string, string> {
  const variables: Record<string, string> = {};
  readLines(file).forEach((line, index) => {
    if (/^\s*([#;]|$)/.test(line)) return;
    const [, name, written] = ASSIGNMENT.exec(line) ?? [];
    const value = written === undefined ? undefined : unquote(written);
    if (name === undefined || value === undefined) {
      throw new HiveError("BAD_SETTING", `${file}, line ${index + 1}: expected NAME=value, with any quote closed.`);
    }
    variables[name.toUpperCase()] = value;
  });
  return variables;
}

/** Sets these variables, and keeps every other line. The file ends up owner-only. */
export function updateEnvFile(file: string, variables: Readonly<Record<string, string>>): void {
  const lines = readLines(file);
  while (lines.at(-1) === "") lines.pop();
  for (const [name, value] of Object.entries(variables)) {
    const at = lines.findLastIndex((line) => ASSIGNMENT.exec(line)?.[1]?.toUpperCase() === name);
    lines[at === -1 ? lines.length : at] = `${name}=${quote(name, value)}`;
  }
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  writePrivateFile(file, `${lines.join("\n")}\n`);
}
