/** Measures the built program from outside, as an MCP host sees it. A missed target is shown; only a failure exits 1. */
import { existsSync } from "node:fs";
import { availableParallelism, loadavg } from "node:os";
import { resolve } from "node:path";
import { Command } from "commander";
import { errorMessage } from "../src/common/errors.ts";
import { LAUNCHER } from "../src/common/system/installation.ts";
import { Instance } from "./harness/instance.ts";
import type { Bench, Figure } from "./harness/scenario.ts";
import { formatTable } from "./harness/table.ts";
import { copyVault, generateVault } from "./harness/vaults.ts";
import { briefing } from "./scenarios/briefing.ts";
import { changeLog, largeChange } from "./scenarios/change-log.ts";
import { contention } from "./scenarios/contention.ts";
import { hookTime, importing } from "./scenarios/conversations.ts";
import { editor, longList } from "./scenarios/editor.ts";
import { fuzzy } from "./scenarios/fuzzy.ts";
import { health } from "./scenarios/health.ts";
import { idle } from "./scenarios/idle.ts";
import { indexing } from "./scenarios/indexing.ts";
import { initialize } from "./scenarios/initialize.ts";
import { comparisons } from "./scenarios/libraries.ts";
import { embedding, meaning, meaningTenfold } from "./scenarios/meaning.ts";
import { memory } from "./scenarios/memory.ts";
import { memoryPage } from "./scenarios/memory-page.ts";
import { notebook, notebookOnS3 } from "./scenarios/notebook.ts";
import { pdfs } from "./scenarios/pdfs.ts";
import { languages, lessons, recall } from "./scenarios/recall.ts";
import { responsiveness } from "./scenarios/responsiveness.ts";
import { search } from "./scenarios/search.ts";
import { rewrite, select, selectTenfold } from "./scenarios/select.ts";
import { sharing } from "./scenarios/sharing.ts";
import { telling, tellingCode } from "./scenarios/telling.ts";
import { tenfold } from "./scenarios/tenfold.ts";
import { throughput } from "./scenarios/throughput.ts";
import { tokens } from "./scenarios/tokens.ts";
import { write } from "./scenarios/write.ts";

/** Those that write come after those that draw queries, so that the queries do not depend on `--only`. */
const SCENARIOS = [
  indexing,
  initialize,
  search,
  memory,
  tokens,
  select,
  health,
  idle,
  briefing,
  write,
  responsiveness,
  throughput,
  contention,
  changeLog,
  largeChange,
  recall,
  lessons,
  languages,
  embedding,
  telling,
  tellingCode,
  hookTime,
  importing,
  notebook,
  notebookOnS3,
  sharing,
  fuzzy,
  editor,
  longList,
  rewrite,
  memoryPage,
  pdfs,
  meaning,
  tenfold,
  meaningTenfold,
  selectTenfold,
  ...comparisons,
];
/** These take minutes, and run only when `--only` names them. */
const ON_REQUEST = [idle, importing, tenfold, meaningTenfold, selectTenfold, ...comparisons];
const NAMES = SCENARIOS.map(({ name }) => name);

const command = new Command("npm run bench --")
  .option("--vault <dir>", "measure on a temporary copy of this vault (default: a generated one)", existing)
  .option("--recall <dir>", "score the ranking on this vault and its questions.json", existing)
  .option("--lessons <dir>", "score recall and hooks on this vault of lessons and its questions.json", existing)
  .option("--languages <dir>", "score the ranking in each language of this vault and its questions.json", existing)
  .option("--weed <path>", "measure the notebook on SeaweedFS too, with this program", existing)
  .option("--only <names>", `run only these, separated by commas: ${NAMES.join(", ")}`, scenarioNames);
const options = command
  .parse()
  .opts<{ vault?: string; recall?: string; lessons?: string; languages?: string; weed?: string; only?: string[] }>();
if (!existsSync(LAUNCHER)) command.error("The program is not built. Run `npm run build` first.");

/** npm runs a script in the package's folder, and tells in INIT_CWD where the user is. */
function existing(value: string): string {
  const path = resolve(process.env.INIT_CWD ?? ".", value);
  return existsSync(path) ? path : command.error(`${path} does not exist.`);
}

function scenarioNames(value: string): string[] {
  const names = value.split(",").map((name) => name.trim());
  const unknown = names.find((name) => !NAMES.includes(name));
  return unknown === undefined ? names : command.error(`No scenario is called "${unknown}". Use: ${NAMES.join(", ")}.`);
}

const instances: Instance[] = [];
const closeAll = () => Promise.all(instances.map((instance) => instance.close()));
for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => closeAll().finally(() => process.exit(1)));

let main: Promise<Instance> | undefined;
const bench: Bench = {
  recall: options.recall,
  lessons: options.lessons,
  languages: options.languages,
  weed: options.weed,
  main() {
    main ??= bench.separate((vault) => (options.vault ? copyVault(options.vault, vault) : generateVault(vault)));
    return main;
  },
  async separate(fill, env) {
    const instance = new Instance(env);
    instances.push(instance);
    await instance.prepare(fill);
    return instance;
  },
};

const figures: Figure[] = [];
for (const scenario of SCENARIOS.filter((each) => options.only?.includes(each.name) ?? !ON_REQUEST.includes(each))) {
  const reason = scenario.skip?.(bench);
  console.error(reason ? `Skipping ${scenario.name}: ${reason}` : `Running ${scenario.name}`);
  if (reason) continue;
  try {
    figures.push(...(await scenario.run(bench)));
  } catch (error) {
    console.error(`${scenario.name} failed: ${errorMessage(error)}`);
    process.exitCode = 1;
  }
  await Promise.all(instances.map((instance) => instance.disconnect()));
}
await closeAll();

const machine = `Node ${process.version}, ${availableParallelism()} cores, load ${loadavg()[0]?.toFixed(1)}`;
console.log(`\n${options.vault ?? "Generated vault"}; ${machine}\n\n${formatTable(figures)}`);
