import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { DAY_MS, localDate } from "../../../src/common/time.ts";
import { hive } from "../../support/parts.ts";

const day = (offset) => localDate(new Date(new Date().setHours(12) + offset * DAY_MS));
const book = (rating, more = "", body = "") => `---\ntags: [book]\nrating: ${rating}\n${more}---\n${body}`;

const SHELF = `
filters:
  and:
    - file.hasTag("book")
    - not: ['rating < 4', 'file.name == "Nothing"']
formulas:
  double: rating * 2
  broken: nope(1)
properties:
  note.rating: { displayName: Stars }
summaries:
  Spread: values.max() - values.min()
views:
  - { type: table, name: Best, order: [file.name, rating, formula.double], sort: [{ column: note.rating, direction: DESC }], limit: 2, summaries: { rating: Average, formula.double: Spread } }
  - { type: cards, name: By author, filters: list(author).contains(this), order: [formula.broken] }
  - { type: table, name: Grouped, groupBy: { property: author, direction: DESC } }
`;

const files = {
  "Books/Dune.md": book(10, 'author: "[[Herbert]]"\ngenre: [sf, epic]\nread on: 2024-03-01\n'),
  "Books/Emma.md": `\uFEFF${book('"5"', 'author: ["[[Austen]]"]\nGenre: [romance]\n', "#classic/english\n").replaceAll("\n", "\r\n")}`,
  "Books/Ubik.md": "#book\n\nRating:: 4\nI felt [mood:: odd]. See [[Dune]].\n\n```\n#code\nhidden:: 1\n```\n",
  "People/Herbert.md": "A writer. ![[cover.png]]",
  "Secret/Diary.md": book(9, "salary: 1\n", `[[Dune]] #private\n- [ ] Confess 📅 ${day(0)}\n`),
  "Public.md": '---\nabout: "[[Diary]]"\n---\n',
  "Plan.md": [
    "---\ndue: 2001-01-01\n---\n# Week",
    `- [ ] Late #work/api ⏫ 📅 ${day(-2)}`,
    `- [/] Soon [due:: ${day(3)}] [priority:: low]`,
    `- [ ] Far 📅 ${day(30)}`,
    `- [x] Finished 📅 ${day(0)}`,
    `- [-] Dropped 📅 ${day(0)}`,
    "- [ ] Someday",
  ].join("\n"),
  "Templates/Week.md": `- [ ] From a template 📅 ${day(0)}\n`,
  ".obsidian/templates.json": '{"folder":"Templates"}',
  "cover.png": "png",
  "Shelf.base": SHELF,
};

async function vault(options = {}) {
  const box = await hive({ files, ...options });
  const call = box.as("guest", { rules: { hiddenPaths: ["Secret"] } });
  const lines = async (args) => (await call("vault_select", args)).text.split("\n");
  const paths = async (where) => (await lines({ where })).slice(2).map((line) => line.split(" | ")[0]);
  return { ...box, lines, paths, guest: call };
}

test("notes are picked by typed values, however a note spells them", async () => {
  const { lines, paths } = await vault();
  expect(await lines({ where: 'rating > 4 && file.hasTag("book")', sort: "rating desc" })).toEqual([
    "2 notes.",
    "path | rating",
    "Books/Dune.md | 10",
    "Books/Emma.md | 5",
  ]);
  expect(await paths('rating == 4 && mood == "odd"')).toEqual(["Books/Ubik.md"]);
  expect(await paths('note["read on"] < date("2024-03-02") && author == link("People/Herbert")')).toEqual([
    "Books/Dune.md",
  ]);
  expect(await paths('tags.contains("classic/english") && genre.contains("Romance")')).toEqual(["Books/Emma.md"]);
  expect(await paths("file.backlinks.length > 0")).toEqual(["Books/Dune.md", "People/Herbert.md"]);
  expect(await paths("file.embeds[0].asFile().size == 3")).toEqual(["People/Herbert.md"]);
  expect(
    await lines({
      where: "rating",
      columns: "read on, if(rating > 4, 1, 0) as good",
      sort: "-rating",
      limit: 1,
      offset: 1,
    }),
  ).toEqual(["3 notes.", "path | read on | good", "Books/Emma.md |  | 1", "[Rows 2-2. Continue with offset=2.]"]);
});

