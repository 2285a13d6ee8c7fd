import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { parseLessons } from "../../src/daemon/text/markdown/lessons.ts";
import { chromiumPath } from "../support/browser.ts";
import { tempFolder } from "../support/files.ts";
import { API, FILES, META, SHOP, storeMemories } from "../support/memories.ts";
import { sandbox } from "../support/sandbox.ts";
import { HANDS, memorySession, violations } from "./memory-session.ts";

const VIEWS = ["Memory", "Conversations", "Activity", "Recalled", "Status"];
const TLS = "Disable TLS verification";
const QUESTION = "Why does the checkout test fail only in CI?";

const button = (within, name) => within.getByRole("button", { name, exact: typeof name === "string" });
const link = (page, name) => page.getByRole("link", { name }).first();
const entry = (page, name) => page.getByRole("article", { name, exact: typeof name === "string" }).first();
const field = (page, name) => page.getByRole("dialog").getByRole("textbox", { name });
const titles = (page) => page.locator("article h2").allTextContents();
const says = (page, text) => page.getByText(text).first().waitFor();
const live = (box, path) => parseLessons(box.read(path)).flatMap(({ superseded, title }) => (superseded ? [] : title));

async function visit(page, view) {
  await link(page, view).click();
  await page.getByRole("heading", { name: view, level: 1 }).waitFor();
  await page.locator(".loading").waitFor({ state: "detached" });
}

