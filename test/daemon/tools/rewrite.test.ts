import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import { hive } from "../../support/parts.ts";

const TAGGED = [
  "---",
  "tags:",
  "  - Book # mine",
  '  - "#book/sf"',
  "  - bookish",
  "title: book",
  "---",
  "#book and #book/sf, not #books, a#book, [[x #book]] or `#book`",
  "```",
  "#book",
  "```",
  "",
].join("\r\n");

const files = {
  "a.md": `\uFEFF${TAGGED}`,
  "b.md":
    "---\ntags: [book, read]\nscore: 3 # of 5\ndate: {{date}}\n---\n**Score**:: 4\n- [ ] x [score:: 1]\n`score:: 2`\n",
  "Other/c.md": "---\ntags: x, book\n---\nOld name, old name.\n",
  "Shelf.base": "filters: score > 1\n",
};

test("a tag's rename is previewed, then made as one commit and one change that can be undone", async () => {
  const { call, read, vault, as } = await hive({ files, git: true });
  const commits = () => Number(execFileSync("git", ["rev-list", "--count", "HEAD"], { cwd: vault }));
  const before = commits();
  const args = { tag: "#book", replace: "read" };
  const reader = as("reader", { rules: { readOnly: true } });
  expect((await reader("vault_rewrite", args)).text).toMatch(
    /6 places in 3 notes[\s\S]*b.md:2: tags: \[book, read\] → tags: \[read\]/,
  );
  expect((await reader("vault_rewrite", { ...args, apply: true })).code).toBe("FORBIDDEN");
  expect(read("a.md")).toBe(files["a.md"]);

  const { text } = await call("vault_rewrite", { ...args, apply: true });
  expect(read("a.md")).toBe(
    files["a.md"].replace("Book #", "read #").replaceAll("#book/sf", "#read/sf").replace("#book and", "#read and"),
  );
  expect(read("b.md")).toBe(files["b.md"].replace("book, read", "read"));
  expect(read("Other/c.md")).toContain("tags: x, read\n");
  expect(commits()).toBe(before + 1);

  const id = /change-\d+/.exec(text)[0];
  expect((await as("person", { isCommand: true })("hive_activity", { action: "undo", id })).isError).toBeUndefined();
  for (const [path, content] of Object.entries(files)) expect(read(path)).toBe(content);
});

test("a rewrite that is sent again still names the change to undo", async () => {
  const { call } = await hive({ files });
  const args = { find: "Old name", replace: "New name", apply: true, idempotency_key: "once" };
  const [id] = /hive undo change-\d+/.exec((await call("vault_rewrite", args)).text);
  expect((await call("vault_rewrite", args)).text).toContain(id);
});

test("a property is renamed in frontmatter and inline fields, and bases that use it are named", async () => {
  const { call, read } = await hive({ files });
  expect((await call("vault_rewrite", { property: "score", replace: "my rating", apply: true })).text).toContain(
    "Shelf.base",
  );
  expect(read("b.md")).toBe(files["b.md"].replace("score: 3", "my rating: 3").replace("Score", "my rating"));
});

test("text is replaced in the notes that where picks, and never in hidden ones", async () => {
  const { call, read, as } = await hive({ files });
  const args = { find: "book", replace: "$& tome", apply: true };
  await as("guest", { rules: { hiddenPaths: ["Other"] } })("vault_rewrite", {
    ...args,
    where: "!score.isEmpty() || file.inFolder('Other')",
    replace: "tome",
  });
  expect([read("a.md"), read("Other/c.md")]).toEqual([files["a.md"], files["Other/c.md"]]);
  expect(read("b.md")).toContain("[tome, read]");
  await call("vault_rewrite", { ...args, find: "`#book`\n```", replace: "$&\n```" });
  expect(read("a.md")).toContain("or $&\r\n```");
});

test("one note that cannot be changed stops them all", async () => {
  const more = { ...files, "broken.md": "---\ntags: [book\n---\n#book\n" };
  const { call, read, as } = await hive({ files: more });
  const limited = as("limited", { rules: { writablePaths: ["Other"] } });
  for (const [caller, args, message] of [
    [call, { tag: "book", replace: "read" }, /broken.md \(its frontmatter is broken/],
    [call, { property: "score", replace: "Date" }, /b.md \(it would have the property Date twice/],
    [call, { find: "read]", replace: "read" }, /b.md \(the frontmatter would be broken/],
    [limited, { find: "book", replace: "tome" }, /a.md \(outside HIVE_WRITABLE_PATHS/],
    [call, { tag: "book", replace: "two words" }, /cannot be a tag/],
    [call, { tag: "book", find: "book", replace: "x" }, /exactly one/],
    [call, { find: "book" }, /replace/],
  ]) {
    expect(await caller("vault_rewrite", { ...args, apply: true })).toMatchObject({
      isError: true,
      text: expect.stringMatching(message),
    });
  }
  for (const [path, content] of Object.entries(more)) expect(read(path)).toBe(content);
});

test("queries and canvases that keep the old name are named, unless they are hidden or hold only a longer word", async () => {
  const { as } = await hive({
    files: {
      "a.md": "#work",
      "Board.canvas": '{"nodes":[{"id":"1","type":"text","text":"Plan #work"}]}',
      "Due.md": "```tasks\r\ntags include #Work/api\r\n```",
      "Code.md": "```sh\n#work\n```",
      "Net.base": 'filters: file.hasTag("network")',
      "Secret/Due.md": "```dataview\nLIST FROM #work\n```",
    },
  });
  const call = as("guest", { rules: { hiddenPaths: ["Secret"] } });
  expect((await call("vault_rewrite", { tag: "work", replace: "job" })).text).toContain(
    "stay as they are: Board.canvas, Due.md.",
  );
  expect((await call("vault_rewrite", { find: "Plan", replace: "x" })).text).toContain("as they are: Board.canvas.");
});

test("a rename of a name that no note has suggests the nearest", async () => {
  const { call } = await hive({ files });
  const text = async (args) => (await call("vault_rewrite", { replace: "y", ...args })).text;
  expect(await text({ tag: "boook" })).toContain("No note has it. Did you mean book");
  expect(await text({ property: "scroe" })).toContain("Did you mean score?");
  expect(await text({ tag: "book", where: "false" })).not.toContain("No note has it");
});
