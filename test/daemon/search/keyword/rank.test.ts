import fc from "fast-check";
import { expect, test } from "vitest";
import { hiding, indexed, numbered } from "../fixture.ts";

test("any term may match, in any English form, case or accent", async () => {
  const vault = await indexed({
    "a.md": "We deployed the Café service.",
    "b.md": "She bought two puppies.",
    "c.md": "Straße in Αθήνα, cafe\u0301",
  });
  expect(await vault.ranked("deploying unicorns")).toEqual(["a.md"]);
  expect(await vault.ranked("buy")).toEqual(["b.md"]);
  expect(await vault.ranked("puppy")).toEqual(["b.md"]);
  expect((await vault.ranked("CAFÉ")).sort()).toEqual(["a.md", "c.md"]);
  expect(await vault.ranked("STRASSE")).toEqual(["c.md"]);
  expect(await vault.ranked("αθηνα")).toEqual(["c.md"]);
  expect(await vault.ranked("the")).toEqual(["a.md"]);
});

test("a phrase is required, a minus excludes, and a star or an unfinished word is a prefix", async () => {
  const vault = await indexed({ "a.md": "red fox den", "b.md": "fox, red kubernetes", "fox den.md": "den" });
  expect(await vault.ranked('"red fox" kubernetes')).toEqual(["a.md"]);
  expect(await vault.ranked("“red fox”")).toEqual(["a.md"]);
  expect(await vault.paths("fox -den")).toEqual(["b.md"]);
  expect(await vault.paths('red -"red fox"')).toEqual(["b.md"]);
  expect(await vault.ranked("ku*")).toEqual(["b.md"]);
  expect(await vault.ranked("kuber")).toEqual(["b.md"]);
});

test("in a question, a quoted title comes first but is not required, and names outweigh other words", async () => {
  const vault = await indexed({ "a.md": "the fox was red", "b.md": "the red fox ran", "c.md": "a heron stood" });
  expect(await vault.ranked('Who wrote "red fox"?')).toEqual(["b.md", "a.md"]);
  expect((await vault.ranked("Has it ran near Heron?"))[0]).toBe("c.md");
  expect((await vault.ranked("Has it Ran near heron?"))[0]).toBe("b.md");
});

test("words that follow each other as in the query outweigh the same words in another order", async () => {
  const vault = await indexed({ "a.md": "group support here", "b.md": "support group here" });
  expect(await vault.ranked("support group")).toEqual(["b.md", "a.md"]);
  expect(await vault.ranked("group support")).toEqual(["a.md", "b.md"]);
});

test("words in one line outweigh the same words in two", async () => {
  const vault = await indexed({ "a.md": "- heron seen here\n- one otter", "b.md": "- heron seen here, one otter\n-" });
  expect(await vault.ranked("otter heron")).toEqual(["b.md", "a.md"]);
});

test("a word that one note repeats in all its sections is rarer than one that several notes have", async () => {
  const vault = await indexed({
    ...numbered(4, (n) => [`a${n}.md`, "An otter swam."]),
    "long.md": "## Day\nA heron stood.\n".repeat(12),
    "short.md": "A heron stood.",
  });
  expect((await vault.ranked("otter heron")).slice(0, 2).sort()).toEqual(["long.md", "short.md"]);
});

test("a note in decomposed form is ranked and shown like any other", async () => {
  const vault = await indexed({ "a.md": "머리말\n노트 ガイド".normalize("NFD"), "b.md": "머리말\n노트 ガイド" });
  const { hits } = await vault.search("노트 ガイド");
  expect(hits.map(({ lines }) => lines.map(({ line }) => line))).toEqual([[2], [2]]);
});

test("words in Japanese, Chinese, Korean and Thai are found and shown, also short ones and glued Latin", async () => {
  const vault = await indexed({
    "ja.md": "はじめに\n東京でObsidianの同期を設定する。猫もいる。",
    "zh.md": "前言\n我们使用双向链接来整理笔记",
    "ko.md": "머리말\n노트를 동기화는 쉽다",
    "th.md": "บทนำ\nการติดตั้งปลั๊กอินทำได้ง่าย",
  });
  const cases = {
    "ja.md": ["同期", "猫", "obsidian", "Ｏｂｓｉｄｉａｎの同期", "同期の方法を知りたい"],
    "zh.md": ["链接", "链", "如何整理我的笔记"],
    "ko.md": ["동기화", "동기화를", "노트".normalize("NFD")],
    "th.md": ["ปลั๊กอิน", "ทำ"],
  };
  for (const [path, queries] of Object.entries(cases)) {
    for (const query of queries) {
      const found = await vault.search(query);
      expect(found, query).toMatchObject({ mode: "ranked", hits: [{ path, lines: [{ line: 2 }] }] });
    }
  }
  expect(await vault.paths("期同")).toEqual([]);
});

test("a note comes first by its name, alias or path, whatever else mentions it", async () => {
  const vault = await indexed({
    ...numbered(30, (n) => [`road map ${n}.md`, "---\nstatus: active\n---\n# Road map\nroad map, north star, C++"]),
    "plans/Road map.md": "---\nstatus: archived\n---\nNothing here.",
    "goal.md": "---\naliases: [North Star]\n---\n",
    "C++.md": "x",
    "C#.md": "c c c",
    "???.md": "x",
    ["Résumé.md".normalize("NFD")]: "x",
  });
  const first = async (query) => (await vault.paths(query))[0];
  for (const query of ["road map", "Road-Map", "Road map.md", "plans/Road map.md"]) {
    expect(await first(query), query).toBe("plans/Road map.md");
  }
  expect(await first("north star")).toBe("goal.md");
  expect(await first("c++")).toBe("C++.md");
  expect(await first("???")).toBe("???.md");
  expect(await first("Résumé")).toBe("Résumé.md".normalize("NFD"));
});

