import { execFile } from "node:child_process";
import { mkdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import type { ActivityPage } from "../../src/common/protocol/activity.ts";
import { fillChangeLog, loggedNote } from "../harness/change-log.ts";
import type { Instance } from "../harness/instance.ts";
import { median, percentile, sampleDuring, timed } from "../harness/measure.ts";
import type { Figure, Scenario } from "../harness/scenario.ts";

const CHANGES = 100_000;
const RUNS = 5;
const NOTES = 1000;

async function command(hive: Instance, ...args: string[]): Promise<string> {
  const options = { env: hive.env, cwd: hive.home };
  return (await promisify(execFile)(process.execPath, [hive.launcher, ...args], options)).stdout;
}

async function medianMs(action: () => Promise<unknown>): Promise<number> {
  const times: number[] = [];
  while (times.length < RUNS) times.push(await timed(action));
  return median(times);
}

/** The log's size after many small appends, and what reading it costs then. */
export const changeLog: Scenario = {
  name: "change-log",
  async run(bench) {
    const hive = await bench.separate((vault) => mkdirSync(vault));
    const stateDir = await fillChangeLog(hive, CHANGES);
    const megabytes = statSync(join(stateDir, "changes.db")).size / 1024 / 1024;
    const client = await hive.connect();
    const { changes }: ActivityPage = JSON.parse(await command(hive, "activity", "--json"));
    if (changes[0]?.id !== `change-${CHANGES}`) throw new Error("The log does not hold what was put in it.");

    const baseline = { name: "hive status", value: await medianMs(() => command(hive, "status")) };
    const listing = async (name: string, ...flags: string[]): Promise<Figure> => {
      const value = await medianMs(() => command(hive, "activity", "-n", "50", ...flags));
      return { name: `hive activity, ${name}`, value, unit: "ms", baseline };
    };
    const history = await medianMs(() => client.call("vault_history", { path: loggedNote(0) }));
    return [
      { name: "Change log of 100,000 appends", value: megabytes, unit: "MB", target: { atMost: 100 } },
      { ...(await listing("the newest 50")), target: { atMost: 300 } },
      await listing("50 of one note", "--path", loggedNote(0)),
      await listing("a filter that matches none", "--author", "nobody"),
      { name: "vault_history of a note with 1,000 changes", value: history, unit: "ms" },
    ];
  },
};

/** One client reads a short note again and again, while a change to many notes is made and undone. */
export const largeChange: Scenario = {
  name: "large-change",
  async run(bench) {
    const body = (index: number) => `See [[hub]].\n\n${`A line of prose in note ${index}, for bulk.\n`.repeat(100)}`;
    const hive = await bench.separate((vault) => {
      mkdirSync(vault);
      for (const name of ["hub", "short"]) writeFileSync(join(vault, `${name}.md`), "One line.\n");
      for (let index = 0; index < NOTES; index++) writeFileSync(join(vault, `note-${index}.md`), body(index));
    });
    const [reader, mover] = [await hive.connect(), await hive.connect()];
    const read = () => reader.call("vault_query", { path: "short.md" });
    await read();
    const baseline = { name: "at rest", value: percentile(await sampleDuring(sleep(2000), read), 100) };
    async function measure(name: string, action: () => Promise<unknown>): Promise<Figure[]> {
      const took = timed(action);
      const slowest = percentile(await sampleDuring(took, read), 100);
      return [
        { name: `${name} of 1,000 notes`, value: await took, unit: "ms" },
        { name: "Small call meanwhile, slowest", value: slowest, unit: "ms", target: { atMost: 100 }, baseline },
      ];
    }
    const moving = await measure("A change", () => mover.call("vault_move", { path: "hub.md", to: "centre.md" }));
    const { changes }: ActivityPage = JSON.parse(await command(hive, "activity", "--json"));
    const undoing = await measure("An undo", () => command(hive, "undo", changes[0]?.id ?? ""));
    if (readFileSync(join(hive.vault, "note-7.md"), "utf8") !== body(7)) throw new Error("The undo left a link.");
    return [...moving, ...undoing];
  },
};
