/** What must hold once the clients have stopped. Each check throws its violations. */
import { existsSync, readFileSync, rmSync, utimesSync } from "node:fs";
import { join, relative } from "node:path";
import { listNotes } from "../harness/vaults.ts";
import type { Scene } from "./faults.ts";
import {
  DOCUMENTS,
  EDITIONS,
  ERRANDS,
  eventually,
  filesBelow,
  GROUP_SIZE,
  GROUPS,
  type Ground,
  refuse,
  TOPICS,
} from "./ground.ts";
import { type Kind, spell } from "./model.ts";
import { turnDifferences } from "./turns.ts";

const IN_STORE: readonly Kind[] = ["notebook", "incoming", "shared"];
const SEARCHED_WRITES = 15;
const isTemporary = (file: string) => /\.tmp~?$|\/\.hive-staging\//.test(file);

export async function checkAll(scene: Scene): Promise<void> {
  const { ground, model, reader } = scene;
  const { vault, home } = ground.hive;
  refuse([...model.violations, ...model.differences(vault, ["vault", "shared"])]);
  refuse(turnDifferences(ground.conversations, model.writes));
  // A document is saved, and a shared folder exchanged, in the background.
  await eventually(() => model.differences(vault, ["document", "suggestion", "incoming"]));
  const pulled = join(ground.workspaces, "reader");
  await eventually(async () => {
    await reader.call("notes_pull", { path: pulled });
    return model.differences(pulled, IN_STORE);
  });
  for (const kind of ["notebook", "incoming"] as const)
    refuse(model.differences(join(ground.workspaces, kind), [kind]));
  const known = new Set([...model.writes.map(({ path }) => path), ...DOCUMENTS].map((path) => join(vault, path)));
  for (const project of [ERRANDS, TOPICS]) known.add(join(vault, project, "90-lessons.md"));
  const strays = listNotes(vault).filter((file) => !known.has(file) && !/\/(\d+|00-context)\.md$/.test(file));
  refuse(strays.map((file) => `Nobody wrote ${file}`));
  await eventually(() =>
    filesBelow(home)
      .filter((file) => isTemporary(file) && !file.startsWith(ground.store))
      .map((file) => `A temporary file stays: ${file}`),
  );
  await checkSearch(scene);
  // A commit in the background can move a branch under a running fsck. True damage stays.
  await eventually(async () => {
    const damage = await ground.git("fsck", "--strict", "--no-dangling", "--no-progress");
    return damage ? [`git fsck: ${damage}`] : [];
  });
}

/** Asks for the newest writes, some older ones, and both editions of every note that a checkout changes. */
async function checkSearch({ ground, model, random, reader }: Scene): Promise<void> {
  const { vault } = ground.hive;
  const older = Array.from({ length: SEARCHED_WRITES }, () => random.pick(model.writes));
  const words = [
    ...[...model.writes.slice(-SEARCHED_WRITES), ...older].map(({ word }) => word),
    ...EDITIONS.flatMap((edition) => Array.from({ length: GROUPS }, (_, group) => spell(edition, group))),
  ];
  await eventually(async () => {
    const notes = listNotes(vault).map((file) => ({ file, text: readFileSync(file, "utf8") }));
    for (const word of words) {
      const onDisk = notes.filter(({ text }) => text.includes(word)).map(({ file }) => relative(vault, file));
      // In quotes, or notes of a like meaning would come too.
      const reply = await reader.call("vault_search", { query: `"${word}"`, limit: 2 * GROUP_SIZE });
      // Only a hit from the index has a score. The scan that stands in for it would agree with any disk.
      const found = [...reply.matchAll(/^### (.+?) \(score: /gm)].map(([, path]) => path);
      if (found.sort().join() !== onDisk.sort().join()) {
        return [`${word} is in ${onDisk.length} notes, but search ranks ${found.length}: ${reply.slice(0, 300)}`];
      }
    }
    return [];
  });
}

/** A store keeps a temporary file for an hour, as it may be another daemon's. This lets the hour pass. */
export function ageStoreTemporaries({ store }: Ground): string[] {
  const files = existsSync(store) ? filesBelow(store).filter(isTemporary) : [];
  for (const file of files) utimesSync(file, 0, 0);
  return files;
}

/** Reads the store without the daemon's cache of it, as another machine would. */
export async function checkStore({ ground, model, reader }: Scene): Promise<void> {
  await ground.hive.stop();
  rmSync(join(ground.state, "notebook"), { recursive: true });
  await ground.hive.start();
  const path = join(ground.workspaces, "newcomer");
  await reader.call("notes_pull", { path });
  refuse(model.differences(path, IN_STORE));
}
