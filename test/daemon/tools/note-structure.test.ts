/** Edits to notes as people and plugins really write them. */
import { describe, expect, it } from "vitest";
import { hive, note } from "../../support/parts.ts";

const SETTINGS = '%% kanban:settings\n```\n{"kanban-plugin":"board"}\n```\n%%';
const FOOTERS = [SETTINGS, "---\nUp: [[Home]]\n", "[^1]: A source\n    that goes on\n[site]: other.md\n", "***\n"];
const SAVED = [(text) => text, (text) => `\uFEFF${text.replaceAll("\n", "\r\n")}`];

describe.each(SAVED)("the footer of a note saved in form %#", (saved) => {
  it("stays last when the last section is appended to or replaced", async () => {
    const text = (cards, footer) => saved(`## Todo\n\n- a\n\n## Done\n\n${cards}\n\n${footer}`);
    const { call, read } = await hive({
      files: Object.fromEntries(FOOTERS.map((footer, at) => [`${at}.md`, text("- old", footer)])),
    });
    for (const [at, footer] of FOOTERS.entries()) {
      const write = (operation, content) =>
        call("vault_write", { path: `${at}.md`, heading: "Done", operation, content });
      await write("append", "- new");
      expect(read(`${at}.md`)).toBe(text("- old\n- new", footer));
      expect((await write("replace", "- only")).text).toContain("footer");
      expect(read(`${at}.md`)).toBe(text("- only", footer));
      await write("replace", `- sent back\n\n${footer}`);
      expect(read(`${at}.md`)).toBe(text("- sent back", footer));
    }
  });

  it("keeps a board's settings last in an append without a heading", async () => {
    const { call, read } = await hive({ files: { "b.md": saved(`## A\n\n- a\n\n${SETTINGS}`) } });
    await call("vault_write", { path: "b.md", content: "- b" });
    expect(read("b.md")).toBe(saved(`## A\n\n- a\n- b\n\n${SETTINGS}`));
  });

  it("has every match replaced by a patch with all", async () => {
    const { call, read } = await hive({ files: { "a.md": saved("aaa\nx $&\naa\nx\n") } });
    const patch = (args) => call("vault_patch", { path: "a.md", ...args });
    expect((await patch({ find: "aa", replace: "b" })).text).toContain("all=true");
    expect((await patch({ find: "a\nx", replace: "$&\ny", all: true })).text).toContain("in 2 places");
    expect(read("a.md")).toBe(saved("aa$&\ny $&\na$&\ny\n"));
    const patches = [
      { find: "y", replace: "" },
      { find: "absent", replace: "" },
    ];
    expect((await patch({ patches, all: true })).code).toBe("NOT_FOUND");
    expect((await patch({ find: "a", replace: "a".repeat(6_000_000), all: true })).code).toBe("TOO_LARGE");
    expect(read("a.md")).toBe(saved("aa$&\ny $&\na$&\ny\n"));
  });
});

it("sets a key in the header below a template's script", async () => {
  const script = '<%*\nconst who = await tp.system.prompt("Who?");\n-%>\n';
  const { call, read } = await hive({ files: { "t.md": `${script}---\nkind: person\n---\n# <% who %>\n` } });
  await call("vault_patch", { path: "t.md", set: { status: "active" } });
  expect(read("t.md")).toBe(`${script}---\nkind: person\nstatus: active\n---\n# <% who %>\n`);
  await call("vault_write", { path: "u.md", content: read("t.md") });
  expect(read("u.md")).toBe(read("t.md"));
});

it("patches a section, deletes with an empty replace, and makes a list of tags", async () => {
  const { call, read } = await hive({ files: { "10_projects/api/11-tasks.md": note("one two\n") } });
  await call("vault_patch", { project: "api", section: "tasks", find: " two", replace: "", set: { tags: "a, b" } });
  expect(read("10_projects/api/11-tasks.md")).toMatch(/tags:(?: \[a, b\]|\n +- a\n +- b)\n---\none\n$/);
  expect((await call("vault_patch", { project: "api", section: "tasks", find: "one" })).isError).toBe(true);
});

it("demands Hive's keys only in its own project folders", async () => {
  const files = {
    "Books/Dune.md": "---\nrating: 5\n---\n",
    "Idea.md": "x",
    "Bad.md": "---\na: [\n---\n",
    "10_projects/api/a.md": "x",
  };
  const { call } = await hive({ files });
  expect((await call("vault_health", { checks: ["frontmatter"] })).text.match(/^\[error\].*?: \w+ \w+/gm)).toEqual([
    "[error] api/a.md: Missing frontmatter",
    "[error] Bad.md: Invalid frontmatter",
  ]);
  expect((await call("vault_health")).text.match(/Missing sections/g)).toHaveLength(1);
});
