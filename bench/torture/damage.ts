/** Faults that corrupt the state databases. */
import { existsSync, readdirSync, rmSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { runHook } from "../harness/hook.ts";
import { type Fault, overwrite, type Scene } from "./faults.ts";
import { ERRANDS, eventually, filesBelow, refuse } from "./ground.ts";
import { KINDS, type Kind } from "./model.ts";

const PAGE_BYTES = 4096;
const UNNOTICED_MS = 1000;

/** Every state database, with the clients that may see a failure after its loss. */
const DATABASES: Record<string, readonly Kind[]> = {
  "journal.db": KINDS,
  "callers.db": [],
  "changes.db": ["rewrite"],
  "lesson_reinforcement.db": [],
  "relevance.db": [],
  "worker.db": [],
  "editor.db": ["document", "suggestion"],
  "desk.db": ["document", "suggestion"],
  "conversations.db": [],
  "hook-sessions.db": ["turn"],
  "recalled.db": [],
  "objects.db": ["notebook", "incoming"],
  "workspaces.db": ["notebook", "incoming"],
  sharing: [],
};
const ALL = Object.keys(DATABASES);

const nameOf = (file: string) => (basename(dirname(file)) === "sharing" ? "sharing" : basename(file));

/** Calls that use the databases which the clients' writes leave alone. Each must succeed. */
async function runErrands({ ground, reader, model }: Scene): Promise<void> {
  const project = basename(ERRANDS);
  const path = `${ERRANDS}/scrap.md`;
  const title = `Errand ${model.writes.length}`;
  await reader.call("capture_lesson", { project, title, context: title, problem: title, solution: title });
  await reader.call("capture_lesson", { project, find: "errand" });
  await reader.call("session_briefing", { project });
  const briefing = await runHook(ground.hive, "start", { session_id: title, cwd: join(ground.hive.vault, ERRANDS) });
  if (!briefing) refuse(["The start hook told nothing."]);
  await reader.call("worker_status", { include_models: false });
  await reader.call("vault_write", { path, content: `${title}\n`, commit: false });
  await reader.call("vault_query", { path });
  await reader.call("vault_delete", { path });
}

function findDatabases({ ground }: Scene, names: readonly string[]): string[] {
  const files = filesBelow(ground.state).filter((file) => file.endsWith(".db"));
  const found = files.map(nameOf);
  refuse(found.filter((name) => !ALL.includes(name)).map((name) => `The run does not know the database ${name}.`));
  refuse(names.filter((name) => !found.includes(name)).map((name) => `The run never used ${name}.`));
  return files.filter((file) => names.includes(nameOf(file)));
}

function copiesOf(file: string): string[] {
  const copies = readdirSync(dirname(file)).filter((name) => name.startsWith(`${basename(file)}.damaged-`));
  return copies.map((name) => join(dirname(file), name));
}

function overwriteWithLog(file: string): void {
  for (const part of [file, `${file}-wal`]) if (existsSync(part)) overwrite(part);
}

const WAYS = {
  async "after a stop"({ ground, random }: Scene, find: () => string[]) {
    await ground.hive.stop();
    // A sound first page lets the file open, so only a check of the rest finds the damage.
    for (const file of find()) overwrite(file, random.pick([0, PAGE_BYTES]));
  },
  async "after a kill"({ ground }: Scene, find: () => string[]) {
    await ground.hive.stop("SIGKILL");
    find().forEach(overwriteWithLog);
  },
  async "while the daemon runs"({ ground }: Scene, find: () => string[]) {
    ground.atOnce(() => find().forEach(overwriteWithLog));
    await sleep(UNNOTICED_MS);
    await ground.hive.stop();
  },
};

function damage(names: readonly string[], way: keyof typeof WAYS): Fault {
  const isLive = way === "while the daemon runs";
  return {
    name: `${names === ALL ? "every state database" : names.join(" and ")}, corrupted ${way}`,
    excuses: isLive ? KINDS : names.flatMap((name) => DATABASES[name] ?? []),
    async inject(scene) {
      const { ground, clients } = scene;
      await runErrands(scene);
      let files: string[] = [];
      await WAYS[way](scene, () => {
        files = findDatabases(scene, names);
        for (const copy of files.flatMap(copiesOf)) rmSync(copy);
        return files;
      });
      if (names.includes("editor.db")) scene.model.editorLosses++;
      await ground.hive.start();
      await runErrands(scene);
      await clients.progress();
      // A running daemon may have written every damaged page anew from its memory.
      if (isLive) return;
      await eventually(() =>
        files
          .filter((file) => copiesOf(file).length === 0)
          .map((file) => `${relative(ground.state, file)} was not set aside.`),
      );
    },
  };
}

export function someDamage(): Fault[] {
  return [damage(["objects.db"], "after a kill"), damage(ALL, "after a stop")];
}

export function everyDamage(): Fault[] {
  // After a kill, `editor.db` alone holds the edits that were not saved yet.
  const alone = ALL.map((name) => damage([name], name === "editor.db" ? "after a stop" : "after a kill"));
  return [...alone, damage(ALL, "after a stop"), damage(ALL, "while the daemon runs")];
}