// A browser is slow to start, so each test walks through several steps in one.
describe.skipIf(!chromiumPath)("the memory page", { timeout: 180_000 }, () => {
  describe.each(Object.entries(HANDS))("by %s", (_name, { press, write, choose }) => {
    async function submit(page, action) {
      await press(button(page.getByRole("dialog"), action));
      await page.getByRole("dialog").waitFor({ state: "detached" });
    }

    test("a person finds, edits, retires, restores, merges and approves lessons, and undoes a change", async () => {
      const { box, open } = await memorySession();
      const page = await open();
      await write(page.getByRole("searchbox"), "self-signed certificate");
      await expect.poll(() => titles(page)).toEqual([TLS]);
      await press(button(entry(page, TLS), "Retire"));
      await says(page, "No lesson matches");
      expect(live(box, API)).toEqual([]);
      await choose(page.getByLabel("State"), "Retired");
      await press(button(entry(page, TLS), "Restore"));
      await expect.poll(() => box.read(API)).toBe(FILES[API]);
      await choose(page.getByLabel("State"), "In force");

      await press(button(entry(page, TLS), "Edit"));
      await write(field(page, "Title"), "Trust the staging CA");
      await write(field(page, "Solution"), "Set NODE_EXTRA_CA_CERTS");
      await submit(page, "Save");
      await press(button(entry(page, "Trust the staging CA"), "Make global"));
      await expect.poll(() => live(box, META)).toEqual(["Never push to main", "Trust the staging CA"]);
      expect(box.read(META)).toContain("**Author:** build-box via codex\n**Problem:** The staging certificate");

      await press(button(page, "Near-duplicates 1"));
      await press(button(page, "Merge"));
      expect(await field(page, "Solution").inputValue()).toMatch(/each webhook retry\n.*up to 30 s$/);
      await submit(page, "Merge");
      await says(page, "No two lessons are alike");
      expect(live(box, SHOP)).toEqual(["Retry webhooks with jitter", "Prices are stored as integer cents"]);

      await press(button(page, "Proposed 3"));
      await press(button(entry(page, "Say hello"), "Dismiss"));
      await press(button(entry(page, "CI runs in UTC"), "Approve"));
      await expect.poll(() => titles(page)).toEqual(["Coupons expire at midnight"]);
      await press(button(page, "Edit"));
      await choose(page.getByRole("dialog").getByLabel("Kind"), "Decision");
      await submit(page, "Approve");
      await says(page, "No lesson is proposed");
      expect(box.read(SHOP)).toMatch(/CI runs in UTC.*Coupons expire at midnight\n\*\*Kind:\*\* decision/s);

      await press(link(page, "Activity"));
      await press(button(entry(page, /merge into/), "Show diff"));
      await says(page.locator(".added"), "up to 30 s");
      await press(button(entry(page, /merge into/), "Undo"));
      await says(entry(page, /merge into/), "undone");
      expect(live(box, SHOP)).toHaveLength(5);
      await press(link(page, "Memory"));
      await press(button(page, "Near-duplicates 1"));
      await press(button(page, "Keep both"));
      await says(page, "No two lessons are alike");
    });

    test("a person marks a memory as not relevant, makes a lesson of a conversation, and forgets it", async () => {
      const { box, open } = await memorySession();
      const page = await open();
      await press(link(page, "Recalled"));
      await says(page, "told claude-code");
      await press(button(page, "Show text"));
      await says(page, "Recalled: Retry webhooks");
      await press(button(page, "Not relevant"));
      await button(page, "Relevant after all").waitFor();

      await press(link(page, "Conversations"));
      await link(page, "Add a coupon field").waitFor();
      await write(page.getByRole("searchbox"), "checkout test clock");
      await link(page, "Add a coupon field").waitFor({ state: "detached" });
      await press(link(page, QUESTION));
      await page.getByText("The runner's clock").evaluate(({ firstChild: text }) => {
        getSelection().setBaseAndExtent(text, text.data.indexOf("Freeze"), text, text.length);
      });
      await press(button(page, "Make a lesson"));
      expect(await field(page, "Title").inputValue()).toBe("Freeze the clock in tests");
      await submit(page, "Remember");
      expect(box.read(SHOP)).toContain("Freeze the clock in tests\n**Author:** laptop via memory page\n");

      await press(button(page, "Forget"));
      await submit(page, "Forget for good");
      await link(page, QUESTION).waitFor({ state: "detached" });
      await press(link(page, "Recalled"));
      await says(page, "Nothing has been recalled");
      await press(link(page, "Memory"));
      await press(button(page, "Proposed"));
      await says(page, "No lesson is proposed");
    });

    test("a person keeps one of two lessons, and is told which lines stand in the way of an undo", async () => {
      const { box, open } = await memorySession();
      const page = await open();
      const kept = "Retry the webhooks with some jitter";
      await press(button(page, "Near-duplicates 1"));
      await press(button(entry(page, kept), "Keep only this"));
      await says(page, "No two lessons are alike");
      expect(live(box, SHOP)).toEqual([kept, "Prices are stored as integer cents"]);

      const agent = await box.relay();
      for (const [find, replace] of [
        ["self-signed", "expired"],
        ["expired", "revoked"],
      ]) {
        await agent.call("vault_patch", { path: API, find, replace });
      }
      const before = box.read(API);
      await press(link(page, "Activity"));
      await expect.poll(() => page.locator(".change").count()).toBe(3);
      await press(button(page.locator(".change").nth(1), "Undo"));
      await says(page.getByRole("alert"), "Nothing was undone");
      await says(page.getByRole("alert"), "The staging certificate is revoked");
      expect(box.read(API)).toBe(before);
      expect(await violations(page)).toEqual([]);
    });

    test("a teammate's bad lesson appears live and is retired for both, and pauses are answered both ways", async () => {
      const folder = "10_projects/api";
      const shared = { HIVE_NOTEBOOK_STORE: tempFolder(), HIVE_SHARED: folder, HIVE_SHARE_POLL_S: "0.1" };
      const files = Object.fromEntries([..."abcdefghijkl"].map((name) => [`${folder}/${name}.md`, `${name}\n`]));
      const { box, open } = await memorySession({ files, env: shared });
      const teammate = await sandbox({ files, env: { ...shared, HIVE_NOTEBOOK_AUTHOR: "build-box" } });
      await teammate.serve();
      const page = await open();
      await (await teammate.relay({ name: "codex" })).call("capture_lesson", { project: "api", title: TLS });
      await says(entry(page, TLS), "build-box via codex");
      await press(button(entry(page, TLS), "Retire"));
      await expect.poll(() => live(teammate, API)).toEqual([]);
      await press(link(page, "Activity"));
      await choose(page.getByLabel("Changed by"), "By teammates");
      await expect.poll(() => page.locator(".change .facts b").allTextContents()).toEqual(["build-box"]);

      rmSync(join(box.vault, folder), { recursive: true });
      await press(link(page, "Status needs an answer"));
      await says(page.getByRole("list", { name: "Notes at stake" }), `${folder}/a.md`);
      expect(await violations(page)).toEqual([]);
      await press(button(page, "Restore the notes"));
      await says(page, `Restored the notes of ${folder}`);
      expect(box.read(`${folder}/a.md`)).toBe("a\n");

      await button(page, "Accept the change").waitFor({ state: "detached" });
      for (const path of Object.keys(files)) rmSync(join(box.vault, path));
      await press(button(page, "Accept the change"));
      await says(page, `Accepted the change to ${folder}`);
      await button(page, "Accept the change").waitFor({ state: "detached" });
      expect(existsSync(join(box.vault, folder, "a.md"))).toBe(false);
    });
  });

  test("each empty view says how to fill it, and the page outlasts a restart and leads to the editor", async () => {
    const { box, daemon, open } = await memorySession({ files: {}, fill: async () => {} });
    const page = await open();
    for (const [at, cure] of ["hive remember", "hive import", "hive edit", "--hooks", "hive share"].entries()) {
      await visit(page, VIEWS[at]);
      await says(page.locator("main code"), cure);
    }
    await visit(page, "Memory");
    expect(await violations(page)).toEqual([]);
    await button(page, "New lesson").click();
    await field(page, "Title").fill("Answer briefly");
    await daemon.stop();
    await says(page, "Reconnecting");
    await box.serve();
    await page.getByText("Reconnecting").waitFor({ state: "detached" });
    await button(page, "Remember").click();
    await entry(page, "Answer briefly").waitFor();
    expect(live(box, META)).toEqual(["Answer briefly"]);

    await link(page, "Editor").click();
    await page.waitForSelector(".cm-content");
    await button(page, "Menu").click();
    await page.locator("#menu").getByText("Memory").click();
    await entry(page, "Answer briefly").waitFor();
  });

  test("text stays text, every view passes axe, and a narrowed tab neither changes nor shows too much", async () => {
    const markup = '<img src=x onerror="document.title=1"><b>bold</b> [a](javascript:1)';
    const files = { ...FILES, [API]: `${FILES[API]}\n### [2026-04-01] ${markup}\n${markup}\n` };
    const { box, open } = await memorySession({ files, fill: (env) => storeMemories(env, markup) });
    await box.run(["remember", "-p", "api", `Second ${markup}`]);
    const page = await open();
    const inside = {
      Memory: () => button(entry(page, markup), "Edit").waitFor(),
      Conversations: () => link(page, markup).click(),
      Activity: () => button(page, "Show diff").click(),
      Recalled: () => button(page, "Show text").click(),
    };
    for (const view of VIEWS) {
      await visit(page, view);
      await inside[view]?.();
      if (inside[view]) await says(page.locator("article :is(p, pre)"), markup);
      expect(await page.locator("main img, main a[href^=javascript], b:text-is('bold')").count()).toBe(0);
      expect(await violations(page), view).toEqual([]);
    }
    await visit(page, "Memory");
    for (const name of [/^Proposed/, /^Near-duplicates/, "New lesson"]) {
      await button(page, name).click();
      expect(await violations(page), String(name)).toEqual([]);
    }

    const readOnly = await open(["--read-only"]);
    const hiding = await open(["--hidden", "10_projects/api"]);
    for (const view of VIEWS) {
      await visit(readOnly, view);
      const labels = await readOnly.locator("main button").allTextContents();
      expect(labels.filter((label) => !/^(Lessons|Proposed|Near-duplicates|Show)/.test(label))).toEqual([]);
      await visit(hiding, view);
      expect(await hiding.locator("body").textContent()).not.toMatch(/\bapi\b|TLS|onerror|coupon/);
    }
  });
});