test("headings and tags outweigh the body, near words outweigh far ones, and archived notes sink", async () => {
  const filler = "lorem ipsum ".repeat(80);
  const vault = await indexed({
    "a.md": "Intro\n\nheron\n",
    "b.md": "Intro\n\n## heron\n",
    "c.md": "Intro\n\n#heron\n",
    "far.md": `otter ${filler} river`,
    "near.md": `${filler} otter river`,
    "1.md": "---\nstatus: archived\n---\nbadger badger",
    "2.md": "badger and more",
  });
  expect((await vault.paths("heron")).at(-1)).toBe("a.md");
  expect(await vault.paths("otter river")).toEqual(["near.md", "far.md"]);
  expect(await vault.paths("badger")).toEqual(["2.md", "1.md"]);
});

test.each(["\n", "\r\n", "\r"])("the excerpt is the best passage, with its line number (%j)", async (eol) => {
  const long = `${"ﬁller é\u0301 ".repeat(200)}the backups are encrypted nightly ${"tail ".repeat(200)}`;
  const vault = await indexed({ "a.md": `\ufeff${["---", "type: x", "---", "A backup.", "", long].join(eol)}` });
  const [{ lines }] = (await vault.search("encrypting backup")).hits;
  expect(lines).toEqual([{ line: 6, text: expect.stringMatching(/^….*backups are encrypted.*…$/) }]);
  expect(Buffer.byteLength(lines[0].text)).toBeLessThan(200);
});

test("a passage deep in a long note is found", async () => {
  const vault = await indexed({ "a.md": `${"some filler\n".repeat(50_000)}the Zeppelin lands\n` });
  expect((await vault.search("zeppelins")).hits[0].lines).toEqual([{ line: 50_001, text: "the Zeppelin lands" }]);
});

test("an irregular form deep in a long note is shown", async () => {
  const vault = await indexed({ "a.md": `${"some filler\n".repeat(6000)}she bought it\n` });
  expect((await vault.search("buy")).hits[0].lines).toEqual([{ line: 6001, text: "she bought it" }]);
});

test("a word of letters beyond U+FFFF is shown where it stands whole", async () => {
  const vault = await indexed({ "a.md": "Adlam\n𞤢𞤣𞤤𞤢\n𞤣𞤤𞤢𞤥\n😀𞤁𞤤𞤢😀\n" });
  expect((await vault.search("𞤣𞤤𞤢")).hits[0].lines).toEqual([{ line: 4, text: "😀𞤁𞤤𞤢😀" }]);
});

test("broken YAML and templates are searchable, and so are property values", async () => {
  const vault = await indexed({
    "a.md": "---\ntags: [open\n: :\n---\nwalrus",
    "b.md": "---\ncreated: {{date}}\nauthor: Narwhal\n---\n",
  });
  expect(await vault.ranked("walrus")).toEqual(["a.md"]);
  expect(await vault.ranked("narwhal")).toEqual(["b.md"]);
});

test("very common words still find the best notes, and fill the list under a filter", async () => {
  const vault = await indexed({
    ...numbered(3200, (n) => [`bulk/${n}.md`, "plugin for a vault"]),
    ...numbered(12, (n) => [`few/${n}.md`, "plugin"]),
    "Plugin guide.md": "plugin",
    "rare.md": "kanban plugin",
  });
  expect((await vault.paths("plugin"))[0]).toBe("Plugin guide.md");
  const mixed = await vault.paths("kanban plugin");
  expect([mixed[0], mixed.length]).toEqual(["rare.md", 10]);
  expect(await vault.paths("kanban vault plugin", { filter: { folders: ["few"] } })).toHaveLength(10);
});

test.each(["ranked", "literal", "regex"])("hidden notes use up no hits, and filters apply (%s)", async (mode) => {
  const vault = await indexed({
    ...numbered(40, (n) => [`a-private/${n}/salary.md`, "salary salary"]),
    "work/a.md": "---\nType: ADR\nstatus: done\ntags: [Pay/2026]\n---\nsalary",
    "work2/b.md": "---\ntype: adr-draft\n---\nsalary #payroll",
    ".obsidian/c.md": "salary",
    "node_modules/d.md": "salary",
  });
  const find = async (filter) => (await vault.paths("salary", { mode, filter, access: hiding("a-private") })).sort();
  expect(await find({})).toEqual(["work/a.md", "work2/b.md"]);
  for (const filter of [{ folders: ["work"] }, { type: "adr" }, { status: "Done" }, { tag: "#pay" }]) {
    expect(await find(filter)).toEqual(["work/a.md"]);
  }
  expect(await find({ folders: ["work2"], tag: "pay/2026" })).toEqual([]);
});

test("any string is a valid query", async () => {
  const vault = await indexed({ "a.md": "AND or near 東京 x* (y) col:z é" });
  const syntax = fc.constantFrom(
    ...`" ' * - ( ) { } : ^ + \\ \0 \ud800 \u0301 AND NOT NEAR x 東 ำ é name:`.split(" "),
    " ",
  );
  await fc.assert(
    fc.asyncProperty(fc.oneof(fc.string({ unit: syntax }), fc.string({ unit: "binary" })), async (text) => {
      for (const path of await vault.paths(text)) expect(path).toBe("a.md");
    }),
    { numRuns: 400 },
  );
  const endless = Array.from({ length: 50_000 }, (_, n) => `w${n}`).join(" ");
  expect(await vault.search(`near ${endless}`)).toMatchObject({ cut: true, hits: [{ path: "a.md" }] });
});