test("groups, tags and properties are counted", async () => {
  const { lines } = await vault();
  expect(await lines({ where: "rating", group_by: "genre", columns: ["mean(rating)"], sort: "genre" })).toEqual([
    "4 groups.",
    "genre | count | mean(rating)",
    "epic | 1 | 10",
    "romance | 1 | 5",
    "sf | 1 | 10",
    " | 1 | 4",
  ]);
  expect(await lines({ where: "rating", columns: ["sum(rating)"] })).toContain("3 | 19");
  expect((await lines({ from: "tags" })).slice(2)).toEqual(["book | 3", "classic/english | 1", "work/api | 1"]);
  expect((await lines({ from: "tags", where: 'file.name == "Ubik"' })).slice(2)).toEqual(["book | 1"]);
  expect((await lines({ from: "properties", where: "count > 2" })).slice(2)).toEqual(["rating | 3 | number, string"]);
});

test("tasks are picked by their own fields, in both forms", async () => {
  const { lines } = await vault();
  expect(await lines({ from: "tasks", where: '!done && due <= today() + "7d"' })).toEqual([
    "2 tasks.",
    "path | text | status | due | priority",
    `Plan.md:5 | Late #work/api | todo | ${day(-2)} | high`,
    `Plan.md:6 | Soon | in progress | ${day(3)} | low`,
  ]);
  const texts = async (where) => (await lines({ from: "tasks", where, columns: ["text"] })).slice(2);
  expect(await texts('priority > "normal" && tags.contains("#work/api") && heading == "Week"')).toEqual([
    "Plan.md:5 | Late #work/api",
  ]);
  expect(await texts("due.isEmpty()")).toEqual(["Plan.md:10 | Someday"]);
  expect(await texts('status == "cancelled" && note.due')).toEqual(["Plan.md:9 | Dropped"]);
});

test("the Tasks plugin's filter and statuses hold", async () => {
  const settings = {
    globalFilter: "#task",
    statusSettings: {
      customStatuses: [
        { symbol: ">", type: "CANCELLED" },
        { symbol: "i", type: "NON_TASK" },
      ],
    },
  };
  const { lines } = await vault({
    files: {
      "a.md": "- [ ] milk\n- [?] #task ask\n- [>] #task moved\n- [i] #task fact\n",
      ".obsidian/plugins/obsidian-tasks-plugin/data.json": JSON.stringify(settings),
    },
  });
  expect((await lines({ from: "tasks", columns: ["done"] })).slice(2)).toEqual(["a.md:2 | false", "a.md:3 | true"]);
});

test("a base runs with its filters, formulas, limit, summaries, groups and this", async () => {
  const { lines, guest } = await vault();
  expect(await lines({ base: "Shelf" })).toEqual([
    "2 files in Shelf.base, view Best. Other views: By author, Grouped.",
    "path | Stars | double",
    "Books/Dune.md | 10 | 20",
    "Books/Emma.md | 5 | 10",
    "Average of Stars: 7.5",
    "Spread of double: 10",
  ]);
  expect((await lines({ base: "![[Shelf.base#by author]]", this: "Herbert" })).slice(2)).toEqual([
    "Books/Dune.md | ",
    expect.stringContaining("There is no function 'nope'"),
  ]);
  expect((await lines({ base: "Shelf.base", view: "Grouped", where: "rating != 5" })).slice(1)).toEqual([
    "path | author",
    "Books/Dune.md | [[Herbert]]",
    "Books/Ubik.md | ",
  ]);
  expect((await guest("vault_select", { base: "Shelf", view: "Bets" })).text).toContain("Did you mean Best?");
  expect((await guest("vault_select", { base: "Shelv" })).text).toContain("Did you mean Shelf?");
});

test("a bad expression or base is refused with its place and the nearest name", async () => {
  const broken = { "a.base": "views:\n  - [", "b.base": "filters: formula.a\nformulas: {a: formula.b, b: formula.a}" };
  const { guest } = await vault({ files: { ...files, ...broken }, env: { HIVE_MAX_EXPRESSION_LENGTH: "200" } });
  for (const [args, message] of [
    [{ where: "true && ratng > 4" }, /character 9: .*Did you mean rating\?/],
    [{ where: 'file.hasTags("a")' }, /character 6: .*Did you mean hasTag/],
    [{ from: "tasks", sort: "priorty" }, /In sort.*Did you mean priority/],
    [{ where: "rating >" }, /character 9/],
    [{ where: 'rating.constructor("return 1")()' }, /Only a function can be called/],
    [{ where: "1".repeat(201) }, /HIVE_MAX_EXPRESSION_LENGTH/],
    [{ where: `${"(".repeat(60)}1${")".repeat(60)}` }, /HIVE_MAX_EXPRESSION_DEPTH/],
    [{ where: '"a".repeat(9999).repeat(99999)' }, /steps on one row/],
    [{ base: "a" }, /a.base cannot be read as a base: line 2/],
    [{ base: "b" }, /depends on itself/],
  ]) {
    expect(await guest("vault_select", args)).toMatchObject({ isError: true, text: expect.stringMatching(message) });
  }
  expect((await guest("vault_select", { where: 'note["read on"] > "soon"' })).text).toMatch(
    /first Books\/Dune.md: the text "soon" is not a date/,
  );
});

