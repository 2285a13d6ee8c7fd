/** A daemon with made-up memories, its memory page in Chromium, and a person who uses it by mouse or by keyboard. */
import axe from "axe-core";
import { chromium } from "playwright-core";
import { expect, onTestFinished } from "vitest";
import { chromiumPath } from "../support/browser.ts";
import { FILES, storeMemories } from "../support/memories.ts";
import { sandbox } from "../support/sandbox.ts";

export async function memorySession({ files = FILES, env = {}, fill = storeMemories } = {}) {
  const box = await sandbox({ files, env: { SSH_CONNECTION: "test", HIVE_NOTEBOOK_AUTHOR: "laptop", ...env } });
  const launching = chromium.launch({ executablePath: chromiumPath });
  onTestFinished(async () => (await launching).close());
  await fill(box.env);
  const daemon = await box.serve();
  const context = await (await launching).newContext();
  context.setDefaultTimeout(20_000);
  const faults = [];
  context.on("weberror", (error) => faults.push(error.error().message));
  context.on("console", (message) => /Content Security Policy/.test(message.text()) && faults.push(message.text()));
  onTestFinished(() => expect(faults).toEqual([]));

  async function open(flags = []) {
    const [page, { stdout }] = await Promise.all([context.newPage(), box.run(["memory", "--print", ...flags])]);
    await page.goto(stdout.trim());
    await page.getByRole("button", { name: "Lessons" }).waitFor();
    return page;
  }
  return { box, daemon, open };
}

async function tabTo(target) {
  await target.waitFor();
  for (let presses = 0; !(await target.evaluate((element) => element === document.activeElement)); presses++) {
    if (presses > 150) throw new Error(`Tab never reaches ${target}`);
    await target.page().keyboard.press("Tab");
  }
  return target.page().keyboard;
}

export const HANDS = {
  mouse: {
    press: (target) => target.click(),
    write: (target, text) => target.fill(text),
    choose: (target, label) => target.selectOption({ label }),
  },
  keyboard: {
    press: async (target) => (await tabTo(target)).press("Enter"),
    async write(target, text) {
      const keyboard = await tabTo(target);
      await keyboard.press("ControlOrMeta+A");
      await keyboard.press("Backspace");
      await keyboard.insertText(text);
    },
    async choose(target, label) {
      const keyboard = await tabTo(target);
      const steps = (await target.locator("option").allTextContents()).indexOf(label);
      for (const key of ["Home", ...Array(steps).fill("ArrowDown")]) await keyboard.press(key);
    },
  },
};

/** What axe finds wrong with the page as it is, in both themes. */
export async function violations(page) {
  await page.evaluate(`window.axe || (0, eval)(${JSON.stringify(axe.source)})`);
  const found = [];
  for (const colorScheme of ["dark", "light"]) {
    await page.emulateMedia({ colorScheme });
    const { violations } = await page.evaluate(() => window.axe.run());
    found.push(...violations.map(({ id, nodes }) => `${colorScheme} ${id}: ${nodes[0].html}`));
  }
  return found;
}
