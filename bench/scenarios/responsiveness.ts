import { writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { percentile, sampleDuring } from "../harness/measure.ts";
import type { Figure, Scenario } from "../harness/scenario.ts";
import { scratchNote } from "../harness/scratch.ts";

const SPELL_MS = 4000;
const MOVED_LINKS = 50_000;
/** It has no literal to narrow the search by and hardly a match to end it early, so every line is tried. */
const REGEX = String.raw`\b[a-z]{19}\d{7}\b`;

/** One client reads a short note again and again, while the daemon does heavy work. */
export const responsiveness: Scenario = {
  name: "responsiveness",
  async run(bench) {
    const hive = await bench.main();
    const { file, address } = scratchNote(hive.vault);
    writeFileSync(file, "# A short note\n\nOne line.\n");

    await hive.stop();
    const indexed = hive.start({ withoutIndex: true });
    // A relay that came before the daemon listens would start one of its own.
    const listens = async () => hive.status();
    while (!(await listens().catch(() => false))) await Promise.race([indexed, sleep(20)]);
    const reader = await hive.connect();
    const read = () => reader.call("vault_query", address);
    await read();
    const whileIndexing = await sampleDuring(indexed, read);

    const other = await hive.connect();
    async function repeat(tool: string, args: Record<string, unknown>): Promise<void> {
      for (const end = performance.now() + SPELL_MS; performance.now() < end; ) await other.call(tool, args);
    }
    const baseline = { name: "at rest", value: percentile(await sampleDuring(sleep(SPELL_MS / 2), read), 99) };
    const whileRegex = await sampleDuring(repeat("vault_search", { query: REGEX, use_regex: true }), read);
    const whileHealth = await sampleDuring(repeat("vault_health", { checks: ["frontmatter", "stale", "links"] }), read);

    const { project } = address;
    await other.call("vault_write", { project, path: "bench-target", content: "Linked to.\n" });
    await other.call("vault_write", { project, path: "links", content: "See [[bench-target]].\n".repeat(MOVED_LINKS) });
    const moving = other.call("vault_move", { project, path: "bench-target", to: "bench-moved" });
    const whileMoving = await sampleDuring(moving, read);
    for (const path of ["links", "bench-moved"]) await other.call("vault_delete", { project, path });

    const figures = (work: string, times: number[]): Figure[] => [
      {
        name: `Small call during ${work}, p99 of ${times.length}`,
        value: percentile(times, 99),
        unit: "ms",
        target: { atMost: 25 },
        baseline,
      },
      { name: `Small call during ${work}, slowest`, value: percentile(times, 100), unit: "ms" },
    ];
    return [
      ...figures("the first index", whileIndexing),
      ...figures("regex searches", whileRegex),
      ...figures("health checks", whileHealth),
      ...figures("a move with 50,000 links", whileMoving),
    ];
  },
};
