/** Finds the files that an import reads: those that were named, and in a named folder those of a known kind. */
import { existsSync, readdirSync, statSync } from "node:fs";
import { basename, dirname, extname, join, resolve } from "node:path";
import { HiveError } from "../../common/errors.ts";
import { HOSTS_BY_NAME, type Machine, pathOn } from "../hosts/catalog.ts";

export interface Source {
  file: string;
  /** `lines` is a transcript, `items` an export or an older transcript, and `memory` a file of a host's own memory. */
  kind: "lines" | "items" | "zip" | "context" | "memory";
  bytes: number;
}

const KINDS = new Map<string, Source["kind"]>([
  [".jsonl", "lines"],
  [".json", "items"],
  [".zip", "zip"],
  [".md", "context"],
]);

/** A large export has several. */
export const EXPORT_FILE = /^conversations(-\d+)?\.json$/i;
const TRANSCRIPT_FILE = /\.jsonl$|^session-.*\.json$/i;
const CONTEXT_FILE = /^(CLAUDE|AGENTS|GEMINI)\.md$/i;
const PASSED_OVER = /^(node_modules|\.git|subagents)$/;

const isMemory = (file: string) => basename(dirname(file)) === "memory" && /\.md$/i.test(file);

function sourceAt(file: string): Source {
  const kind = isMemory(file) ? "memory" : KINDS.get(extname(file).toLowerCase());
  const stats = statSync(file);
  if (kind && stats.isFile()) return { file, kind, bytes: stats.size };
  const cure = "Name a transcript (.jsonl), an export (.zip or .json), a Markdown file, a folder or a host.";
  throw new HiveError("INVALID_REQUEST", `Hive cannot import ${file}. ${cure}`);
}

/** It follows no link, so it stays within the folder. Deeper context files are often those of other people's code. */
function filesIn(folder: string, isNamed: boolean): string[] {
  return readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
    const { name } = entry;
    const path = join(folder, name);
    if (entry.isDirectory()) return PASSED_OVER.test(name) ? [] : filesIn(path, false);
    const isContext =
      (isNamed && CONTEXT_FILE.test(name)) || (isMemory(path) && (isNamed || existsSync(join(folder, "MEMORY.md"))));
    return entry.isFile() && (isContext || TRANSCRIPT_FILE.test(name) || EXPORT_FILE.test(name)) ? [path] : [];
  });
}

/** A host's name stands for the folder of its transcripts. */
export function sourcesNamed(names: readonly string[], machine: Machine): Source[] {
  const files = names.flatMap((name) => {
    const host = HOSTS_BY_NAME.get(name.toLowerCase());
    const transcripts = host?.hooks?.transcripts;
    const path = transcripts ? pathOn(machine, transcripts(machine)) : resolve(name);
    if (!existsSync(path)) {
      let problem = `${path} does not exist`;
      if (host && transcripts) problem = `${host.title} has no transcripts on this machine: ${problem}`;
      else if (host) problem = `Hive cannot read the transcripts of ${host.title}`;
      throw new HiveError("NOT_FOUND", `${problem}. \`hive import --help\` says what can be named.`);
    }
    return statSync(path).isDirectory() ? filesIn(path, true).sort() : [path];
  });
  return [...new Set(files)].map(sourceAt);
}