test("a hidden note is out of reach, also through links, backlinks, names and hints", async () => {
  const { call, guest } = await vault();
  for (const args of [
    { where: "about", columns: ["about.asFile().path", "about.salary"] },
    { where: 'file.name == "Dune"', columns: ["file.backlinks"] },
    { columns: ['file("Secret/Diary.md").path'], limit: 1 },
    { columns: ["this.file.path"], this: "Diary" },
    { where: "salery > 0" },
    { this: "Diari", base: "Shelf" },
    { from: "tags" },
    { from: "properties" },
    { from: "tasks" },
    { base: "Shelf" },
  ]) {
    const secret = /Secret\/|^salary|mean salary|private|mean Diary/m;
    const rows = async (caller) => (await caller("vault_select", args)).text.replace(/^path \|.*$/m, "");
    expect(await rows(call)).toMatch(secret);
    expect(await rows(guest)).not.toMatch(secret);
  }
});

test("a select sees the write before it, and follows outside edits and a restart", async () => {
  const { call, paths, vault: root, restart } = await vault();
  expect(await paths("rating == 4")).toEqual(["Books/Ubik.md"]);
  await call("vault_patch", { path: "Books/Dune.md", set: { rating: 4 } });
  expect(await paths("rating == 4")).toEqual(["Books/Dune.md", "Books/Ubik.md"]);
  rmSync(join(root, "Books/Ubik.md"));
  writeFileSync(join(root, "A.md"), book(4));
  await expect.poll(() => paths("rating == 4")).toEqual(["A.md", "Books/Dune.md"]);
  await restart();
  expect(await paths("rating == 4")).toEqual(["A.md", "Books/Dune.md"]);
});

test("pages of a long sorted answer fit the reply and hold each row once", async () => {
  const many = Object.fromEntries(Array.from({ length: 450 }, (_, at) => [`n${at}.md`, `rank:: ${(at * 7) % 450}\n`]));
  const { lines } = await vault({ files: many, env: { HIVE_MAX_REPLY_BYTES: "2000" } });
  const ranks = [];
  while (ranks.length < 450) {
    const page = await lines({ sort: "rank desc", limit: 0, offset: ranks.length });
    expect(page.join("\n")).not.toContain("truncated");
    ranks.push(...page.filter((line) => line.includes(".md")).map((line) => Number(line.split(" | ")[1])));
  }
  expect(ranks).toEqual(Array.from({ length: 450 }, (_, at) => 449 - at));
});

