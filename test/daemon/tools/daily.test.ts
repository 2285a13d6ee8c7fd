import { expect, test } from "vitest";
import { localDate } from "../../../src/common/time.ts";
import { hive } from "../../support/parts.ts";

const files = {
  ".obsidian/daily-notes.json": '\uFEFF{"folder":"Journal/","format":"YYYY/MM/DD ddd","template":"Forms/Day"}',
  ".obsidian/templates.json": '{"folder":"Forms"}',
  "Forms/Day.md":
    "---\r\ncreated: {{date}}\r\n---\r\n# {{title}}\r\n[[{{yesterday}}]] {{date+1M:MMMM Do}} {{odd}} <% tp.x %>\r\n\r\n## Log\r\n",
  "Forms/Book Template.md": "---\nrating:\nadded: {{date}}\n---\n# {{title}}\n",
};

test("a daily note is made from its template by the vault's settings, and gets missing headings", async () => {
  const { call, read } = await hive({ files });
  const daily = "2026-01-31";
  expect(await call("vault_query", { daily })).toMatchObject({
    code: "NOT_FOUND",
    text: expect.stringContaining("Journal/2026/01/31 Sat.md"),
  });
  await Promise.all(
    ["- one\n", "- one\n"].map((content, at) =>
      call("vault_write", { daily, heading: "Log", content, idempotency_key: `${at}` }),
    ),
  );
  await call("vault_write", { daily, heading: "Ideas > Small", content: "- two\n" });
  const expected =
    "---\ncreated: 2026-01-31\n---\n# 31 Sat\n[[30 Fri]] February 28th {{odd}} <% tp.x %>\n\n## Log\n- one\n- one\n\n## Ideas\n\n### Small\n- two\n";
  expect(read("Journal/2026/01/31 Sat.md")).toBe(expected.replaceAll("\n", "\r\n"));
  expect((await call("vault_query", { daily, heading: "Small" })).text).toContain("- two");
  expect((await call("vault_query", { daily: "2026-02-30" })).text).toContain("is no day");
});

test("without settings a daily note lies at the top, with none of Hive's frontmatter", async () => {
  const { call, read } = await hive();
  await call("vault_write", { daily: "today", content: "Hello\n" });
  expect(read(`${localDate()}.md`)).toBe("Hello\n");
  expect((await call("vault_write", { daily: "today", operation: "replace" })).text).toContain("content is required");
});

test("the Periodic Notes plugin's settings win, and cannot lead out of the vault", async () => {
  const settings = (folder) => ({
    ".obsidian/plugins/periodic-notes/data.json": JSON.stringify({ daily: { enabled: true, folder } }),
  });
  const { call, read } = await hive({ files: { ...files, ...settings("Days") } });
  await call("vault_write", { daily: "2026-01-31", content: "x" });
  expect(read("Days/2026-01-31.md")).toBe("x");
  const outside = await hive({ files: settings("../out") });
  expect((await outside.call("vault_write", { daily: "today", content: "x" })).isError).toBe(true);
});

test("a note starts from a named template, whose properties the content can fill", async () => {
  const { call, read, as } = await hive({ files });
  const args = { path: "Books/Dune", template: "book", content: "---\nrating: 7\n---\nGood.\n" };
  await call("vault_write", args);
  expect(read("Books/Dune.md")).toBe(`---\nrating: 7\nadded: ${localDate()}\n---\n# Dune\nGood.\n`);
  expect((await call("vault_write", args)).code).toBe("ALREADY_EXISTS");
  expect((await call("vault_write", { path: "x", template: "Dya" })).text).toContain("Did you mean Day?");

  const guest = as("guest", { rules: { hiddenPaths: ["Forms"] } });
  expect((await guest("vault_write", { path: "x", template: "book" })).code).toBe("NOT_FOUND");
  await guest("vault_write", { daily: "2026-01-31", content: "x" });
  expect(read("Journal/2026/01/31 Sat.md")).toBe("x");
});

test("broken settings stop a daily note, which would otherwise land in the wrong folder", async () => {
  const { call } = await hive({ files: { ".obsidian/daily-notes.json": '{"folder":"Journal",}' } });
  expect(await call("vault_write", { daily: "today", content: "x" })).toMatchObject({
    code: "UNDECODABLE",
    text: expect.stringContaining(".obsidian/daily-notes.json are not valid JSON"),
  });
});

test("the folder of Obsidian's settings may have another name", async () => {
  const { call, read } = await hive({
    files: { ".desktop/core-plugins.json": "{}", ".desktop/daily-notes.json": '{"folder":"Days"}' },
  });
  await call("vault_write", { daily: "2026-01-31", content: "x" });
  expect(read("Days/2026-01-31.md")).toBe("x");
});

test("a misspelt template is answered with the templates that the caller may see", async () => {
  const { call, as } = await hive({ files: { ...files, "Books.md": "" } });
  const args = { path: "New", template: "Boook" };
  expect((await call("vault_write", args)).text).toContain("Did you mean Book? vault_list with path Forms");
  const guest = as("guest", { rules: { hiddenPaths: ["Forms"] } });
  expect((await guest("vault_write", args)).text).not.toMatch(/Book\b|Forms/);
});
