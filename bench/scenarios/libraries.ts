/**
 * Each piece of hand-written plumbing, beside a build in which a library does its job.
 * The two builds take turns, so that load on the machine affects both alike.
 */
import { join } from "node:path";
import { LAUNCHER } from "../../src/common/system/installation.ts";
import type { Instance } from "../harness/instance.ts";
import type { McpClient } from "../harness/mcp-client.ts";
import { busiestThreadMs, mean, median, processorMs, residentMegabytes, timed } from "../harness/measure.ts";
import type { Bench, Figure, Scenario } from "../harness/scenario.ts";
import { scratchNote } from "../harness/scratch.ts";
import { buildVariant, type Substitution } from "../libraries/variant.ts";

const ROUNDS = 5;
const LAUNCHES = 5;
const WARM_UP_CALLS = 300;
const CALLS = 700;
const STATELESS = {
  "io.modelcontextprotocol/protocolVersion": "2026-07-28",
  "io.modelcontextprotocol/clientCapabilities": {},
};

interface Comparison extends Substitution {
  library: string;
  instance(bench: Bench): Promise<Instance>;
  measure(hive: Instance): Promise<Figure[]>;
}

function compare(name: string, comparison: Comparison): Scenario {
  return {
    name,
    skip: () => (process.platform === "linux" ? undefined : "it reads processor time from Linux's /proc"),
    async run(bench) {
      const hive = await comparison.instance(bench);
      const variant = buildVariant(join(hive.home, name), comparison);
      const own: Figure[] = [];
      const library: Figure[] = [];
      try {
        for (let round = 0; round < ROUNDS; round++) {
          hive.launcher = variant;
          library.push(...(await comparison.measure(hive)));
          hive.launcher = LAUNCHER;
          own.push(...(await comparison.measure(hive)));
        }
      } finally {
        hive.launcher = LAUNCHER;
        await hive.stop();
      }
      return own.slice(0, own.length / ROUNDS).map((figure) => {
        const middle = (all: Figure[]) => median(all.filter((f) => f.name === figure.name).map((f) => f.value));
        const baseline = { name: comparison.library, value: middle(library) };
        return { ...figure, name: `${name}: ${figure.name}`, value: middle(own), baseline };
      });
    },
  };
}

const smallVault = (bench: Bench) => bench.separate(scratchNote);

/** Reads of an empty note, one after another, and what they cost the process `pid`. */
async function reads(hive: Instance, client: McpClient, pid: number | undefined, label: string, _meta?: object) {
  const params = { name: "vault_query", arguments: scratchNote(hive.vault).address, _meta };
  const read = async () => {
    if ((await client.request("tools/call", params)).isError) throw new Error("A read failed.");
  };
  for (let call = 0; call < WARM_UP_CALLS; call++) await read();
  const before = processorMs(pid);
  const times: number[] = [];
  while (times.length < CALLS) times.push(await timed(read));
  return [
    { name: `${label}, p50`, value: median(times), unit: "ms" },
    { name: `${label}, processor time`, value: (processorMs(pid) - before) / CALLS, unit: "ms" },
  ] satisfies Figure[];
}

const mcpTransports = compare("mcp-transports", {
  library: "@modelcontextprotocol/server",
  file: "src/daemon/server/mcp/endpoint.ts",
  name: "McpEndpoint",
  from: "mcp-server.ts",
  instance: smallVault,
  async measure(hive) {
    await hive.start();
    const client = await hive.connect();
    const figures: Figure[] = [
      ...(await reads(hive, client, hive.daemonPid, "a read in a session")),
      ...(await reads(hive, client, hive.daemonPid, "a stateless read", STATELESS)),
      { name: "daemon memory", value: residentMegabytes(hive.daemonPid), unit: "MB" },
    ];
    await hive.disconnect();
    return figures;
  },
});

const responseParser = compare("response-parser", {
  library: "node:https",
  file: "src/client/https/pinned-socket.ts",
  name: "pinnedTo",
  from: "node-https.ts",
  instance: smallVault,
  async measure(hive) {
    await hive.ensureStarted();
    const starts: number[] = [];
    while (starts.length < LAUNCHES) {
      starts.push(processorMs((await hive.connect()).pid));
      await hive.disconnect();
    }
    const client = await hive.connect();
    const figures: Figure[] = [
      { name: "initialize, processor time", value: mean(starts), unit: "ms" },
      ...(await reads(hive, client, client.pid, "a read")),
      { name: "relay memory", value: residentMegabytes(client.pid), unit: "MB" },
    ];
    await hive.disconnect();
    return figures;
  },
});

async function firstIndex(hive: Instance): Promise<Figure[]> {
  const { indexedMs } = await hive.start({ withoutIndex: true });
  return [
    { name: "first index", value: indexedMs / 1000, unit: "s" },
    { name: "first index, processor time", value: processorMs(hive.daemonPid) / 1000, unit: "s" },
    { name: "first index, busiest thread", value: busiestThreadMs(hive.daemonPid) / 1000, unit: "s" },
    { name: "daemon memory", value: residentMegabytes(hive.daemonPid), unit: "MB" },
  ];
}

const flatYaml = compare("flat-yaml", {
  library: "yaml",
  file: "src/daemon/text/frontmatter/flat-yaml.ts",
  name: "parseFlatYaml",
  from: "yaml-only.ts",
  instance: (bench) => bench.main(),
  measure: firstIndex,
});

const readAhead = compare("read-ahead", {
  library: "one thread",
  file: "src/daemon/search/indexing/read-ahead.ts",
  name: "readAhead",
  from: "one-thread.ts",
  instance: (bench) => bench.main(),
  measure: firstIndex,
});

export const comparisons = [mcpTransports, responseParser, flatYaml, readAhead];
