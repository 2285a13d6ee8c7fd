import { expect, test } from "vitest";
import { hive } from "../../support/parts.ts";

const LESSONS = "10_projects/api/90-lessons.md";
const lessons = `# Lessons

### [2026-01-05] Retry three times
**Superseded:** by [2026-03-14] Retry with jitter
**Problem:** Clients retry after an outage, and the retries pile up
**Solution:** Retry three times in a row

### [2026-03-14] Retry with jitter
**Problem:** Each client reconnected at once
**Solution:** Add a random delay
**Tags:** \`#network\`

### [2026-04-01] Store UTC
**Problem:** Reports moved by an hour
`;
const titles = ({ text }) => text.match(/^### .*/gm) ?? [];

test("a flag is no exclusion in a question, and a keyword search says what it excluded", async () => {
  const { call } = await hive({ files: { "n/shell.md": "Never run rm -rf on the photo share.\n" } });
  expect((await call("vault_ask", { question: "When is rm -rf safe" })).text).toContain("n/shell.md");
  expect((await call("vault_search", { query: "why not rm -rf?" })).text).toContain("n/shell.md");
  expect((await call("vault_search", { query: "rm -rf" })).text).toMatch(/exclu.*rf|rf.*exclu/);
});

test("conflict copies and the files that Obsidian excludes come last, marked", async () => {
  const { call } = await hive({
    files: {
      ".obsidian/app.json": '{"userIgnoreFilters":["Archive/","/draft$|draft\\\\.md$/"]}',
      "p/Plan.md": "We moved it, and so the boiler service is on 9 May.\n",
      "p/Plan.sync-conflict-20260301-101500-ABCDEFG.md": "Boiler service: 2 May.\n",
      "p/Plan (conflicted copy 2026-03-01).md": "Boiler service: 3 May.\n",
      "Archive/Boiler service.md": "Boiler service of 2019.\n",
      "p/draft.md": "Boiler service?\n",
    },
  });
  for (const reply of [
    await call("vault_search", { query: "boiler service" }),
    await call("vault_ask", { question: "When is the boiler service?" }),
  ]) {
    const [first, ...rest] = titles(reply);
    expect(first).toContain("p/Plan.md");
    expect(rest.map((title) => /\[(conflict copy|excluded in Obsidian)/.test(title))).toEqual([true, true, true, true]);
  }
});

test("every way to look for a lesson knows its words' forms and its tags", async () => {
  const { call } = await hive({ files: { [LESSONS]: lessons } });
  for (const [tool, args] of [
    ["recall", { project: "api", query: "reconnecting" }],
    ["capture_lesson", { project: "api", find: "retries" }],
    ["vault_search", { query: "retries", rank_by: "hybrid" }],
    ["vault_search", { query: "retries", tag_filter: "network" }],
  ]) {
    const { text } = await call(tool, args);
    expect(text, tool).toContain("Retry with jitter");
    expect(text, tool).not.toMatch(/three times|UTC/);
  }
  expect((await call("vault_query", { path: LESSONS, heading: "Store UTC" })).text).toContain("Reports moved");
});

test("a retired lesson is marked, and comes after its successor though it matches better", async () => {
  const { call } = await hive({ files: { [LESSONS]: lessons } });
  const { text } = await call("vault_search", { query: "retry" });
  expect(text).toMatch(/Retry with jitter[\s\S]*Retry three times \(retired\)/);
  expect(text).not.toContain("in a row");
  const asked = titles(await call("vault_ask", { question: "Do retries pile up after an outage?" }));
  expect(asked).toEqual([expect.stringMatching(/jitter'[^[]*$/), expect.stringMatching(/three times.*\[retired\]/)]);
});

test("a hit shows only the properties that it has, and a scan says how many lines it left out", async () => {
  const { call } = await hive({ files: { "n/a.md": `---\ntype: adr\n---\n${"otter\n".repeat(7)}` } });
  const { text } = await call("vault_search", { query: "otter", ranked: false });
  expect(text).toMatch(/type=adr/);
  expect(text).not.toMatch(/status=|tags=|created=/);
  expect(text).toMatch(/2 more/);
});

test("vault_ask keeps a list's lines, and scores a poor match low", async () => {
  const { call } = await hive({ files: { "n/a.md": "Packing\n- tent\n- stove\n" } });
  const { text } = await call("vault_ask", { question: "Which stove did the Norwegian expedition buy in Oslo?" });
  expect(text).toContain("> - tent\n> - stove");
  expect(Number(/score: ([\d.]+)/.exec(text)[1])).toBeLessThan(0.3);
});
