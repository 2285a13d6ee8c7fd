import { readFileSync } from "node:fs";
import { basename } from "node:path";
import type { McpClient } from "./mcp-client.ts";
import { Random } from "./random.ts";
import { listNotes } from "./vaults.ts";

const WORD = /\p{L}[\p{L}\p{M}\p{N}]{1,19}/gu;
const QUESTIONS = [
  "How do I use % with the other tools?",
  "What did we decide about %?",
  "Where is % described, and why does it matter?",
  "Is there a way to change % in my notes?",
];

/** Runs of one to four words from the vault's own titles (2 in 5) and bodies (2 in 5), and questions (1 in 5). */
export function drawQueries(vault: string, count: number, seed: number): string[] {
  const random = new Random(seed);
  const notes = listNotes(vault);
  const queries: string[] = [];
  for (let attempt = 0; queries.length < count; attempt++) {
    if (attempt > count * 100 || notes.length === 0)
      throw new Error("The vault has too few words to draw queries from.");
    const path = random.pick(notes);
    const kind = queries.length % 5;
    const source = kind < 2 ? basename(path, ".md") : readFileSync(path, "utf8").replace(/^---\r?\n.*?\n---/s, "");
    // A vault of daily notes has no words in its titles.
    const words = source.match(WORD) ?? readFileSync(path, "utf8").match(WORD);
    if (!words) continue;
    const length = Math.min(words.length, random.between(1, 4));
    const start = random.between(0, words.length - length);
    const run = words.slice(start, start + length).join(" ");
    queries.push(kind === 4 ? random.pick(QUESTIONS).replace("%", run) : run);
  }
  return queries;
}

/** Asks for ten hits. `paths` are vault-relative, the best first. */
export async function searchTen(
  client: McpClient,
  query: string,
  project?: string,
): Promise<{ reply: string; paths: string[] }> {
  const reply = await client.call("vault_search", { query, project, limit: 10 });
  return { reply, paths: [...reply.matchAll(/^### (.+?) \(score: /gm)].map(([, path = ""]) => path) };
}
