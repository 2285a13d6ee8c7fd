import { ChangeSet, Text } from "@codemirror/state";
import fc from "fast-check";
import { expect, test } from "vitest";
import { SectionMap } from "../../../../src/daemon/text/sections/section-map.ts";
import { CORPUS } from "../../../common/markdown/corpus.ts";

const textOf = (source) => Text.of(source.split("\n"));
const headings = (source) =>
  open(source)
    .map.all()
    .map(({ heading }) => heading);
const shapes = (map) => map.all().map(({ id: _id, ...shape }) => shape);
const idsOf = (map) => map.all().map(({ id }) => id);

function open(source) {
  let text = textOf(source);
  const map = SectionMap.fresh("doc", text);
  const change = (spec) => {
    const changes = ChangeSet.of(spec, text.length);
    text = changes.apply(text);
    map.update(changes, text);
  };
  const replace = (old, insert) => {
    const from = text.toString().indexOf(old);
    change({ from, to: from + old.length, insert });
    return idsOf(map);
  };
  return { map, change, replace, ids: idsOf(map), text: () => text };
}

test("sections are flat, and text above the first heading is in none", () => {
  const { map } = open("intro\n# A\na\n\n  ## B ##\nb\n\nC\n---\n");
  expect(shapes(map)).toEqual([
    { heading: "A", level: 1, from: 6, bodyFrom: 10, to: 13, lineStart: 2, lineEnd: 4 },
    { heading: "B", level: 2, from: 13, bodyFrom: 23, to: 26, lineStart: 5, lineEnd: 7 },
    { heading: "C", level: 2, from: 26, bodyFrom: 32, to: 32, lineStart: 8, lineEnd: 10 },
  ]);
  expect([0, 12, 13, 32].map((offset) => map.at(offset)?.heading)).toEqual([undefined, "A", "B", "C"]);
});

test.each([
  "---\n# no\ntitle: x\n---\n# A",
  "\uFEFF# A",
  "```\n# no\n```\n# A",
  "%%\n\n# no\n```\n%%\n# A",
  "text %% begins\n# no\nends %%\n# A",
  "<!--\n\n# no\n-->\n# A",
  "$$\nx\n=\n\n# no\n$$\n# A",
  "%% never closed\n\n# A",
  "`%%`\n# A\n`%%`",
  "- ```\n  %%\n  ```\n# A\n%%",
  "> # no\n\n#tag\n\n#\n# A",
])("%j has the one heading A", (source) => expect(headings(source)).toEqual(["A"]));

test("a text without headings has a section for each paragraph", () => {
  const { map } = open("---\na: 1\n---\none\n- more\n \n- two\n\n```\nx\n\ny\n```");
  expect(map.all().map(({ id, lineStart }) => `${id.replace(/_.*_/, "_")} ${lineStart}`)).toEqual([
    "para_1 4",
    "para_2 7",
    "para_3 9",
  ]);
  expect(headings(" \n")).toEqual([]);
});

test("a reference is an id, a heading, or a heading in any case, and never a part of one", () => {
  const { map, ids } = open("# Plan\n# plan\n# Résumé\n## Log\n### Log");
  expect(map.resolve(ids[3])).toMatchObject({ found: { level: 2 } });
  expect(map.resolve("plan")).toMatchObject({ found: { id: ids[1] } });
  expect(map.resolve("RÉSUMÉ")).toMatchObject({ found: { id: ids[2] } });
  expect(map.resolve("### Log")).toMatchObject({ found: { id: ids[4] } });
  expect(map.resolve("PLAN")).toMatchObject({ ambiguous: [{ id: ids[0] }, { id: ids[1] }] });
  expect(map.resolve("Résu")).toMatchObject({ suggestions: [{ id: ids[2] }] });
});

test("an id survives retyping the heading, rewriting the section, and an open fence above", () => {
  const { ids, replace } = open("# A\na\n# B\nb\n# C\nc\n");
  replace("B", "");
  expect(replace("# \n", "# N\n")).toEqual(ids);
  expect(replace("# N\nb\n", "## Other\nnew\n")).toEqual(ids);
  expect(replace("a\n", "```\n")).toEqual([ids[0]]);
  expect(replace("```\n", "")).toEqual(ids);
});

test("a copy gets a new id, even when it is pasted right above the original", () => {
  const { ids, map, change } = open("# A\na\n");
  change({ from: 0, insert: "# A\na\n" });
  expect(idsOf(map).map((id) => id === ids[0])).toEqual([false, true]);
});

