import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Instance } from "../harness/instance.ts";
import { median, percentile, sampleDuring, timed } from "../harness/measure.ts";
import type { Figure, Scenario } from "../harness/scenario.ts";
import { scratchNote } from "../harness/scratch.ts";
import { copyVault, listNotes, plainScan } from "../harness/vaults.ts";

const RUNS = 21;
const TAGGED_NOTES = 1000;
const COPIES = 10;
const MOST_GROWTH = 12;
/** Every note has to be looked at, and nearly all of them have to be sorted. */
const OVER_ALL_NOTES = {
  where: '!file.hasTag("archive") && note.status != "archived" && file.mtime > date("1990-01-01")',
  sort: "file.mtime desc, file.name",
};

async function measure(hive: Instance): Promise<{ first: number; usual: number }> {
  const client = await hive.connect();
  const times: number[] = [];
  while (times.length <= RUNS) times.push(await timed(() => client.call("vault_select", OVER_ALL_NOTES)));
  return { first: times[0] ?? Number.NaN, usual: median(times.slice(1)) };
}

export const select: Scenario = {
  name: "select",
  async run(bench) {
    const hive = await bench.main();
    const { first, usual } = await measure(hive);
    const baseline = { name: "plain scan", value: await timed(() => plainScan(hive.vault, "note")) };
    return [
      { name: "Select over all notes, p50", value: usual, unit: "ms", target: { atMost: 50 }, baseline },
      { name: "Select over all notes, the first", value: first, unit: "ms", baseline },
    ];
  },
};

export const selectTenfold: Scenario = {
  name: "select-tenfold",
  async run(bench) {
    const original = await bench.main();
    const once = (await measure(original)).usual;
    const hive = await bench.separate((vault) => {
      for (let copy = 0; copy < COPIES; copy++) copyVault(original.vault, join(vault, `copy-${copy}`));
    });
    const { usual } = await measure(hive);
    await hive.close();
    const baseline = { name: "one copy", value: once };
    return [
      {
        name: "Ten times the notes: select, p50",
        value: usual,
        unit: "ms",
        target: { atMost: once * MOST_GROWTH },
        baseline,
      },
    ];
  },
};

export const rewrite: Scenario = {
  name: "rewrite",
  async run(bench): Promise<Figure[]> {
    const original = await bench.main();
    const hive = await bench.separate((vault) => {
      copyVault(original.vault, vault);
      for (const file of listNotes(vault).slice(0, TAGGED_NOTES)) {
        const body = readFileSync(file, "utf8").replace(/^---\r?\n[\s\S]*?\n---\r?\n/, "");
        writeFileSync(file, `---\ntags: [old-name, kept]\n---\n#old-name/nested\n\n${body}`);
      }
    });
    const { file, address } = scratchNote(hive.vault);
    writeFileSync(file, "One line.\n");
    const [renamer, reader] = [await hive.connect(), await hive.connect()];
    const renaming = timed(() => renamer.call("vault_rewrite", { tag: "old-name", replace: "new-name", apply: true }));
    const waits = await sampleDuring(renaming, () => reader.call("vault_query", address));
    const notes = plainScan(hive.vault, "#new-name/nested").length;
    await hive.close();
    if (notes === 0) throw new Error("No tag was renamed.");
    return [
      { name: `Renaming a tag in ${notes} notes`, value: (await renaming) / 1000, unit: "s", target: { atMost: 5 } },
      {
        name: "Small call during the rename, slowest",
        value: percentile(waits, 100),
        unit: "ms",
        target: { atMost: 100 },
      },
    ];
  },
};
