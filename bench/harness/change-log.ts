import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import pino from "pino";
import { makePrivateFolder } from "../../src/common/security/private-files.ts";
import { loadSettings } from "../../src/common/settings/load.ts";
import { versionOf } from "../../src/daemon/vault/note.ts";
import { ChangeLog } from "../../src/daemon/vault/versions/change-log.ts";
import { Journal } from "../../src/daemon/vault/write/journal.ts";
import type { Instance } from "./instance.ts";

const NOTES = 100;

export const loggedNote = (index: number) => `10_projects/logged/log-${index % NOTES}.md`;

/**
 * Logs this many one-line appends to a hundred notes, while no daemon runs. The rows are the writer's own, but each note
 * is written only once, at the end, which spares three disk syncs a change. Resolves to the state folder.
 */
export async function fillChangeLog(hive: Instance, count: number): Promise<string> {
  const settings = loadSettings(hive.env);
  makePrivateFolder(settings.stateDir);
  const log = pino({ level: "silent" });
  const journal = new Journal(settings.stateDir, settings.vaultPath, log);
  const changeLog = new ChangeLog({ settings, journal, log });
  const notes = new Map<string, Buffer>();
  const owner = { mode: 0o644, uid: 0, gid: 0 };
  for (let index = 0; index < count; index++) {
    const path = loggedNote(index);
    const bytes = notes.get(path);
    const line = Buffer.from(`- Entry ${index} of the run, which is about as long as a line in a log.\n`);
    const after = Buffer.concat(bytes ? [bytes, line] : [line]);
    const before = bytes && { path, bytes, version: versionOf(bytes), owner };
    const facts = { author: "claude-code", via: "tool", subject: `append to ${path}` } as const;
    changeLog.confirm((await changeLog.draft([{ path, before, after }], facts)).id);
    notes.set(path, after);
  }
  changeLog.close();
  journal.close();
  mkdirSync(join(hive.vault, loggedNote(0), ".."), { recursive: true });
  for (const [path, bytes] of notes) writeFileSync(join(hive.vault, path), bytes);
  return settings.stateDir;
}
