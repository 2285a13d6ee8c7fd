/** Compares Hive with the Python `hive-vault`, as a black box. A difference that docs/migrating.md does not tell exits 1. */
import { existsSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { Command } from "commander";
import { LAUNCHER, PACKAGE_ROOT } from "../../src/common/system/installation.ts";
import { Instance } from "../harness/instance.ts";
import { untilEmbedded } from "../harness/model.ts";
import { DEFAULT_CACHE, installPython } from "../peers/install.ts";
import { HIVE_VAULT, OFFLINE } from "../peers/memory-peers.ts";
import { CALLS, CALLS_WITH_SETTINGS, type Call, SETTINGS } from "./calls.ts";
import { missingOffers, problemsOf, send } from "./compare.ts";
import { handOver } from "./handover.ts";
import { startModel } from "./model.ts";
import { Original } from "./original.ts";
import { fillVault } from "./vault.ts";

const command = new Command("npm run bench:original --")
  .option("--peers <dir>", "where the Python Hive is installed and kept", DEFAULT_CACHE)
  .option("--show", "print both outcomes of every call that differs, also where that is known");
const options = command.parse().opts<{ peers: string; show?: true }>();
if (!existsSync(LAUNCHER)) command.error("The program is not built. Run `npm run build` first.");

const { bin, version } = installPython(HIVE_VAULT, resolve(process.env.INIT_CWD ?? ".", options.peers));
const original = new Original(bin);
const page = readFileSync(join(PACKAGE_ROOT, "docs", "migrating.md"), "utf8");
const rows = new Set(Array.from(page.matchAll(/^\| \[?`?([^`\]|]+?)[`\]]*(?:\(.*?\))? \|/gm), ([, row = ""]) => row));
const model = await startModel();
const instances: Instance[] = [];

async function newInstance(settings: NodeJS.ProcessEnv = {}): Promise<Instance> {
  const instance = new Instance({ ...OFFLINE, ...model.settings, ...settings });
  instances.push(instance);
  await instance.prepare(fillVault);
  return instance;
}

function report(problem: string): void {
  console.log(problem);
  process.exitCode = 1;
}

async function compareCalls(calls: readonly Call[], settings?: NodeJS.ProcessEnv): Promise<void> {
  const [theirHome, hive] = [await newInstance(settings), await newInstance(settings)];
  const ours = { client: await hive.connect(), vault: hive.vault };
  await untilEmbedded(hive);
  await original.session(theirHome, [], async (client) => {
    if (!settings) (await missingOffers(client, ours.client, calls)).forEach(report);
    const tally = { same: 0, "refused by both": 0, "different as documented": 0, wrong: 0 };
    for (const call of calls) {
      const [python, outcome] = await Promise.all([send({ client, vault: theirHome.vault }, call), send(ours, call)]);
      const problems = problemsOf(call, python, outcome, rows);
      const same = JSON.stringify(python) === JSON.stringify(outcome);
      if (problems.length > 0) tally.wrong++;
      else if (call.refused) tally["refused by both"]++;
      else tally[same ? "same" : "different as documented"]++;
      if (problems.length > 0) report(`${JSON.stringify(call.params)}: ${problems.join(", and ")}`);
      if (problems.length > 0 || (options.show && !same)) console.log({ call: call.params, python, hive: outcome });
    }
    console.log(`${calls.length} calls with ${settings ? "other" : "default"} settings:`, tally);
  });
}

try {
  console.log(`Hive beside hive-vault ${version}`);
  await compareCalls(CALLS);
  await compareCalls(CALLS_WITH_SETTINGS, SETTINGS);
  await handOver(original, await newInstance());
  console.log("A home went from the Python Hive to Hive, back, and to Hive again.");
} finally {
  model.close();
  await Promise.all(instances.map((instance) => instance.close()));
}
