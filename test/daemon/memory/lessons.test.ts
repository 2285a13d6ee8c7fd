import { rmSync } from "node:fs";
import { join } from "node:path";
import Database from "better-sqlite3";
import { describe, expect, onTestFinished, test } from "vitest";
import { localDate } from "../../../src/common/time.ts";
import { Lessons } from "../../../src/daemon/memory/lessons.ts";
import { Access } from "../../../src/daemon/vault/access.ts";
import { Vault } from "../../../src/daemon/vault/vault.ts";
import { git, tempFolder } from "../../support/files.ts";
import { modelServer } from "../../support/model-server.ts";
import { hive, note, silent } from "../../support/parts.ts";

const API = "10_projects/api/90-lessons.md";
const lesson = (date, title, problem) => `\n### [${date}] ${title}\n**Problem:** ${problem}\n`;
const POOL = "[2025-01-01] Size the pool";
const RETRY = "[2025-02-01] Retry with jitter";
const ZONES = "[2025-03-01] Store UTC";
const files = {
  [API]: note(
    lesson("2025-01-01", "Size the pool", "Database connections ran out under load") +
      lesson("2025-02-01", "Retry with jitter", "Clients hit the database at once\nand the database fell over") +
      lesson("2025-03-01", "Store UTC", "Reports moved by an hour in spring"),
  ),
  "50_work/api/90-lessons.md": `\uFEFF${lesson("2025-01-01", "Size the pool", "Another database").replaceAll("\n", "\r\n")}`,
  "10_projects/web/00-context.md": note("Web\n"),
};
const daysAgo = (days) => new Date(Date.now() - days * 86_400_000).toISOString().slice(0, 10);
/** A second reader of the daemon's vault and lesson database. */
function beside({ settings }) {
  const lessons = new Lessons({ settings, vault: new Vault(settings), log: silent });
  onTestFinished(() => lessons.close());
  return lessons;
}
const best = (h, folder = "10_projects/api") => beside(h).best(folder, { focus: "", access: new Access([]) });
const order = async (h) => (await best(h)).map(({ heading }) => heading);
const reads = async (h) => Object.fromEntries((await best(h)).map((one) => [one.heading, one.reinforcements]));
const listed = ({ text }) => text.match(/\[\d{4}-\d\d-\d\d\] .*/g);
const capture = (h, args) => h.call("capture_lesson", { project: "api", ...args });

/** A database as the Python Hive leaves it. */
function oldDatabase(rows) {
  const file = join(tempFolder(), "lesson_reinforcement.db");
  const db = new Database(file);
  db.exec(`CREATE TABLE lesson_reinforcement (project TEXT NOT NULL, heading TEXT NOT NULL,
    reinforcements INTEGER NOT NULL DEFAULT 0, confidence REAL NOT NULL DEFAULT 0.7,
    first_seen TEXT NOT NULL DEFAULT (date('now')), last_referenced TEXT, PRIMARY KEY (project, heading))`);
  for (const row of rows) db.prepare("INSERT INTO lesson_reinforcement VALUES (?, ?, ?, ?, '2025-01-01', ?)").run(row);
  db.close();
  return { HIVE_LESSON_DB_PATH: file };
}