test("ids survive a restart during which the note changed, and a cut section can still be pasted", () => {
  const { ids, map, replace } = open("# A\na\n# Log\n1\n# Log\n2\n# B\nb\n# Cut\nc\n");
  replace("# Cut\nc\n", "");
  const saved = JSON.parse(JSON.stringify(map));
  const restored = SectionMap.restore(
    "doc",
    saved,
    textOf("# Cut\nc\n# A\nmore\n# Log\n2\n# Renamed\nb\n# Log\n1\n# New\n"),
  );
  expect(idsOf(restored).slice(0, 5)).toEqual([ids[4], ids[0], ids[2], ids[3], ids[1]]);
  expect(ids).not.toContain(idsOf(restored)[5]);
  expect(SectionMap.restore("doc", { sections: 3 }, textOf("# A")).all()).toHaveLength(1);
});

test("fresh ids never repeat earlier ones", () => {
  const { ids, map, text } = open("# A");
  expect(idsOf(SectionMap.fresh("doc", text(), map))).not.toEqual(ids);
});

const PLAIN = ["\n", "\n", "\n\n", "# A\n", "## B", "#", "word ".repeat(12), "```", "===", "- ", "> ", "    ", "`"];
const pieces = (from, maxLength) =>
  fc.array(fc.constantFrom(...from), { maxLength, size: "max" }).map((all) => all.join(""));

test.each(CORPUS)("the sections of $name are the headings that the vault's tools see", ({ text, headings: wanted }) => {
  expect(headings(text.replace(/\r\n?/g, "\n")).filter(Boolean)).toEqual(wanted);
});

test.each(["# Plan\n", "a paragraph\n"])("two documents that both hold %j share no id", (source) => {
  const [one, other] = ["one", "other"].map((document) => idsOf(SectionMap.fresh(document, textOf(source))));
  expect(one).not.toEqual(other);
});

test("a long text is read in slices, and the sections past 10,000 are part of the last", async () => {
  const text = textOf("- item\n\n".repeat(100_000));
  const map = SectionMap.fresh("doc", text);
  const others = new Promise((resolve) => setImmediate(resolve, "others"));
  const reading = map.prepare();
  expect(await Promise.race([reading, others])).toBe("others");
  await reading;
  expect([map.all().length, map.all().at(-1).to]).toEqual([10_000, text.length]);
});

test("after any edits the sections are those of a fresh parse, and no id is used twice", () => {
  const marks = [...PLAIN, "---\n", "%%", "$$", "%", "<!--", "-->", "[a]: b", '"', "long ".repeat(120)];
  const edit = fc.tuple(fc.nat(50_000), fc.nat(12), pieces(marks, 3), fc.boolean());
  const property = fc.property(pieces(marks, 120), fc.array(edit, { maxLength: 20 }), (source, edits) => {
    const { map, change, text } = open(source);
    for (const [place, length, insert, ask] of edits) {
      const from = place % (text().length + 1);
      change({ from, to: Math.min(text().length, from + length), insert });
      if (!ask) continue;
      expect(shapes(map)).toEqual(shapes(SectionMap.fresh("doc", text())));
      expect(new Set(idsOf(map)).size).toBe(map.all().length);
    }
  });
  fc.assert(property, { seed: 2, numRuns: 500 });
});

test.each([
  ["sections with equal headings", (name, body) => `## ${name % 2}\n${body}\n\n`],
  ["paragraphs", (name, body) => `${name} ${body}\n\n`],
])("ids follow %s through renames, insertions, and cuts that are pasted later", (_kind, write) => {
  const step = fc.tuple(fc.constantFrom("rename", "add", "cut", "paste"), fc.nat(20));
  const property = fc.property(fc.array(step, { maxLength: 30, size: "max" }), (steps) => {
    const { map, change, ids } = open(write(0, "a") + write(0, "b"));
    const model = ["a", "b"].map((body, index) => ({ name: 0, body, id: ids[index] }));
    const clipboard: typeof model = [];
    for (const [serial, [action, place]] of steps.entries()) {
      const index = place % model.length;
      const { from, to } = map.all()[index];
      const item = model[index];
      if (action === "rename") {
        const at = from + write(item.name, "").search(/\d/);
        item.name = (item.name + 1) % 10;
        change({ from: at, to: at + 1, insert: write(item.name, "").match(/\d/)[0] });
      } else if (action === "cut" && model.length > 1) {
        clipboard.push(...model.splice(index, 1));
        change({ from, to });
      } else {
        const added = (action === "paste" && clipboard.shift()) || { name: 0, body: `new ${serial}`, id: "" };
        change({ from, insert: write(added.name, added.body) });
        added.id ||= map.all()[index].id;
        model.splice(index, 0, added);
      }
      expect(idsOf(map)).toEqual(model.map(({ id }) => id));
    }
  });
  fc.assert(property, { seed: 3, numRuns: 200 });
});

test.each([
  ["lists nested without end", `${"- ".repeat(150_000)}x`],
  ["a definition whose title never closes", `[a]: b "${"a\n".repeat(100_000)}`],
])("the headings around %s are found", (_what, middle) => {
  const { map } = open(`# A\n\n${middle}\n\nB\n===\n`);
  expect(map.all().map(({ heading }) => heading)).toEqual(["A", "B"]);
});
