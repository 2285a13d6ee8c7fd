import { execFile } from "node:child_process";
import { appendFileSync, mkdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { runHook } from "../harness/hook.ts";
import type { Instance } from "../harness/instance.ts";
import { median, timed } from "../harness/measure.ts";
import { modelSettings } from "../harness/model.ts";
import { Random } from "../harness/random.ts";
import type { Scenario } from "../harness/scenario.ts";
import coding from "./coding-prompts.json" with { type: "json" };

const RUNS = 40;
const CONVERSATIONS = 10_000;
const LESSONS = 100;
const MB = 1024 * 1024;
const EXPORT_BYTES = 1024 * MB;

const WORDS = coding.prompts.join(" ").match(/[a-z]+/gi) ?? [];

function sentence(random: Random, words: number): string {
  return `${Array.from({ length: words }, () => random.pick(WORDS)).join(" ")}.`;
}

function fillVault(vault: string): void {
  const random = new Random(1);
  const lesson = () => `### [2026-01-01] ${sentence(random, 6)}\n**Solution:** ${sentence(random, 40)}\n`;
  mkdirSync(join(vault, "10_projects", "shop"), { recursive: true });
  writeFileSync(
    join(vault, "10_projects", "shop", "90-lessons.md"),
    Array.from({ length: LESSONS }, lesson).join("\n"),
  );
}

/** A ChatGPT export. As in a real one, most of its bytes are tools' output, `filler` bytes for each turn. */
function writeExport(file: string, turns: number, filler: number, isEnough: (count: number) => boolean): void {
  const random = new Random(2);
  const output = "result ".repeat(filler / 7);
  writeFileSync(file, "[");
  for (let count = 0; !isEnough(count); count++) {
    const messages = Array.from({ length: turns }).flatMap(() => [
      ["user", sentence(random, 15)],
      ["tool", output],
      ["assistant", sentence(random, 80)],
    ]);
    const nodes = messages.map(([role, text], at) => {
      const content = { content_type: "text", parts: [text] };
      return [
        `n${at}`,
        { parent: `n${at - 1}`, message: { author: { role }, create_time: 1.7e9 + count * 600 + at, content } },
      ];
    });
    appendFileSync(
      file,
      (count > 0 ? "," : "") + JSON.stringify({ id: `c${count}`, mapping: Object.fromEntries(nodes) }),
    );
  }
  appendFileSync(file, "]");
}

/** Linux only. */
function peakMegabytes(pid: number | undefined): number {
  return Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1] ?? 0) / 1024;
}

function startImport(hive: Instance, file: string) {
  return promisify(execFile)(process.execPath, [hive.launcher, "import", file, "--project", "shop", "--json"], {
    env: hive.env,
  });
}

/** Whole processes, as a host runs them, each in turn with a Node that does nothing. */
async function promptTimes(hive: Instance, round: string): Promise<{ hook: number; node: number }> {
  const cwd = join(hive.home, "shop");
  await runHook(hive, "start", { session_id: round, cwd });
  const [hook, node]: [number[], number[]] = [[], []];
  for (const prompt of coding.prompts.filter((_, at) => at % (coding.prompts.length / RUNS) === 0)) {
    hook.push(await timed(() => runHook(hive, "prompt", { session_id: round, cwd, prompt })));
    await runHook(hive, "turn", { session_id: round, cwd, last_assistant_message: "Done." });
    node.push(await timed(() => promisify(execFile)(process.execPath, ["-e", "0"], { env: hive.env })));
  }
  return { hook: median(hook), node: median(node) };
}

/** All the conversations are in the prompts' own project and made of their words, which is the slowest case. */
export const hookTime: Scenario = {
  name: "hook-time",
  async run(bench) {
    const hive = await bench.separate(fillVault, await modelSettings());
    await hive.start();
    const few = await promptTimes(hive, "few");
    const file = join(hive.home, "conversations.json");
    writeExport(file, 2, 0, (count) => count === CONVERSATIONS);
    await startImport(hive, file);
    const many = await promptTimes(hive, "many");
    await hive.stop();
    return [
      {
        name: "Prompt hook, p50",
        value: few.hook,
        unit: "ms",
        target: { atMost: 3 * few.node },
        baseline: { name: "node -e 0", value: few.node },
      },
      {
        name: "Prompt hook with 10,000 conversations, p50",
        value: many.hook,
        unit: "ms",
        target: { atMost: 2 * few.hook },
        baseline: { name: "with none", value: few.hook },
      },
    ];
  },
};

export const importing: Scenario = {
  name: "import",
  skip: () => (process.platform === "linux" ? undefined : "it reads peak memory from /proc"),
  async run(bench) {
    const hive = await bench.separate(fillVault, await modelSettings());
    const file = join(hive.home, "conversations.json");
    writeExport(file, 10, 20_000, () => statSync(file).size >= EXPORT_BYTES);
    await hive.start();
    const running = startImport(hive, file);
    let command = 0;
    const watch = setInterval(() => {
      if (running.child.exitCode === null) command = Math.max(command, peakMegabytes(running.child.pid));
    }, 50);
    const ms = await timed(() => running).finally(() => clearInterval(watch));
    const daemon = peakMegabytes(hive.daemonPid);
    await hive.stop();
    return [
      { name: "Import of 1 GB, turns", value: JSON.parse((await running).stdout).turns, unit: "" },
      { name: "Import of 1 GB, time", value: ms / 1000, unit: "s" },
      { name: "Import of 1 GB, the command's peak memory", value: command, unit: "MB" },
      { name: "Import of 1 GB, with the daemon's peak", value: command + daemon, unit: "MB", target: { atMost: 500 } },
    ];
  },
};
