/** Measures Hive beside other servers for notes. A missed target is shown; a program that cannot be measured exits 1. */
import { existsSync } from "node:fs";
import { availableParallelism, homedir, loadavg } from "node:os";
import { join, resolve } from "node:path";
import { Command } from "commander";
import { errorMessage } from "../../src/common/errors.ts";
import { LAUNCHER } from "../../src/common/system/installation.ts";
import { formatTable } from "../harness/table.ts";
import { type Contender, type Setup, startHive, startMcpvault, startQmd } from "./contenders.ts";
import { compare, type Targets } from "./figures.ts";
import { race } from "./race.ts";

const PEERS = [
  { name: "qmd", start: startQmd, targets: { search: 0.1, index: 0.1 } },
  { name: "mcpvault", start: startMcpvault, targets: { write: 3 } },
];
const DEFAULT_CACHE = join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "hive-bench-peers");

const command = new Command("npm run bench:peers --")
  .requiredOption("--vault <dir>", "each program gets a temporary copy of this vault", existing)
  .option("--node22 <path>", "Node 22 or later, for qmd", existing, process.execPath)
  .option("--peers <dir>", "where the peers are installed and kept", absolute, DEFAULT_CACHE);
const options = command.parse().opts<{ vault: string; node22: string; peers: string }>();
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
const onFailure = (name: string, reason: string) => failures.push(`${name} was not measured: ${reason}`);
const setup: Setup = {
  vault: options.vault,
  cache: options.peers,
  node22: options.node22,
  defer: (cleanUp) => cleanUps.push(cleanUp),
};

try {
  console.error("Starting Hive");
  const hive = await startHive(setup);
  const peers = new Map<Contender, Targets>();
  for (const { name, start, targets } of PEERS) {
    console.error(`Starting ${name}`);
    try {
      peers.set(await start(setup), targets);
    } catch (error) {
      onFailure(name, errorMessage(error));
    }
  }
  console.error("Searching and writing");
  const results = await race([hive, ...peers.keys()], options.vault, onFailure);

  const machine = `Node ${process.version}, ${availableParallelism()} cores, load ${loadavg()[0]?.toFixed(1)}`;
  console.log(`\n${options.vault}; ${machine}`);
  const ours = results.get(hive);
  for (const [peer, targets] of peers) {
    const theirs = results.get(peer);
    if (!ours || !theirs) continue;
    const fewer = peer.queryLimit ? `, which is slow and gets only the first ${peer.queryLimit} queries` : "";
    console.log(`\nHive beside ${peer.label}${fewer}\n\n${formatTable(compare(ours, theirs, targets))}`);
  }
} catch (error) {
  onFailure("Hive", errorMessage(error));
} finally {
  await closeAll();
}
for (const failure of failures) console.log(`\n${failure}`);
if (failures.length > 0) process.exitCode = 1;
