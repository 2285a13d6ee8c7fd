import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { percentile, timed } from "../harness/measure.ts";
import { pdfOf } from "../harness/pdf.ts";
import { Random } from "../harness/random.ts";
import type { Scenario } from "../harness/scenario.ts";
import { copyVault } from "../harness/vaults.ts";

/** The last is at the limit. */
const PAGES = [...Array<number>(30).fill(20), 2000];
const LINES_A_PAGE = 40;
const WORDS_A_LINE = 12;
const PAUSE_MS = 200;
/** Two runs of one scan differ by about this much. */
const MOST_SLOWDOWN = 1.2;

function writePdfs(folder: string): void {
  const random = new Random(1);
  const line = () => Array.from({ length: WORDS_A_LINE }, () => `w${random.between(0, 20_000).toString(36)}`).join(" ");
  const page = () => Array.from({ length: LINES_A_PAGE }, line).join("\n");
  mkdirSync(folder);
  for (const [at, length] of PAGES.entries())
    writeFileSync(join(folder, `${at}.pdf`), pdfOf(Array.from({ length }, page)));
}

export const pdfs: Scenario = {
  name: "pdfs",
  async run(bench) {
    const original = await bench.main();
    const hive = await bench.separate((vault) => copyVault(original.vault, vault));
    const without = (await hive.start({ withoutIndex: true })).indexedMs / 1000;
    await hive.stop();
    writePdfs(join(hive.vault, "0 Papers"));
    const beside = (await hive.start({ withoutIndex: true })).indexedMs / 1000;
    const began = performance.now();
    const client = await hive.connect();
    const waits: number[] = [];
    for (let waiting = true; waiting; await sleep(PAUSE_MS)) {
      const word = `fresh${waits.length}word`;
      await client.call("vault_write", { path: "./fresh.md", content: word });
      const search = async () => {
        const reply = JSON.stringify(await client.call("vault_search", { query: word }));
        if (!reply.includes("fresh.md")) throw new Error(`The new word was not found: ${reply}`);
        waiting = reply.includes("PDFs are still being read");
      };
      waits.push(await timed(search));
    }
    const readS = (performance.now() - began) / 1000;
    const last = JSON.stringify(await client.call("vault_query", { path: `${PAGES.length - 1}.pdf`, heading: "2000" }));
    await hive.close();
    if (!last.includes("page 2000")) throw new Error(`The long PDF was not read: ${last}`);
    return [
      {
        name: "First index of the notes, beside PDFs",
        value: beside,
        unit: "s",
        target: { atMost: without * MOST_SLOWDOWN },
        baseline: { name: "without PDFs", value: without },
      },
      { name: `Reading ${PAGES.reduce((sum, pages) => sum + pages)} pages after that`, value: readS, unit: "s" },
      { name: "Search for a word just written, meanwhile, p50", value: percentile(waits, 50), unit: "ms" },
      { name: "The same, slowest", value: percentile(waits, 100), unit: "ms" },
    ];
  },
};