describe("capturing", () => {
  test("a lesson is appended and committed before the answer, and its title is taken only once", async () => {
    const h = await hive({ files, git: true, env: { HIVE_NOTEBOOK_AUTHOR: "ana" } });
    const args = { title: "Pin Node", context: "c", problem: "p", solution: "s", tags: ["ci"] };
    expect((await capture(h, args)).text).toBe(`Captured lesson 'Pin Node' in ${API}.`);
    expect(git(h.vault, "log", "-1", "--format=%s")).toBe("vault: capture_lesson api — Pin Node");
    expect((await capture(h, { title: " pin  NODE" })).text).toMatch(
      /^Skipped.*already exists.*supersedes\. \(unchanged/,
    );
    expect(h.read(API)).toBe(
      `${files[API]}\n### [${localDate()}] Pin Node\n**Author:** ana via test-host\n**Context:** c\n**Problem:** p\n**Solution:** s\n**Tags:** \`#ci\`\n`,
    );
  });

  test("concurrent captures into a project without a lessons file all land, once each", async () => {
    const h = await hive({ files, git: true });
    const titles = Array.from({ length: 10 }, (_, at) => `Lesson ${at}`);
    const replies = await Promise.all([...titles, ...titles].map((title) => capture(h, { project: "web", title })));
    expect(replies.filter(({ isError }) => isError)).toEqual([]);
    expect(
      h
        .read("10_projects/web/90-lessons.md")
        .match(/Lesson \d/g)
        .sort(),
    ).toEqual(titles);
    expect(git(h.vault, "status", "--porcelain")).toBe("");
  });

  test("a skipped lesson commits nobody's edits", async () => {
    const h = await hive({ files, git: true });
    await h.call("vault_write", { path: API, content: "Held\n", commit: false });
    await capture(h, { title: "Store UTC" });
    expect(git(h.vault, "log", "--format=%s")).toBe("start");
  });

  test("a file keeps its BOM and line endings", async () => {
    const h = await hive({ files });
    await capture(h, { project: "work:api", title: "New", solution: "a\nb", supersedes: "Size the pool" });
    expect(h.read("50_work/api/90-lessons.md")).toMatch(/^\uFEFF([^\r\n]*\r\n)+$/);
  });

  test("a lessons file that was deleted is not made again, and no worker is asked", async () => {
    const h = await hive({ files, git: true });
    rmSync(join(h.vault, API));
    for (const args of [{ title: "T" }, { text: "T" }]) expect((await capture(h, args)).text).toMatch(/was deleted/);
  });

  test("a file that ends in an open fence is refused, as it would hide the lesson", async () => {
    const h = await hive({ files: { [API]: "```\ncode\n" } });
    expect((await capture(h, { title: "T" })).text).toMatch(/never closed/);
    expect(h.read(API)).toBe("```\ncode\n");
  });

  test("leaked tool-call XML is kept, marked and warned of", async () => {
    const h = await hive({ files });
    const context = 'x</context>\n<parameter name="problem">y';
    expect((await capture(h, { title: "Leak", context })).text).toMatch(/Warning.*POSSIBLE_CORRUPTION/);
    expect(h.read(API)).toMatch(/Leak\n.*\n<!-- POSSIBLE_CORRUPTION.*-->\n\*\*Context/);
    expect(h.read(API)).toContain(context);
  });

  test.each([
    { title: "Size the pools" },
    { title: "Limits", problem: "Database connections run out under heavy load" },
    { title: "Under load", problem: "Pool size", solution: "Out: connection, database" },
  ])("a near-duplicate is written and pointed out: $title", async (args) => {
    const h = await hive({ files });
    expect((await capture(h, args)).text).toMatch(/^Captured.*\nWarning: possible recurrence.*Size the pool'/);
  });

  test("a superseded lesson stays in the file, marked, and leaves every ranking", async () => {
    const h = await hive({ files, git: true });
    const successor = `[${localDate()}] Size the pool`;
    const reply = await capture(h, { title: "Size the pool", solution: "Use a proxy", supersedes: POOL });
    expect(reply.text).toBe(`Captured lesson 'Size the pool' in ${API}.\nSuperseded '${POOL}'.`);
    expect(h.read(API)).toContain(`### ${POOL}\n**Superseded:** by ${successor}\n**Problem:** Database`);
    expect(await order(h)).toEqual([successor, ZONES, RETRY]);
    expect(listed(await capture(h, { find: "pool" }))).toEqual([successor]);
  });

  test("a lesson that is already there can supersede another", async () => {
    const h = await hive({ files });
    await capture(h, { title: "Retry with jitter", supersedes: "size the pool" });
    expect(await order(h)).toEqual([ZONES, RETRY]);
  });

  test.each([
    [{ title: "T", supersedes: "Size the pol" }, /Did you mean Size the pool/],
    [{ retire: "Size the pol" }, /to retire. Did you mean Size the pool/],
    [{ restore: "Nothing" }, /to restore/],
    [{ retire: "Store UTC", title: "T" }, /only one of/],
    [{ title: "T", kind: "rule" }, /kind/],
    [{ title: " \n" }, /needs a title/],
    [{ project: "*", title: "T" }, /only with find/],
    [{ text: "x", supersedes: "Store UTC" }, /one new lesson/],
    [{ find: "x", rank_by: "bm25" }, /rank_by/],
    [{ text: "x" }, /Capture each lesson yourself/],
  ])("%j is refused and changes nothing", async (args, message) => {
    const h = await hive({ files });
    expect(await capture(h, args)).toMatchObject({ isError: true, text: expect.stringMatching(message) });
    expect(h.read(API)).toBe(files[API]);
  });

  test("the tool's definition takes at most 1,500 bytes", async () => {
    const h = await hive();
    const listing = h
      .parts()
      .catalog.listTools(h.call.who)
      .find(({ name }) => name === "capture_lesson");
    expect(JSON.stringify(listing).length).toBeLessThanOrEqual(1500);
  });
});

describe("extracting from text", () => {
  async function withWorker(answer) {
    const model = await modelServer();
    model.always(answer);
    return { model, h: await hive({ files, git: true, env: model.workerEnv }) };
  }

  test("confident lessons among the first max_lessons are written in one commit, with their confidence", async () => {
    const entries = [
      { title: "Pin\nNode", problem: "a\n### [2020-01-01] b", tags: ["ci"], confidence: 0.9 },
      { title: "Unsure" },
      { title: "Store UTC", confidence: 1 },
      null,
      { title: "Cache builds", confidence: "0.8" },
      { title: "One too many", confidence: 1 },
    ];
    const { h, model } = await withWorker(`Here [sic]:\n\`\`\`json\n${JSON.stringify(entries)}\n\`\`\`\nSee [1].`);
    const { text } = await capture(h, { text: "x".repeat(9000), title: "Ignored" });
    expect(text).toMatch(/^Captured 2 lessons: 'Pin Node', 'Cache builds'.*Store UTC.*Unsure.*1 without.*first 8000/s);
    expect(model.requests[0].body.messages.at(-1).content).toHaveLength(8000);
    expect(h.read(API)).toContain("**Problem:** a ### [2020-01-01] b\n");
    expect(git(h.vault, "log", "--format=%s")).toBe("vault: capture_lesson api — 2 lessons\nstart");
    expect((await best(h)).slice(0, 2).map(({ confidence }) => confidence.toFixed(1))).toEqual(["0.8", "0.9"]);
  });

  test.each([
    ["[]", /^No lessons/],
    ["I cannot.", /Could not parse/],
    ['[{"title": "Cut", "tags": [], "conf', /Could not parse/],
    [{ status: 500 }, /Nothing was written/],
  ])("the answer %j writes nothing", async (answer, message) => {
    const { h } = await withWorker(answer);
    expect((await capture(h, { project: "web", text: "x" })).text).toMatch(message);
    expect(git(h.vault, "status", "--porcelain") + git(h.vault, "log", "--format=%s")).toBe("start");
  });
});

describe("finding and ranking", () => {
  test("find reads whole lessons, in every project that a read-only caller can see", async () => {
    const h = await hive({ files });
    const reader = h.as("reader", { rules: { readOnly: true, hiddenPaths: ["50_work"] } });
    expect(listed(await capture(h, { project: "*", find: "DATABASE" }))).toHaveLength(3);
    expect(listed(await reader("capture_lesson", { project: "*", find: "database" }))).toEqual([RETRY, POOL]);
    expect(listed(await capture(h, { find: "load connection" }))).toEqual([POOL]);
    expect((await capture(h, { find: "problem" })).text).toMatch(/^No lessons/);
    expect((await reader("capture_lesson", { project: "api", title: "T" })).code).toBe("FORBIDDEN");
    expect(await reads(h)).toEqual({ [POOL]: 3, [RETRY]: 2, [ZONES]: 0 });
  });

  test("the newest come first until one is read, and a focus beats both", async () => {
    const h = await hive({ files });
    expect(await order(h)).toEqual([ZONES, RETRY, POOL]);
    await h.call("vault_search", { query: "connections" });
    expect((await best(h))[0]).toMatchObject({ heading: POOL, reinforcements: 1, confidence: expect.closeTo(0.73) });
    const { text } = await h.call("session_briefing", { project: "api", focus: "retrying a client" });
    expect(text).toMatch(/Retry with jitter.*Size the pool.*Store UTC/s);
  });

  test("only what a reply shows is reinforced, once a call", async () => {
    const h = await hive({ files });
    await h.call("vault_search", { query: "database", project: "api", ranked: false, max_lines: 3 });
    expect(await reads(h)).toEqual({ [POOL]: 1, [RETRY]: 0, [ZONES]: 0 });
    await h.call("vault_search", { query: "database", project: "api", ranked: false });
    beside(h).shown(await new Vault(h.settings).read(API), [files[API].indexOf("Clients"), files[API].length]);
    expect(await reads(h)).toEqual({ [POOL]: 2, [RETRY]: 1, [ZONES]: 1 });
  });

  test.each([
    ["reinforcements", [POOL, RETRY]],
    ["confidence", [RETRY, POOL]],
    ["hybrid", [RETRY, POOL]],
  ])("rank_by %s orders the matches, and only confidence fades", async (rank_by, expected) => {
    const env = oldDatabase([
      ["api", POOL, 9, 0.95, daysAgo(180)],
      ["api", RETRY, 1, 0.73, daysAgo(0)],
      ["api", ZONES, 50, 1, daysAgo(0)],
    ]);
    const h = await hive({ files, env });
    expect((await best(h))[1].confidence).toBeCloseTo(0.475);
    const { text } = await h.call("vault_search", { query: "database", rank_by, scope: "projects", limit: 2 });
    expect(text).toBe(`# Lesson search (${rank_by}): 'database'\n### ${API}\n  - ${expected.join("\n  - ")}`);
    expect((await best(h))[1].confidence).toBeCloseTo(0.955);
  });

  test("hybrid puts a better match above a little more confidence, and filters apply", async () => {
    const h = await hive({
      files,
      env: oldDatabase([
        ["api", POOL, 9, 0.9, daysAgo(0)],
        ["api", RETRY, 1, 0.73, daysAgo(0)],
      ]),
    });
    const reply = await h.call("vault_search", { query: "database", rank_by: "hybrid", status_filter: "Active" });
    expect(listed(reply)).toEqual([RETRY, POOL]);
  });

  test("rows under every spelling of a project count, for that project alone, across a restart", async () => {
    const spellings = ["api", "projects:api", "projects/api", "work:api", "gone"];
    const h = await hive({ files, env: oldDatabase(spellings.map((name) => [name, POOL, 1, 0.73, daysAgo(0)])) });
    await capture(h, { find: "pool" });
    await h.restart();
    expect((await best(h))[0]).toMatchObject({ reinforcements: 4, confidence: expect.closeTo(1 - 0.3 * 0.9 ** 4, 6) });
    expect((await best(h, "50_work/api"))[0].reinforcements).toBe(1);
  });

  test.each([
    ["new/folder/lessons.db", 1],
    ["damaged.db", 1],
    ["damaged.db/lessons.db", 0],
  ])("reads succeed with the database at %s", async (path, counted) => {
    const HIVE_LESSON_DB_PATH = join(tempFolder({ "damaged.db": "not SQLite ".repeat(100) }), path);
    const h = await hive({ files, env: { HIVE_LESSON_DB_PATH } });
    expect(listed(await capture(h, { find: "pool" }))).toEqual([POOL]);
    expect((await reads(h))[POOL]).toBe(counted);
  });
});
