import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { chromium, type Page } from "playwright-core";
import { LAUNCHER } from "../../src/common/system/installation.ts";
import { findChromium } from "../harness/chromium.ts";
import type { McpClient } from "../harness/mcp-client.ts";
import { median, peakMegabytes, percentile, sampleDuring, timed } from "../harness/measure.ts";
import type { Scenario } from "../harness/scenario.ts";

const NOTE_BYTES = 1024 * 1024;
const WARM_UP = 10;
const KEYSTROKES = 100;
const EDITS = 30;
const SUGGESTIONS = 200;
const LIST_ITEMS = 400_000;

function longNote(): string {
  let text = "# A long note\n\nDraft 0 is the present one.\n\n";
  for (let part = 1; text.length < NOTE_BYTES; part++)
    text += `## Part ${part}\n\n${`A sentence of part ${part}, with **bold** words and a [[link]]. `.repeat(12)}\n\n- One\n- Two\n\n`;
  return text;
}

/** From the key's event until the text is in the page and laid out. The wait for the display's next frame is left out. */
async function keystrokes(page: Page): Promise<number[]> {
  await page.evaluate(`{
    const content = document.querySelector("#editor .cm-content");
    const keystrokes = (window.keystrokes = []);
    let pressed;
    addEventListener("keydown", (event) => { pressed = event.timeStamp; }, true);
    addEventListener("input", async () => {
      // CodeMirror handles the key in a mutation observer, which is ahead in the queue of microtasks.
      await null;
      content.getBoundingClientRect();
      keystrokes.push(performance.now() - pressed);
    });
  }`);
  await page.keyboard.type("some words ".repeat(KEYSTROKES).slice(0, WARM_UP + KEYSTROKES), { delay: 60 });
  return (await page.evaluate<number[]>("keystrokes")).slice(WARM_UP);
}

/** From the tool call until the frame that shows its text. */
async function agentEdit(page: Page, agent: McpClient, draft: number): Promise<number> {
  await page.evaluate(`void (window.seen = new Promise((resolve) => {
    const content = document.querySelector("#editor .cm-content");
    const observer = new MutationObserver(() => {
      if (!content.textContent.includes("Draft ${draft} is")) return;
      observer.disconnect();
      requestAnimationFrame(() => resolve(Date.now()));
    });
    observer.observe(content, { subtree: true, childList: true, characterData: true });
  }))`);
  const called = Date.now();
  await agent.call("replace_text", { search: `Draft ${draft - 1} is`, replace: `Draft ${draft} is` });
  return (await page.evaluate<number>("seen")) - called;
}

export const editor: Scenario = {
  name: "editor",
  skip: () => (findChromium() ? undefined : "Chromium is not on PATH"),
  async run(bench) {
    const hive = await bench.separate((vault) => {
      mkdirSync(vault);
      writeFileSync(join(vault, "long.md"), longNote());
    });
    const agent = await hive.connect();
    const link = execFileSync(process.execPath, [LAUNCHER, "edit", "--print", "long.md"], {
      env: hive.env,
      cwd: hive.home,
      stdio: "pipe",
    });
    const browser = await chromium.launch({ executablePath: findChromium() });
    try {
      const page = await browser.newPage();
      await page.goto(link.toString().trim());
      await page.waitForSelector("#preview h2");
      await page.keyboard.press("ControlOrMeta+End");
      const typing = await keystrokes(page);

      await page.keyboard.press("ControlOrMeta+Home");
      await agent.call("get_structure", {});
      const edits: number[] = [];
      for (let draft = 1; draft <= WARM_UP + EDITS; draft++) edits.push(await agentEdit(page, agent, draft));
      edits.splice(0, WARM_UP);

      await page.getByRole("button", { name: "Dismiss edits" }).click();
      for (let part = 1; part <= SUGGESTIONS; part++)
        await agent.call("replace_text", {
          search: `## Part ${part}\n`,
          replace: `## Chapter ${part}\n`,
          suggest: true,
        });
      await page.getByText(`${SUGGESTIONS} suggestions to review`).waitFor();
      // Above all the suggestions, each key moves every one of them.
      await page.keyboard.press("ControlOrMeta+Home");
      await page.keyboard.press("ArrowDown");
      const amongSuggestions = await keystrokes(page);
      return [
        { name: "Keystroke in a 1 MB note, p50", value: median(typing), unit: "ms", target: { atMost: 16 } },
        { name: "Keystroke in a 1 MB note, p95", value: percentile(typing, 95), unit: "ms" },
        {
          name: `Keystroke with ${SUGGESTIONS} suggestions open, p50`,
          value: median(amongSuggestions),
          unit: "ms",
          target: { atMost: 16 },
          baseline: { name: "with none", value: median(typing) },
        },
        {
          name: `Keystroke with ${SUGGESTIONS} suggestions open, p95`,
          value: percentile(amongSuggestions, 95),
          unit: "ms",
        },
        { name: "Agent's edit on screen, 1 MB note, p50", value: median(edits), unit: "ms", target: { atMost: 50 } },
        { name: "Agent's edit on screen, 1 MB note, p95", value: percentile(edits, 95), unit: "ms" },
      ];
    } finally {
      await browser.close();
    }
  },
};

/** One client reads a short note again and again, while another opens a very long list and edits it. */
export const longList: Scenario = {
  name: "long-list",
  skip: () => (process.platform === "linux" ? undefined : "Only Linux reports a process's peak memory"),
  async run(bench) {
    const hive = await bench.separate((vault) => {
      mkdirSync(vault);
      writeFileSync(join(vault, "short.md"), "One line.\n");
      writeFileSync(
        join(vault, "list.md"),
        Array.from({ length: LIST_ITEMS }, (_, item) => `- item ${item}\n`).join(""),
      );
    });
    const [reader, agent] = [await hive.connect(), await hive.connect()];
    const read = () => reader.call("vault_query", { path: "short.md" });
    await read();
    const before = peakMegabytes(hive.daemonPid);
    const opening = timed(() => agent.call("open_document", { source: "list.md" }));
    const whileOpening = await sampleDuring(opening, read);
    const peak = peakMegabytes(hive.daemonPid);
    const whileEditing = await sampleDuring(agent.call("append", { text: "- one more" }), read);
    return [
      { name: "Opening 400,000 list items", value: await opening, unit: "ms" },
      { name: "Small call meanwhile, slowest", value: Math.max(...whileOpening), unit: "ms", target: { atMost: 200 } },
      { name: "Small call during an append to them, slowest", value: Math.max(...whileEditing), unit: "ms" },
      {
        name: "Daemon's peak memory with them open",
        value: peak,
        unit: "MB",
        target: { atMost: 500 },
        baseline: { name: "before", value: before },
      },
    ];
  },
};
