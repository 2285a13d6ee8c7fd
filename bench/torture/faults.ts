/** The things that go wrong. Each is injected while the clients write, and is over when `inject` resolves. */
import { randomFillSync } from "node:crypto";
import { appendFileSync, existsSync, readFileSync, renameSync, rmSync, watch, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { errorCode } from "../../src/common/errors.ts";
import type { McpClient } from "../harness/mcp-client.ts";
import type { Random } from "../harness/random.ts";
import type { Clients } from "./clients.ts";
import { BULK, EDITIONS, eventually, filesBelow, type Ground, OWN, REWRITTEN, refuse, SHARED } from "./ground.ts";
import { KINDS, type Kind, type Model } from "./model.ts";
import { enlargeDisk, mountReadOnly } from "./mounts.ts";
import { revisionsIn } from "./rewrites.ts";

export interface Scene {
  ground: Ground;
  clients: Clients;
  /** For calls beside those of the clients. */
  reader: McpClient;
  model: Model;
  random: Random;
}

export interface Fault {
  name: string;
  /** The clients whose calls may fail. Any other failure is a violation. */
  excuses?: readonly Kind[];
  needsMounts?: true;
  needsFolderStore?: true;
  /** Search by meaning is checked afterwards too, which waits for every vector. */
  checksMeaning?: true;
  inject(scene: Scene): Promise<void>;
}

const OUTAGE_MS = 1000;

/** Before any recovery, as another program sees the files. */
function checkRemains({ ground: { hive, workspaces }, model }: Scene): void {
  refuse(model.differences(hive.vault, ["vault", "shared"]));
  for (const root of [hive.vault, join(workspaces, "notebook"), join(workspaces, "incoming")]) {
    refuse(model.differences(root, KINDS, { behind: true }));
  }
  if (revisionsIn(hive.vault).length > 1) model.halfMade++;
}

/** Resolves as a Markdown file in this folder changes. */
function untilChange(folder: string): Promise<void> {
  return new Promise((resolve) => {
    const watcher = watch(folder, (_event, name) => {
      if (!name?.endsWith(".md")) return;
      resolve();
      watcher.close();
    });
  });
}

export function kills(count: number): Fault {
  return {
    name: `${count} × SIGKILL`,
    checksMeaning: true,
    async inject(scene) {
      const { ground, clients, random } = scene;
      const { hive } = ground;
      for (let kill = 0; kill < count; kill++) {
        // Chance alone would seldom hit the short moments in which a rewrite or a turn is half recorded.
        const aim = [join(hive.vault, REWRITTEN), ground.conversations][kill % 5];
        await (aim ? untilChange(aim) : sleep(random.between(0, 250)));
        await hive.stop("SIGKILL");
        checkRemains(scene);
        // Now and then the recovery is killed too.
        if (random.fraction() < 0.25) {
          const starting = hive.start().catch(() => {});
          await sleep(random.between(200, 900));
          await hive.stop("SIGKILL");
          await starting;
          checkRemains(scene);
        }
        await hive.start();
        await clients.progress();
      }
    },
  };
}

export function calm(seconds: number): Fault {
  return { name: `${seconds} s of writing`, inject: () => sleep(seconds * 1000) };
}

function fill(ballast: string): void {
  const block = Buffer.alloc(1 << 20);
  try {
    for (;;) appendFileSync(ballast, block);
  } catch (error) {
    if (errorCode(error) !== "ENOSPC") throw error;
  }
}

/** In place, as a bad disk would, from byte `start` to the end. */
export function overwrite(file: string, start = 0): void {
  const bytes = readFileSync(file);
  writeFileSync(file, randomFillSync(bytes, start), { flag: "r+" });
}

/** It lasts until a call has failed, however slow the machine. */
async function outage({ clients }: Scene): Promise<void> {
  await Promise.all([sleep(OUTAGE_MS), clients.bitten()]);
}

export const FAULTS: readonly Fault[] = [
  {
    name: "a full disk",
    excuses: KINDS,
    needsMounts: true,
    async inject(scene) {
      const ballast = join(scene.ground.hive.home, "ballast");
      // What the daemon frees is taken again.
      const filling = setInterval(() => fill(ballast), OUTAGE_MS / 10);
      await outage(scene).finally(() => clearInterval(filling));
      rmSync(ballast);
      enlargeDisk();
    },
  },
  {
    name: "a read-only folder",
    excuses: ["vault", "shared", "document", "rewrite"],
    needsMounts: true,
    async inject(scene) {
      const { ground } = scene;
      // A mount turns read-only in a second step, which fails if a file was opened for writing since the first.
      const mounts = ground.atOnce(() => [OWN, SHARED].map((folder) => mountReadOnly(join(ground.hive.vault, folder))));
      await outage(scene).finally(() => {
        for (const unmount of mounts) unmount();
      });
    },
  },
  {
    name: "a held git lock",
    async inject({ ground, clients }) {
      const lock = join(ground.hive.vault, ".git", "index.lock");
      await eventually(() => {
        writeFileSync(lock, "", { flag: "wx" });
        return [];
      });
      await sleep(OUTAGE_MS);
      await clients.progress();
      if (!existsSync(lock)) refuse(["Another program's git lock was removed."]);
      const head = await ground.git("rev-parse", "HEAD");
      rmSync(lock);
      await eventually(async () => ((await ground.git("rev-parse", "HEAD")) === head ? ["No commit follows."] : []));
    },
  },
  {
    name: "a deleted index",
    inject: async ({ ground }) => ground.atOnce(() => rmSync(ground.index, { recursive: true })),
  },
  {
    name: "a corrupted index",
    async inject({ ground }) {
      ground.atOnce(() => {
        // The -shm file is the daemon's own memory, mapped.
        for (const file of filesBelow(ground.index)) if (!file.endsWith("-shm")) overwrite(file);
      });
    },
  },
  {
    name: "a store that is down",
    excuses: ["notebook", "incoming"],
    needsFolderStore: true,
    async inject(scene) {
      const { ground } = scene;
      const { store } = ground;
      // A file in the folder's place fails every request, and cannot be taken for an empty store.
      ground.atOnce(() => {
        renameSync(store, `${store}-away`);
        writeFileSync(store, "");
      });
      await outage(scene);
      ground.atOnce(() => {
        rmSync(store);
        renameSync(`${store}-away`, store);
      });
    },
  },
  {
    name: "a git checkout of thousands of notes",
    async inject({ ground }) {
      // Git gives up at once when the daemon's own commit holds the lock.
      await eventually(() => ground.git("checkout", EDITIONS[0], "--", BULK).then(() => []));
    },
  },
];
