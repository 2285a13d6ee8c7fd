/** Measures Hive beside other servers for notes. A missed target is shown; a program that cannot be measured exits 1. */
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { availableParallelism, loadavg, tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { Command, Option } from "commander";
import { errorMessage } from "../../src/common/errors.ts";
import { LAUNCHER } from "../../src/common/system/installation.ts";
import { fetchModel } from "../harness/model.ts";
import { formatTable } from "../harness/table.ts";
import { copyVault } from "../harness/vaults.ts";
import { type Contender, mcpvault, type Peer, qmd, type Setup, startHive } from "./contenders.ts";
import { installRuntime } from "./endpoint.ts";
import { compare, type Targets } from "./figures.ts";
import { DEFAULT_CACHE } from "./install.ts";
import { MEMORY_PEERS } from "./memory-peers.ts";
import { lessonsSet, recallSet, score } from "./question-sets.ts";
import { race } from "./race.ts";

const KEYWORD_TARGETS = new Map<Peer, Targets>([
  [qmd, { search: 0.1, index: 0.1 }],
  [mcpvault, { write: 3 }],
]);
const MEANING_TARGETS: Targets = { search: 0.1 };
const KEYWORD_PEERS = [...KEYWORD_TARGETS.keys()];
const HIVE: Peer = { name: "hive", install: fetchModel, start: (setup) => startHive(setup, { model: true }) };
const ALL_PEERS = [HIVE, ...KEYWORD_PEERS, ...MEMORY_PEERS];

const command = new Command("npm run bench:peers --")
  .option("--install", "fetch the peers and the model, after which a run needs no network")
  .option("--vault <dir>", "time keyword searches and appends on copies of this vault", existing)
  .option("--meaning <dir>", "time indexing and searching by meaning on copies of these notes", existing)
  .option("--recall <dir>", "score this vault's questions.json, whose answers are notes", existing)
  .option("--lessons <dir>", "score this vault's questions.json, whose answers are lessons", existing)
  .addOption(
    new Option("--only <programs...>", "leave out the others; Hive is always timed").choices(
      ALL_PEERS.map(({ name }) => name),
    ),
  )
  .option("--node22 <path>", "Node 22 or later, for qmd", existing, process.execPath)
  .option("--peers <dir>", "where the peers are installed and kept", absolute, DEFAULT_CACHE);
const options = command.parse().opts<
  { install?: true; only?: string[]; node22: string; peers: string } & {
    [folder in "vault" | "meaning" | "recall" | "lessons"]?: string;
  }
>();
if (!(options.install || options.vault || options.meaning || options.recall || options.lessons))
  command.error("Give at least one of --install, --vault, --meaning, --recall and --lessons.");
if (!existsSync(LAUNCHER)) command.error("The program is not built. Run `npm run build` first.");

/** npm runs a script in the package's folder, and tells in INIT_CWD where the user is. */
function absolute(value: string): string {
  return resolve(process.env.INIT_CWD ?? ".", value);
}

function existing(value: string): string {
  const path = absolute(value);
  return existsSync(path) ? path : command.error(`${path} does not exist.`);
}

const cleanUps: (() => unknown)[] = [];
async function closeAll(): Promise<void> {
  while (cleanUps.length > 0) await cleanUps.pop()?.();
}
for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => closeAll().finally(() => process.exit(1)));

const failures: string[] = [];
function onFailure(name: string, reason: string): void {
  failures.push(`${name} was not measured: ${reason}`);
  console.error(failures.at(-1));
}
const places = { cache: options.peers, node22: options.node22 };
const setupFor = (vault: string): Setup => ({ vault, ...places, defer: (cleanUp) => cleanUps.push(cleanUp) });

/** A peer that fails does not stop the others. */
async function forEachChosen(peers: readonly Peer[], step: (peer: Peer) => unknown): Promise<void> {
  for (const peer of peers.filter(({ name }) => options.only?.includes(name) ?? true)) {
    console.error(`Starting ${peer.name}`);
    try {
      await step(peer);
    } catch (error) {
      onFailure(peer.name, errorMessage(error));
    }
  }
}

/** A path for a vault that is made for one part of the run. */
function newVault(): string {
  const folder = mkdtempSync(join(tmpdir(), "hive-bench-notes-"));
  cleanUps.push(() => rmSync(folder, { recursive: true, force: true }));
  return join(folder, "vault");
}

async function installAll(): Promise<void> {
  await fetchModel();
  installRuntime(options.peers);
  await forEachChosen(ALL_PEERS, (peer) => peer.install(places));
}

async function timeAll(source: string, { model }: { model: boolean }): Promise<void> {
  const vault = model ? newVault() : source;
  // As one project, so that any folder of notes will do.
  if (model) copyVault(source, join(vault, "10_projects", "notes"));
  const setup = setupFor(vault);
  console.error("Starting Hive");
  const hive = await startHive(setup, { model });
  const peers = new Map<Contender, Targets>();
  await forEachChosen(model ? MEMORY_PEERS : KEYWORD_PEERS, async (peer) =>
    peers.set(await peer.start(setup), KEYWORD_TARGETS.get(peer) ?? MEANING_TARGETS),
  );
  console.error("Searching and writing");
  const results = await race([hive, ...peers.keys()], vault, onFailure);

  const machine = `Node ${process.version}, ${availableParallelism()} cores, load ${loadavg()[0]?.toFixed(1)}`;
  console.log(`\n${source}, ${model ? "with the model" : "by words alone"}; ${machine}`);
  const ours = results.get(hive);
  for (const [peer, targets] of peers) {
    const theirs = results.get(peer);
    if (!ours || !theirs) continue;
    const fewer = peer.queryLimit ? `, which is slow and gets only the first ${peer.queryLimit} queries` : "";
    console.log(`\nHive beside ${peer.label}${fewer}\n\n${formatTable(compare(ours, theirs, targets))}`);
  }
}

async function scoreAll(folder: string, read: typeof recallSet): Promise<void> {
  const setup = setupFor(newVault());
  const questions = read(folder, setup.vault);
  await forEachChosen([HIVE, ...MEMORY_PEERS], async ({ start }) => {
    console.log(`\n${folder}\n\n${formatTable(await score(await start(setup), questions))}`);
  });
}

async function part(run: () => Promise<void>): Promise<void> {
  await run().catch((error: unknown) => onFailure("Hive", errorMessage(error)));
  await closeAll();
}

const { vault, meaning, recall, lessons } = options;
if (options.install) await part(installAll);
if (vault) await part(() => timeAll(vault, { model: false }));
if (meaning) await part(() => timeAll(meaning, { model: true }));
if (lessons) await part(() => scoreAll(lessons, lessonsSet));
if (recall) await part(() => scoreAll(recall, recallSet));
for (const failure of failures) console.log(`\n${failure}`);
if (failures.length > 0) process.exitCode = 1;
