/** How soon each view of the memory page shows its data, with years of lessons, conversations and changes behind it. */
import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import Database from "better-sqlite3";
import pino from "pino";
import { chromium, type Page } from "playwright-core";
import { loadSettings, type Settings } from "../../src/common/settings/load.ts";
import { LAUNCHER } from "../../src/common/system/installation.ts";
import { DAY_MS } from "../../src/common/time.ts";
import { Recalled } from "../../src/daemon/conversations/recalled.ts";
import { formatConversation } from "../../src/daemon/text/conversation.ts";
import { formatLesson } from "../../src/daemon/text/markdown/lessons.ts";
import { findChromium } from "../harness/chromium.ts";
import { median } from "../harness/measure.ts";
import type { Figure, Scenario } from "../harness/scenario.ts";

const PROJECTS = 50;
const LESSONS = 5000;
const CONVERSATIONS = 10_000;
const CHANGES = 100_000;
/** These go through the daemon. Their rows are then copied, since each write waits for the disk. */
const REAL_CHANGES = 100;
const ROUNDS = 7;
const TARGET = { atMost: 300 };

/** What each view shows once it has its data. Memory comes last, because the page opens on it. */
const VIEWS = {
  Conversations: ".conversations .subject",
  Activity: ".change",
  Recalled: ".telling",
  Status: ".status .entry",
  Memory: ".lesson",
};

const times = (count: number) => Array.from({ length: count }, (_, n) => n);
const words = (seed: number, count: number) =>
  times(count)
    .map((n) => `w${((seed * 7919 + n * n * 104_729 + seed * n * 31) % 20_011).toString(36)}`)
    .join(" ");
const daysAgo = (days: number) => new Date(Date.now() - days * DAY_MS).toISOString();

function writeLessons(vault: string): void {
  for (const project of times(PROJECTS)) {
    const lessons = times(LESSONS / PROJECTS).map((n) => {
      const seed = n * PROJECTS + project;
      const author = { machine: `machine-${seed % 5}`, host: "codex" };
      const draft = { title: words(seed, 6), problem: words(seed + 1e4, 25), solution: words(seed + 2e4, 30), author };
      return formatLesson(draft, daysAgo(seed % 900).slice(0, 10));
    });
    mkdirSync(join(vault, `10_projects/p${project}`), { recursive: true });
    writeFileSync(join(vault, `10_projects/p${project}/90-lessons.md`), lessons.join("\n"));
  }
}

function storeConversations(settings: Settings): void {
  const folder = join(settings.stateDir, "conversations");
  mkdirSync(folder, { recursive: true });
  const recalled = new Recalled({ settings, log: pino({ level: "silent" }) });
  for (const n of times(CONVERSATIONS)) {
    const id = n.toString(16).padStart(12, "0");
    const [project, time, prompt] = [`10_projects/p${n % PROJECTS}`, daysAgo(n / 20), words(n, 15)];
    const header = { id, host: "codex", project, repository: "", title: prompt, started: time };
    const turn = { time, prompt, answer: words(n + 3e4, 60), files: [] };
    writeFileSync(join(folder, `${id}.md`), formatConversation(header, [turn]));
    const memories = [{ key: id, kind: "lesson", title: words(n, 6), source: `${project}/90-lessons.md` }] as const;
    recalled.record({ host: "codex", event: "prompt", conversation: id, project, prompt, text: turn.answer, memories });
  }
  recalled.close();
}

function multiplyChanges(settings: Settings): void {
  const db = new Database(join(settings.stateDir, "changes.db"));
  const last = Number(db.prepare("SELECT max(id) FROM changes").pluck().get());
  const copies = `WITH RECURSIVE copies (shift) AS (
    SELECT ${last} UNION ALL SELECT shift + ${last} FROM copies LIMIT ${CHANGES / REAL_CHANGES - 1})`;
  db.exec(`${copies} INSERT INTO changes (id, at, author, via, subject)
             SELECT id + shift, at, author, via, subject FROM changes, copies;
           ${copies} INSERT INTO files (change, path, before, after)
             SELECT change + shift, path, before, after FROM files, copies;`);
  db.close();
}

/** Runs `start` in the page, and gives the page's clock before it and at the frame that shows `selector`. */
function shown(page: Page, selector: string, start = ""): Promise<{ began: number; ended: number }> {
  return page.evaluate(`new Promise((resolve) => {
    const began = performance.now();
    ${start};
    const look = () => requestAnimationFrame(() =>
      document.querySelector(${JSON.stringify(selector)}) ? resolve({ began, ended: performance.now() }) : look());
    look();
  })`);
}

export const memoryPage: Scenario = {
  name: "memory-page",
  skip: () => (findChromium() ? undefined : "Chromium is not on PATH"),
  async run(bench) {
    const hive = await bench.separate(writeLessons);
    const agent = await hive.connect();
    for (const n of times(REAL_CHANGES))
      await agent.call("vault_write", { path: `log-${n % 10}.md`, content: words(n, 20) });
    await hive.disconnect();
    await hive.stop();
    const settings = loadSettings(hive.env);
    storeConversations(settings);
    multiplyChanges(settings);
    await hive.start();
    const catalog = new Database(join(settings.stateDir, "conversations.db"), { fileMustExist: false });
    const listed = () => catalog.prepare("SELECT count(*) FROM conversations").pluck().get();
    while (listed() !== CONVERSATIONS) await sleep(500);
    catalog.close();
    // The first view is then the first thing that a new daemon is asked.
    await hive.start();

    const browser = await chromium.launch({ executablePath: findChromium() });
    try {
      const page = await browser.newPage();
      const link = execFileSync(process.execPath, [LAUNCHER, "memory", "--print"], { env: hive.env, stdio: "pipe" });
      await page.goto(link.toString().trim(), { waitUntil: "commit" });
      const first = (await shown(page, VIEWS.Memory)).ended;
      const samples = new Map<string, number[]>();
      const note = (name: string, ms: number) => samples.set(name, [...(samples.get(name) ?? []), ms]);
      for (const _round of times(ROUNDS)) {
        for (const [name, selector] of Object.entries(VIEWS)) {
          const { began, ended } = await shown(page, selector, `location.hash = "view=${name.toLowerCase()}"`);
          note(`${name} view`, ended - began);
        }
        await page.reload({ waitUntil: "commit" });
        note("a load of the whole page", (await shown(page, VIEWS.Memory)).ended);
      }
      return [
        ...[...samples].map(
          ([name, ms]): Figure => ({
            name: `Memory page, ${name}, p50`,
            value: median(ms),
            unit: "ms",
            target: TARGET,
          }),
        ),
        { name: "Memory page, the first load after a start", value: first, unit: "ms" },
      ];
    } finally {
      await browser.close();
    }
  },
};
