import { setTimeout as sleep } from "node:timers/promises";
import { processorMs, residentMegabytes } from "../harness/measure.ts";
import { drawQueries, searchTen } from "../harness/queries.ts";
import type { Scenario } from "../harness/scenario.ts";

const SEARCHES = 200;
/** V8 gives back what the work left in its heaps after up to 100 s. */
const SETTLE_MS = 110_000;
const WATCH_MS = 30_000;

/** A daemon that has built its index, with one client that has searched and stays connected. */
export const idle: Scenario = {
  name: "idle",
  skip: () => (process.platform === "linux" ? undefined : "it reads processor time from Linux's /proc"),
  async run(bench) {
    const hive = await bench.main();
    await hive.start({ withoutIndex: true });
    const client = await hive.connect();
    for (const query of drawQueries(hive.vault, SEARCHES, 2)) await searchTen(client, query);
    await sleep(SETTLE_MS);
    const before = processorMs(hive.daemonPid);
    await sleep(WATCH_MS);
    const percent = ((processorMs(hive.daemonPid) - before) / WATCH_MS) * 100;
    return [
      { name: "Idle daemon, % of a core", value: percent, unit: "", target: { atMost: 0.5 } },
      { name: "Idle daemon, memory", value: residentMegabytes(hive.daemonPid), unit: "MB", target: { atMost: 150 } },
    ];
  },
};
