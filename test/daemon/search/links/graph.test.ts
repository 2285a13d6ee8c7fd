import { expect, test } from "vitest";
import { hiding, indexed } from "../fixture.ts";

const { signal } = new AbortController();
const open = hiding();

test("backlinks follow writes, and tell namesakes apart", async () => {
  const vault = await indexed({
    "a/Plan.md": "x",
    "b/Plan.md": "x",
    "a/one.md": "[[plan]] [[Plan|again]]\n`[[Plan]]`\n[b](../b/Plan.md)\n",
  });
  expect(await vault.index.backlinks("a/Plan.md", open, signal)).toEqual([{ path: "a/one.md", line: 1 }]);
  expect(await vault.index.backlinks("b/Plan.md", open, signal)).toEqual([{ path: "a/one.md", line: 3 }]);
  vault.write("a/one.md", "nothing");
  vault.write("two.md", "\n![[a/Plan#Top]]");
  expect(await vault.index.backlinks("a/Plan.md", open, signal)).toEqual([{ path: "two.md", line: 2 }]);
});

test("a link in NFC finds a file in NFD", async () => {
  const path = "Café.md".normalize("NFD");
  const vault = await indexed({ [path]: "x", "a.md": "[[CAFÉ]]" });
  expect(await vault.index.backlinks(path, open, signal)).toEqual([{ path: "a.md", line: 1 }]);
});

test("hidden notes are neither sources nor targets, and are not counted", async () => {
  const vault = await indexed({ "p/a.md": "[[secret#Top]]\n![[pic.png]]\n", "p/secret.md": "[[a]]", "pic.png": "x" });
  const access = hiding("p/secret");
  expect(await vault.index.backlinks("p/a.md", access, signal)).toEqual([]);
  expect(await vault.index.backlinks("p/secret.md", access, signal)).toEqual([]);
  expect(await vault.index.outgoing("p/secret.md", access, signal)).toEqual([]);
  expect(await vault.index.outgoing("p/a.md", access, signal)).toEqual([
    { target: "secret", anchor: "Top", line: 1, path: undefined },
    { target: "pic.png", anchor: "", line: 2, path: "pic.png" },
  ]);
  expect(await vault.index.filesNamed("secret.md", access, signal)).toEqual([]);
  expect(await vault.index.filesNamed("SECRET.md", open, signal)).toEqual(["p/secret.md"]);
  expect(await vault.index.census("p", access, signal)).toEqual({ notes: 1, lines: 2, stale: 0 });
  expect((await vault.index.resolver(access, signal)).resolve("p/a.md", { target: "secret", style: "wiki" })).toBe(
    undefined,
  );
});

test("a resolver keeps its moment, and the next one sees the change", async () => {
  const vault = await indexed({ "a.md": "x" });
  const link = { target: "a", style: "wiki" };
  const before = await vault.index.resolver(open, signal);
  vault.remove("a.md");
  vault.write("new/a.md", "x");
  expect((await vault.index.resolver(open, signal)).resolve("b.md", link)).toBe("new/a.md");
  expect(before.resolve("b.md", link)).toBe("a.md");
});

test("a census counts as stale only unfinished notes that nobody has updated", async () => {
  const today = new Date().toISOString().slice(0, 10);
  const vault = await indexed({
    "p/old.md": "---\ncreated: 2001-01-01\n---\n",
    "p/done.md": "---\ncreated: 2001-01-01\nstatus: Done\n---\n",
    "p/kept.md": `---\ncreated: 2001-01-01\nlast_updated: ${today}\n---\n`,
    "p/plain.md": "no line ending",
    "p2/other.md": "x",
  });
  expect(await vault.index.census("p", open, signal)).toEqual({ notes: 4, lines: 12, stale: 1 });
});