test("search takes Obsidian's operators, alone or with words", async () => {
  const { guest } = await vault();
  const found = async (query, more = {}) =>
    [...(await guest("vault_search", { query, ...more })).text.matchAll(/^### (\S+)/gm)].map(([, path]) =>
      path.replace(/^.*\/|\.md$/g, ""),
    );
  for (const [query, expected] of [
    ["tag:#Book", ["Dune", "Emma", "Ubik"]],
    ["tag:book -tag:classic", ["Dune", "Ubik"]],
    ["tag:code", []],
    ["tag:book odd", ["Ubik"]],
    ["tag:book -odd", ["Dune", "Emma"]],
    ["-tag:book odd", []],
    ['path:"books/" -file:(emma OR ubik)', ["Dune"]],
    ["file:cover", ["cover.png"]],
    ["tag:classic OR path:People", ["Emma", "Herbert"]],
    ["[rating:>4]", ["Dune", "Emma"]],
    ["[rating:4] [mood]", ["Ubik"]],
    ["[genre:sf OR romance] -[read on]", ["Emma"]],
    ['[author:"Herbert"]', ["Dune"]],
    ["[author:/^aus/]", ["Emma"]],
    ["task-todo:soon OR task-todo:someday", ["Plan"]],
    ["task-todo:finished", []],
    ["task-done:finished", ["Plan"]],
    ["task-todo:confess", []],
    ["line:(felt odd) -line:(rating odd)", ["Ubik"]],
    ["[WARN] writer", ["Herbert"]],
  ]) {
    expect(await found(query), query).toEqual(expected);
  }
  expect(await found("[rating]", { tag_filter: "classic" })).toEqual(["Emma"]);
  expect((await guest("vault_search", { query: "task-todo:late" })).text).toContain("5: - [ ] Late");
  expect((await guest("vault_search", { query: "rating > 4" })).text).toContain("vault_select");
});

test("a briefing tells the tasks that are due or overdue, of its project or of the whole vault", async () => {
  const { guest } = await vault({ files: { ...files, "Garden/Beds.md": `- [ ] Water 📅 ${day(0)}\n` } });
  const due = async (args) =>
    /## Due or Overdue\n(.*?)(?:\n\n|$)/s.exec((await guest("session_briefing", args)).text)?.[1];
  const water = `- ${day(0)} Water (Garden/Beds.md:1)`;
  expect(await due({})).toBe(`${water}\n- ${day(-2)} Late #work/api (Plan.md:5)`);
  expect(await due({ project: "Garden" })).toBe(water);
});

test("a value that cannot be compared is named, and the rest of the condition still counts", async () => {
  const { lines } = await vault({
    files: { "a.md": "---\nprice: 1,200\n---\n- [ ] Abroad [due:: 12/30/2026] ⏫\n", "b.md": "---\nprice:\n---\n" },
  });
  expect(await lines({ where: "price > 1000" })).toEqual([
    "0 notes.",
    '[Could not compare 1 row in where, first a.md: the text "1,200" is not a number.]',
  ]);
  const tasks = await lines({ from: "tasks", where: 'due <= today() || priority == "high"' });
  expect(tasks[0]).toBe("1 task.");
  expect(tasks.at(-1)).toContain('first a.md:4: the text "12/30/2026" is not a date');
});

test("a word without quotes is refused, where it would match every note that lacks the property", async () => {
  const { lines } = await vault();
  expect((await lines({ where: "genre == poetry" }))[0]).toContain('For text, write "poetry".');
  expect((await lines({ where: "genre != poetry" }))[0]).toContain('For text, write "poetry".');
  expect((await lines({ from: "tasks", where: "status == done" })).at(-1)).toContain("is not one of todo");
  expect((await lines({ from: "tasks", where: 'due == "today"' })).at(-1)).toContain("a date such as today()");
});

test("a task with a time of day is due on its day", async () => {
  const { lines } = await vault({ files: { "a.md": `- [ ] Call [due:: ${day(0)}T15:00]\n` } });
  const total = async (where) => (await lines({ from: "tasks", where }))[0];
  for (const where of ["due <= today()", "due == today()", 'due > today() + "14h"'])
    expect(await total(where)).toBe("1 task.");
  expect(await total("due > today()")).toBe("0 tasks.");
});

test("a conflict copy comes last and marked in a search by operators, and repeats no task in a briefing", async () => {
  const task = `- [ ] Pay rent #home 📅 ${day(0)}\n`;
  const { call } = await vault({
    files: { "a (conflicted copy 2026-01-01).md": `${task}- [ ] Call 📅 ${day(0)}\n`, "a.md": task },
  });
  expect((await call("vault_search", { query: "tag:home" })).text.split("\n").slice(1)).toEqual([
    "### a.md",
    "### a (conflicted copy 2026-01-01).md [conflict copy]",
  ]);
  const { text } = await call("session_briefing");
  expect(text.match(/Pay rent|Call \(/g)).toEqual(["Call (", "Pay rent"]);
});

test("tag: finds a lesson by its own tags, as tag_filter does", async () => {
  const { call } = await vault({ files: {} });
  await call("capture_lesson", { title: "Wait longer", context: "c", problem: "p", solution: "s", tags: ["ops"] });
  for (const query of ["tag:ops", "wait tag:ops"])
    expect((await call("vault_search", { query })).text).toContain("90-lessons.md");
});

test("a page of a sorted select is that part of the whole, with ties, text and missing values", async () => {
  const notes = Array.from({ length: 24 }, (_, at) => {
    const n = at % 5 === 0 ? "" : (at * 7) % 4;
    return [`${at}.md`, `---\nn: ${n}\nmixed: ${at % 6 === 0 ? `w${at}` : n}\n---\n`];
  });
  const { lines } = await vault({ files: Object.fromEntries(notes) });
  for (const sort of ["n, file.name desc", "n desc", "mixed desc, file.name", "mixed"]) {
    const whole = (await lines({ sort })).slice(2);
    for (const offset of [0, 4, 17, 20])
      expect((await lines({ sort, offset, limit: 3 })).slice(2, 5)).toEqual(whole.slice(offset, offset + 3));
  }
});
