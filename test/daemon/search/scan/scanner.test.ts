import { expect, test } from "vitest";
import { indexed, numbered } from "../fixture.ts";

const RUNAWAY = "(a+)+$";
const trap = { "trap.md": `${"a".repeat(60)}!`, "other.md": "plain words" };

test("a literal scan finds text inside words, in path order, with five lines a note at most", async () => {
  const vault = await indexed({ "b.md": "x\r\nfoo.BAR(1)\r\n", "a.md": "o.bar(\n".repeat(9), "c.md": "oxbar(" });
  const { hits } = await vault.search("o.bar(", { mode: "literal" });
  expect(hits.map(({ path, lines }) => [path, lines.length])).toEqual([
    ["a.md", 5],
    ["b.md", 1],
  ]);
  expect(hits[1].lines).toEqual([{ line: 2, text: "foo.BAR(1)" }]);
});

test("a ranked search with no word hit falls back to a literal scan", async () => {
  const vault = await indexed({ "a.md": "use a ?? b", "b.md": "getUserName()", "c.md": "rm -rf" });
  expect(await vault.search("??")).toMatchObject({ mode: "literal", hits: [{ path: "a.md" }] });
  expect(await vault.paths("UserName")).toEqual(["b.md"]);
  expect(await vault.paths("-rf")).toEqual(["c.md"]);
});

test("a regex sees one line at a time, and a bad or long one is refused", async () => {
  const vault = await indexed({ "a.md": "x\r\n- [ ] Todo\r\n", "b.md": "see - [ ] todo", "c.md": "Привет" });
  const regex = (text) => vault.paths(text, { mode: "regex" });
  expect(await regex("^\\- \\[ \\] todo$")).toEqual(["a.md"]);
  expect(await regex("\\p{Script=Cyrillic}+")).toEqual(["c.md"]);
  await expect(regex("(")).rejects.toMatchObject({ code: "INVALID_REQUEST" });
  await expect(regex("a".repeat(201))).rejects.toMatchObject({ code: "TOO_LARGE" });
});

test("a regex may be spelled as in Python, but not inside an escape or a class", async () => {
  const vault = await indexed({ "a.md": "x\npool\n", "b.md": "a pool z", "c.md": "C:\\Apps", "d.md": "P" });
  const regex = (text) => vault.paths(text, { mode: "regex" });
  expect(await regex("(?i)\\Apool\\Z")).toEqual(["a.md"]);
  expect(await regex("(?P<twice>o)(?P=twice)")).toEqual(["a.md", "b.md"]);
  expect(await regex(":\\\\Apps")).toEqual(["c.md"]);
  expect(await regex("^[(?P<]$")).toEqual(["d.md"]);
});

test("a scan says when it stopped at the limit, and many scans can run at once", async () => {
  const vault = await indexed(numbered(5, (n) => [`${n}.md`, "text"]));
  const limits = [1, 2, 3, 4, 5, 6, 7];
  const results = await Promise.all(limits.map((limit) => vault.search("ext", { mode: "literal", limit })));
  expect(results.map(({ hits, more }) => [hits.length, more])).toEqual(limits.map((n) => [Math.min(n, 5), n < 5]));
});

test("the deadline stops a runaway regex and names the setting", async () => {
  const vault = await indexed(trap, { HIVE_SCAN_TIMEOUT_S: "0.3" });
  await expect(vault.search(RUNAWAY, { mode: "regex" })).rejects.toThrow(/HIVE_SCAN_TIMEOUT_S/);
});

test("a runaway regex holds up neither indexing nor other searches, and cancelling or closing ends it", async () => {
  const vault = await indexed(trap, { HIVE_SCAN_TIMEOUT_S: "600" });
  const cancel = new AbortController();
  const cancelled = vault.search(RUNAWAY, { mode: "regex", signal: cancel.signal }).catch((error) => error);
  const closed = vault.search(RUNAWAY, { mode: "regex" }).catch((error) => error);
  vault.write("new.md", "fresh words");
  expect(await vault.ranked("fresh")).toEqual(["new.md"]);
  expect(await vault.paths("pl.in", { mode: "regex" })).toEqual(["other.md"]);
  cancel.abort(new Error("cancelled"));
  expect(await cancelled).toMatchObject({ message: "cancelled" });
  await vault.index.close();
  expect(await closed).toMatchObject({ code: "BUSY" });
});

test("a ranked search without hits is no error when its fall-back scan runs out of time", async () => {
  const vault = await indexed(trap, { HIVE_SCAN_TIMEOUT_S: "0.01" });
  expect(await vault.search("unicorn")).toMatchObject({ mode: "ranked", hits: [] });
});
