/**
 * Which sections changed since an agent saw them. Line hashes are kept for each agent and section, so a change shows
 * whenever it was made: also in another program, or while the daemon was down. An agent's edit updates the hashes.
 */
import { setImmediate } from "node:timers/promises";
import type { Text } from "@codemirror/state";
import { finishInSlices } from "../../async/slices.ts";
import { countLineChanges } from "../../text/diff/lines.ts";
import { stretchesOfLines } from "../../text/lines.ts";
import type { Section } from "../../text/sections/section-map.ts";
import type { LiveDocument } from "../documents/live-document.ts";
import type { Agent } from "./agents.ts";
import type { AgentDatabase } from "./database.ts";

const LF = 10;
const FNV_BASIS = 0x811c9dc5;
const FNV_PRIME = 0x01000193;
const DIGITS = Buffer.from("0123456789abcdefghijklmnopqrstuvwxyz");
/** A 32-bit hash in base 36, and its line break. */
const MAX_HASH_BYTES = 8;
const STEP_CHARACTERS = 100_000;

/** A section is made for one text, and one call may ask for its hashes several times. */
const hashed = new WeakMap<Section, string>();

/** Final blank lines do not count. */
function linesOf(text: Text, section: Section): string {
  return `${text.sliceString(section.from, section.to).trimEnd()}\n`;
}

/** The digits go straight into a buffer, from its end: a string for each line would stall the daemon on a long section. */
function hashLines(content: string): string {
  const lines: number[] = [];
  let hash = FNV_BASIS;
  for (let index = 0; index < content.length; index++) {
    const code = content.charCodeAt(index);
    hash = Math.imul(hash ^ code, FNV_PRIME);
    if (code !== LF) continue;
    lines.push(hash >>> 0);
    hash = FNV_BASIS;
  }
  const digits = Buffer.allocUnsafe(lines.length * MAX_HASH_BYTES);
  let start = digits.length;
  for (let rest of lines.reverse()) {
    digits[--start] = LF;
    do {
      digits[--start] = DIGITS[rest % DIGITS.length] ?? 0;
      rest = Math.floor(rest / DIGITS.length);
    } while (rest > 0);
  }
  return digits.toString("latin1", start);
}

/** A hash for each line: enough to count changed lines, without a copy of the text. */
export function lineHashes(text: Text, section: Section): string {
  const hashes = hashed.get(section) ?? hashLines(linesOf(text, section));
  hashed.set(section, hashes);
  return hashes;
}

function* hashInSteps(text: Text, sections: readonly Section[]): Generator<void, void> {
  for (const section of sections.filter((each) => !hashed.has(each))) {
    let hashes = "";
    for (const stretch of stretchesOfLines(linesOf(text, section), STEP_CHARACTERS)) {
      hashes += hashLines(stretch);
      yield;
    }
    hashed.set(section, hashes);
  }
}

export class DirtySections {
  private readonly database: AgentDatabase;

  constructor(database: AgentDatabase) {
    this.database = database;
  }

  /** Hashes a document's lines ahead of their use, so that other calls get in between hashing and storing them. */
  async prepare({ text, sections }: LiveDocument): Promise<void> {
    await finishInSlices(hashInSteps(text, sections.all()));
    await setImmediate();
  }

  /** At an agent's first contact with a document, all of it is clean. */
  meet(agent: Agent, document: LiveDocument): void {
    const met = "SELECT 1 FROM baselines WHERE document = ? AND agent = ?";
    if (this.database.all(met, document.id, agent.key).length > 0) return;
    this.database.transaction(() => {
      this.database.run("INSERT INTO baselines VALUES (?, ?)", document.id, agent.key);
      this.mark(agent, document, document.sections.all(), { clean: true, known: true });
    });
  }

  /** `clean` marks the sections as unchanged. `known` says that the agent has this text, and so may overwrite it. */
  mark(agent: Agent, document: LiveDocument, sections: readonly Section[], as: { clean?: true; known?: true }): void {
    const upsert = `INSERT INTO prints VALUES (?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET
      clean = iif(excluded.clean = '', clean, excluded.clean), known = iif(excluded.known = '', known, excluded.known)`;
    this.meet(agent, document);
    this.database.transaction(() => {
      for (const section of sections) {
        const hashes = lineHashes(document.text, section);
        this.database.run(upsert, document.id, section.id, agent.key, as.clean ? hashes : "", as.known ? hashes : "");
      }
    });
  }

  knows(agent: Agent, document: LiveDocument, section: Section): boolean {
    return this.storedHashes(agent, document, section)?.known === lineHashes(document.text, section);
  }

  /** Zero for a clean section. */
  linesChanged(agent: Agent, document: LiveDocument, section: Section): number {
    const [before, now] = [
      this.storedHashes(agent, document, section)?.clean ?? "",
      lineHashes(document.text, section),
    ];
    if (before === now) return 0;
    const { insertions, deletions } = countLineChanges(before, now);
    return Math.max(insertions, deletions);
  }

  /** An agent's edit turned `before` into `after`. It dirties nothing, and what was dirty stays so. */
  carry(document: string, section: string, before: string | undefined, after: string): void {
    if (before === undefined) {
      const add = "INSERT OR REPLACE INTO prints SELECT document, ?, agent, ?, ? FROM baselines WHERE document = ?";
      this.database.run(add, section, after, after, document);
      return;
    }
    const move = `UPDATE prints SET clean = iif(clean = ?, ?, clean), known = iif(known = ?, ?, known)
      WHERE document = ? AND section = ?`;
    this.database.run(move, before, after, before, after, document, section);
  }

  forget(document: string): void {
    this.database.run("DELETE FROM baselines WHERE document = ?", document);
  }

  edited(document: string, section: string, at: number): void {
    this.database.run("INSERT OR REPLACE INTO edits VALUES (?, ?, ?)", document, section, at);
  }

  /** Null for a change that was made while no tab showed the document. */
  lastEdited(document: string, section: string): string | null {
    const select = "SELECT at FROM edits WHERE document = ? AND section = ?";
    const row = this.database.get<{ at: number }>(select, document, section);
    return row ? new Date(row.at).toISOString() : null;
  }

  private storedHashes(agent: Agent, document: LiveDocument, section: Section) {
    const select = "SELECT clean, known FROM prints WHERE document = ? AND section = ? AND agent = ?";
    return this.database.get<{ clean: string; known: string }>(select, document.id, section.id, agent.key);
  }
}
