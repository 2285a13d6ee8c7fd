/** Reads a file of standing context, and works out which folder it speaks of. */
import { isUtf8 } from "node:buffer";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import { scanLines } from "../../common/markdown/scanner.ts";
import { conversationsIn, geminiProject, type Reading } from "./conversations.ts";
import type { Source } from "./sources.ts";

export interface ContextFile {
  /** Tells it from the project's other files, and is the same on every machine. */
  name: string;
  text: string;
  /** Empty for a memory whose host does not say what it belongs to. */
  cwd: string;
  /** A host wrote it from conversations in `cwd`, and tells it only there. */
  memory: boolean;
}

/** Claude Code's name for a project's folder cannot be turned back into a path, but its transcripts hold one. */
async function claudeProject(folder: string, reading: Reading): Promise<string> {
  const quiet = { onBytes() {}, onEmpty() {}, skip() {} };
  for (const name of readdirSync(folder).filter((file) => file.endsWith(".jsonl"))) {
    const transcript: Source = { file: join(folder, name), kind: "lines", bytes: 0 };
    for await (const { cwd } of conversationsIn(transcript, { ...reading, ...quiet })) return cwd;
  }
  return "";
}

/** The path from the top of the folder's repository. Outside one, it starts with the folder's own name. */
function nameIn(folder: string, name: string): string {
  let top = folder;
  while (!existsSync(join(top, ".git")) && top !== dirname(top)) top = dirname(top);
  return relative(top === dirname(top) ? dirname(folder) : top, join(folder, name)).replaceAll("\\", "/");
}

export async function readContext({ file, kind }: Source, reading: Reading): Promise<ContextFile> {
  const bytes = readFileSync(file);
  if (!isUtf8(bytes)) throw new Error("it is not UTF-8, so save it as that");
  const whole = new TextDecoder().decode(bytes);
  const lines = [...scanLines(whole)].filter((line) => line.kind !== "frontmatter");
  const text = lines
    .map((line) => line.text)
    .join("\n")
    .trim();
  const folder = dirname(file);
  if (kind !== "memory") return { name: nameIn(folder, basename(file)), text, cwd: folder, memory: false };
  const gemini = geminiProject(file);
  const cwd = gemini || (await claudeProject(dirname(folder), reading));
  const name = nameIn(cwd || dirname(folder), `${gemini ? "gemini/" : ""}memory/${basename(file)}`);
  return { name, text, cwd, memory: true };
}
