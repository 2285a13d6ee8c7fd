import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { editor } from "../../../support/editor.ts";

const FILES = {
  "trips/Oslo.md": "---\naliases: [Christiania]\n---\n# Oslo\n\n## Ferry\n\n%%\n# Not a heading\n%%\n",
  "Index.md": "# Index\r\n\r\nGo to [[Oslo]].\r\n",
  "private/Diary.md": "[[Oslo]] was cold.\n",
};
const PICTURE = { name: "map.png", base64: "AAEC" };
const paths = ({ result }) => result.map(({ path }) => path);

test("notes are found by alias, and those that were only read come first", async () => {
  const { tab } = await editor({ files: FILES });
  await tab("private/Diary.md");
  const page = await tab("trips/Oslo.md");
  expect(paths(await page.request("findNotes", { query: "" }))).toEqual([
    "trips/Oslo.md",
    "private/Diary.md",
    "Index.md",
  ]);
  const { result } = await page.request("findNotes", { query: "christ" });
  expect(result).toMatchObject([{ path: "trips/Oslo.md", alias: "Christiania" }]);
});

test("backlinks and another note's headings leave out what the tab may not see", async () => {
  const { tab } = await editor({ files: FILES });
  const page = await tab("trips/Oslo.md", { hiddenPaths: ["private"] });
  expect((await page.request("backlinks", page.at())).result).toEqual({
    links: [{ path: "Index.md", line: 3, excerpt: "Go to [[Oslo]]." }],
    total: 1,
  });
  expect((await page.request("headings", { ...page.at(), target: "Oslo" })).result).toEqual(["Oslo", "Ferry"]);
  expect((await page.request("headings", { ...page.at(), target: "Diary" })).result).toEqual([]);
});

test("a rename takes the typing and the links along, and refuses a name that is taken", async () => {
  const { tab, read } = await editor({ files: FILES });
  const page = await tab("trips/Oslo.md");
  await page.type("Ferry", "Ferry times");
  expect((await page.request("renameNote", { ...page.at(), path: "Index.md" })).error).toContain("exists");
  const { result } = await page.request("renameNote", { ...page.at(), path: "Bergen.md" });
  expect(result).toMatchObject({ id: page.at().document, path: "Bergen.md" });
  expect(read("Bergen.md")).toContain("Ferry times");
  expect(read("Index.md")).toBe("# Index\r\n\r\nGo to [[Bergen]].\r\n");
});

test("a note that the page deleted is in the history with its last words", async () => {
  const { tab, call, vault } = await editor({ files: FILES });
  const page = await tab("Index.md");
  await page.type("Go", "Sail");
  await page.request("deleteNote", page.at());
  expect(existsSync(join(vault, "Index.md"))).toBe(false);
  const [version] = (await call("vault_history", { path: "Index.md" })).text.match(/(?:trash|change)-\d+/);
  expect((await call("vault_history", { path: "Index.md", version })).text).toContain("Sail to");
});

test.each([
  [{}, "map.png", "![[map.png]]"],
  [{ attachmentFolderPath: "/" }, "map.png", "![[map.png]]"],
  [{ attachmentFolderPath: "Files/Pictures" }, "Files/Pictures/map.png", "![[map.png]]"],
  [{ attachmentFolderPath: "./" }, "trips/map.png", "![[map.png]]"],
  [{ attachmentFolderPath: "./media", useMarkdownLinks: true }, "trips/media/map.png", "![](map.png)"],
])("with Obsidian's settings %j, a picture goes to %s", async (settings, path, embed) => {
  const { tab, bytes } = await editor({ files: { ...FILES, ".obsidian/app.json": JSON.stringify(settings) } });
  const page = await tab("trips/Oslo.md");
  expect((await page.request("attach", { ...page.at(), ...PICTURE })).result).toEqual({ path, embed });
  expect([...bytes(path)]).toEqual([0, 1, 2]);
});

test("a picture whose folder no wikilink can name is embedded by a Markdown link", async () => {
  const settings = JSON.stringify({ attachmentFolderPath: "C#" });
  const { tab } = await editor({ files: { ...FILES, "map.png": "other", ".obsidian/app.json": settings } });
  const page = await tab("Index.md");
  expect((await page.request("attach", { ...page.at(), ...PICTURE })).result.embed).toBe("![](C%23/map.png)");
});

test("a picture overwrites nothing, gets a name that links can hold, and must be a picture", async () => {
  const { tab, read } = await editor({ files: { ...FILES, "map.png": "other" } });
  const page = await tab("Index.md");
  const attach = (name) => page.request("attach", { ...page.at(), ...PICTURE, name });
  expect((await attach("map.png")).result.path).toBe("map 1.png");
  expect(read("map.png")).toBe("other");
  expect((await attach("../a#b [1].PNG")).result.embed).toBe("![[a b  1.PNG]]");
  expect((await attach("setup.exe")).error).toContain("no picture");
});

test("a scratch document takes its title from its first words", async () => {
  const page = (await editor()).connect();
  for (const text of ["# Packing list\nsocks", "Call the ferry\n", ""]) await page.request("newScratch", { text });
  const { result } = await page.request("listScratch");
  expect(result.map(({ title }) => title)).toEqual(["Untitled", "Call the ferry", "Packing list"]);
});
