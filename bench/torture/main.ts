/** `npm run torture`: injects faults while clients write, and exits with 1 if anything is lost. */
import { existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { Command, InvalidArgumentError, Option } from "commander";
import { errorMessage } from "../../src/common/errors.ts";
import { LAUNCHER } from "../../src/common/system/installation.ts";
import { modelSettings } from "../harness/model.ts";
import { Random } from "../harness/random.ts";
import { withSeaweed } from "../harness/seaweed.ts";
import { ageStoreTemporaries, checkAll, checkStore } from "./checks.ts";
import { Clients } from "./clients.ts";
import { everyDamage, someDamage } from "./damage.ts";
import { calm, FAULTS, type Fault, kills, type Scene } from "./faults.ts";
import { eventually, Ground, refuse } from "./ground.ts";
import { changeTopic, checkMeaning } from "./meaning.ts";
import { Model } from "./model.ts";
import { rerunOnSmallDisk } from "./mounts.ts";
import { judge, type Sample, sample } from "./samples.ts";

const KILLS_PER_ROUND = 10;
const SOAK_ROUND_S = 5;
const ROUND_LIMIT_S = 300;

function upTo(most: number): (value: string) => number {
  return (value) => {
    if (/^\d+$/.test(value) && Number(value) <= most) return Number(value);
    throw new InvalidArgumentError(`Give a whole number up to ${most}.`);
  };
}

const command = new Command("npm run torture --")
  .option("--seed <n>", "fixes the choices, though not the system's timing", upTo(1_000_000), 1)
  .option("--kills <n>", "how often the daemon is killed", upTo(1000), 5)
  .option("--short", "damage the state databases together, and not also one by one")
  .option("--weed <program>", "keep the notebook on a SeaweedFS that this program runs, and not in a folder")
  .addOption(
    new Option("--minutes <n>", "soak for this long, with no fault").argParser(upTo(120)).conflicts(["kills", "short"]),
  )
  .addOption(new Option("--on-small-disk").hideHelp());
const options = command
  .parse()
  .opts<{ seed: number; kills: number; short?: true; weed?: string; minutes?: number; onSmallDisk?: true }>();
if (!existsSync(LAUNCHER)) command.error("The program is not built. Run `npm run build` first.");

// A soak and SeaweedFS stay on the real disk, as they would outgrow the small one.
if (!options.minutes && !options.weed && !options.onSmallDisk) {
  const rerun = await rerunOnSmallDisk("--on-small-disk");
  if ("code" in rerun) process.exit(rerun.code);
  console.log(`Skipping the full disk and the read-only folder, which need a mount namespace: ${rerun.obstacle}`);
}

function* rounds(): Generator<Fault> {
  if (options.minutes) {
    for (const end = Date.now() + options.minutes * 60_000; Date.now() < end; ) yield calm(SOAK_ROUND_S);
    return;
  }
  yield* FAULTS.filter(
    (fault) => (options.onSmallDisk || !fault.needsMounts) && !(options.weed && fault.needsFolderStore),
  );
  yield* options.short ? someDamage() : everyDamage();
  for (let left = options.kills; left > 0; left -= KILLS_PER_ROUND) yield kills(Math.min(left, KILLS_PER_ROUND));
}

async function suffer(fault: Fault, scene: Scene): Promise<number> {
  const { clients, model } = scene;
  const earlier = model.writes.length;
  const failures = await clients.during(async () => {
    await clients.progress();
    await fault.inject(scene);
    await clients.progress();
  });
  // A hook is silent about its failures, so where they are excused, its exit acknowledges nothing.
  if (fault.excuses?.includes("turn"))
    for (const write of model.writes.slice(earlier)) if (write.kind === "turn") write.acknowledged = false;
  // No two clients of the notebook write to one file, so no fault excuses a conflict.
  const unexcused = failures.filter(
    ({ kind, message }) => !fault.excuses?.includes(kind) || /CONTENT_CONFLICT/.test(message),
  );
  refuse(unexcused.map(({ message }) => message));
  const [first] = failures;
  if (first)
    console.log(
      `  the first failure: ${first.message
        .replace(/ \{.*? failed:/, ":")
        .replace(/\s+/g, " ")
        .slice(0, 240)}`,
    );
  return failures.length;
}

/** A hang is a violation too. */
async function inTime<Result>(work: Promise<Result>): Promise<Result> {
  const late = sleep(ROUND_LIMIT_S * 1000, undefined, { ref: false }).then(() => {
    throw new Error(`The round did not end within ${ROUND_LIMIT_S} s.`);
  });
  return Promise.race([work, late]);
}

async function torture(ground: Ground): Promise<void> {
  const model = new Model();
  const clients = new Clients(model);
  await ground.prepare();
  const [reader] = await Promise.all([ground.hive.connect(), clients.connect(ground, options.seed)]);
  const scene = { ground, clients, reader, model, random: new Random(options.seed) };
  const samples: Sample[] = [];
  for (const fault of rounds()) {
    console.log(fault.name);
    const topic = changeTopic(ground, samples.length);
    const failed = await inTime(suffer(fault, scene));
    await inTime(checkAll(scene));
    if (fault.checksMeaning) await inTime(checkMeaning(scene, topic));
    const now = sample(ground.hive.daemonPid);
    samples.push(now);
    const load = `${now.megabytes.toFixed(0)} MB, ${now.handles} handles`;
    console.log(`  holds at ${(now.minute * 60).toFixed(0)} s; ${failed} calls failed; ${load}`);
  }
  console.log("the store, from outside");
  const abandoned = ageStoreTemporaries(ground);
  await clients.during(() =>
    eventually(() => abandoned.filter(existsSync).map((file) => `A temporary file stays: ${file}`)),
  );
  await inTime(checkAll(scene));
  await inTime(checkStore(scene));
  if (options.minutes) {
    const { figures, problems } = judge(samples);
    console.log(figures.join("\n"));
    refuse(problems);
  }
  if (model.halfMade > 0)
    console.log(`${model.halfMade} kills left a change to many notes half made, until the restart.`);
  const acknowledged = model.writes.filter((write) => write.acknowledged).length;
  console.log(`No violation with seed ${options.seed}: ${acknowledged} of ${model.writes.length} writes acknowledged.`);
}

async function run(store: NodeJS.ProcessEnv): Promise<void> {
  const ground = new Ground({ ...store, ...(await modelSettings()) });
  for (const signal of ["SIGINT", "SIGTERM"])
    process.once(signal, () => ground.hive.close().finally(() => process.exit(1)));
  try {
    await torture(ground);
  } catch (error) {
    console.error(`VIOLATION with seed ${options.seed}:\n${errorMessage(error)}`);
    process.exitCode = 1;
  } finally {
    await ground.hive.close();
  }
}

await (options.weed ? withSeaweed(options.weed, run) : run({ HIVE_NOTEBOOK_STORE: "~/store" }));
// After a hang, the clients would write on.
process.exit();
