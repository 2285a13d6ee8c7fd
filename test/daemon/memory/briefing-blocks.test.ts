import { join } from "node:path";
import { expect, test } from "vitest";
import { initRepository, tempFolder, writeFiles } from "../../support/files.ts";
import { workplace } from "../../support/hooks.ts";
import { storeMemories } from "../../support/memories.ts";
import { hive } from "../../support/parts.ts";

const entry = (title, kind, text = "") => `\n### [2026-01-01] ${title}\n**Kind:** ${kind}\n${text}\n`;
const many = (count, make) => Array.from({ length: count }, (_, n) => make(n)).join("");

async function started(files) {
  const HOME = tempFolder();
  await storeMemories({ HOME });
  return hive({ files, env: { HOME } });
}

test("a briefing tells the rules, preferences, decisions and last conversation of its own project", async () => {
  const h = await started({
    "10_projects/shop/00-context.md": "---\nid: shop\n---\n# Shop\nNever push to main.\n%% private %%\n",
    "10_projects/shop/90-lessons.md": entry("Use tabs", "preference") + entry("Keep cents", "decision"),
    "10_projects/api/90-lessons.md": entry("Use spaces", "preference"),
    "00_meta/90-lessons.md": entry("Answer briefly", "preference"),
  });
  const { text } = await h.call("session_briefing", { project: "shop" });
  expect(text).toContain("## Context\n**Shop**\nNever push to main.\n\n");
  expect(text).toMatch(/## Preferences\n- Use tabs.*\n- Answer briefly.*for every project/);
  expect(text).toMatch(/## Where the Last Conversation Stopped\nIn claude-code.*\n.*checkout test/);
  expect(text).toContain("## Recent Decisions\n- Keep cents");
  expect(text).not.toMatch(/Use spaces|private|coupon field/);
  expect((await h.call("session_briefing", { project: "api" })).text).not.toMatch(/checkout|Use tabs/);
  const hiding = h.as("a", { rules: { hiddenPaths: ["Diary"] } });
  expect((await hiding("session_briefing", { project: "shop" })).text).not.toContain("checkout");
});

test("every block and every preference is told within the budget, however much there is", async () => {
  const h = await started({
    "10_projects/shop/00-context.md": many(500, (n) => `規則 ${n} ${"word ".repeat(30)}\n`),
    "10_projects/shop/11-tasks.md": many(500, (n) => `- [ ] Task ${n}\n`),
    "10_projects/shop/90-lessons.md": ["preference", "decision", "lesson"]
      .map((kind) => many(40, (n) => entry(`${kind} ${n}`, kind, "word ".repeat(200))))
      .join(""),
  });
  const { text } = await h.call("session_briefing", { project: "shop", max_tokens: 2000 });
  expect(Buffer.byteLength(text)).toBeLessThanOrEqual(8000);
  expect(text.match(/^- preference \d+$/gm)).toHaveLength(40);
  for (const told of ["規則 0", "Task 0", "decision 39", "lesson 39", "checkout test"]) expect(text).toContain(told);
});

test("a repository without a project is still told the preferences for every project", async () => {
  const h = await started({ "00_meta/90-lessons.md": entry("Answer briefly", "preference") });
  const cwd = join(tempFolder({ "new/a.ts": "" }), "new");
  initRepository(cwd);
  const { text } = await h.as("a", { cwd })("session_briefing");
  expect(text).toMatch(/no project yet.*## Preferences\n- Answer briefly/s);
  expect(text).not.toContain("checkout");
});

test("a hook tells a repository the due tasks of its own project alone", async () => {
  const due = (what) => `- [ ] ${what} 📅 2026-01-01\n`;
  const { box, hook } = await workplace({
    files: { "Home.md": due("Pay rent"), "10_projects/bees/a.md": due("Feed") },
  });
  await box.serve();
  const other = join(box.home, "other");
  writeFiles(other, { "a.ts": "" });
  initRepository(other);
  const [own, unknown] = [await hook("start"), await hook("start", { session_id: "two", cwd: other })];
  expect(own).toContain("## Due or Overdue\n- 2026-01-01 Feed");
  expect(unknown).toContain("no project yet");
  expect(own + unknown).not.toContain("Pay rent");
});
