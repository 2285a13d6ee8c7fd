import fc from "fast-check";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { parseFlatYaml } from "../../../../src/daemon/text/frontmatter/flat-yaml.ts";
import { generateFrontmatter, readFrontmatter } from "../../../../src/daemon/text/frontmatter/read.ts";
import { madeOf, SEEDED } from "../arbitraries.ts";

const read = (text) => readFrontmatter(text, 256 * 1024);

test("a BOM, blank lines, CRLF and dashes in a value do not disturb a header", () => {
  const text = "\uFEFF\r\n---\r\ntitle: a --- b\r\ntags:\r\n  - x\r\nnote: |\r\n  ---\r\n---\r\nBody";
  expect(read(text)).toEqual({
    data: { title: "a --- b", tags: ["x"], note: "---\n" },
    bodyStart: text.indexOf("Body"),
    bodyLine: 9,
  });
});

test.each(["", "Text\n---\na: b\n---\n", "---\nnever closed\n", "----\na: b\n----\n"])("%j has no header", (text) => {
  expect(read(text)).toBeUndefined();
});

test("dates stay strings, also in a header that is not flat", () => {
  expect(read("---\na: 2024-01-02\nb: {c: 2024-01-02T10:00:00Z}\n---").data).toEqual({
    a: "2024-01-02",
    b: { c: "2024-01-02T10:00:00Z" },
  });
});

test("broken YAML names the line at fault and keeps the keys that make sense", () => {
  const { data, problem } = read("---\ntype: adr\ntitle: Plan: two\ntags:\n  - a\n\t- b\n---\n");
  expect(problem.line).toBe(3);
  expect(data).toEqual({ type: "adr", title: "Plan: two", tags: ["a", "b"] });
});

const bomb = Array.from({ length: 9 }, (_, n) => `k${n + 1}: &k${n + 1} [${Array(9).fill(`*k${n}`)}]`).join("\n");

test.each([
  ["a repeated key", "a: 1\na: 2", /twice/],
  ["an alias bomb", `k0: &k0 [x]\n${bomb}`, /alias/i],
  ["a circular alias", "a: &a [*a]", /alias/],
  ["deep nesting", `a: ${"[".repeat(20_000)}`, /./],
  ["too many bytes", `a: ${"é".repeat(140_000)}`, /HIVE_MAX_FRONTMATTER_BYTES/],
])("a header with %s gives a problem, and its simple keys", (_, yaml, message) => {
  const { data, problem } = read(`---\ntype: note\n${yaml}\n---\n`);
  expect(problem.message).toMatch(message);
  expect(data.type).toBe("note");
});

test("whatever the fast path reads, the yaml package reads the same", () => {
  const plain = ["a", "b c", "日本", "1", "007", "2024-01-02", "true", "null", " ", "e", "."];
  const odd = [
    ..."-+~:#,[]{}'\"\\&*!|>%@`?_\t\u00a0\u3000\u0085",
    ": ",
    " #",
    "0x",
    "0o",
    ".inf",
    ".NaN",
    "😀",
    "TRUE",
  ];
  const scalar = fc.oneof(madeOf(plain, 3), madeOf([...plain, ...odd], 3));
  const quoted = fc.tuple(fc.constantFrom("", "", "'", '"'), scalar).map(([quote, text]) => quote + text + quote);
  const value = fc.oneof(
    quoted,
    fc.constant(""),
    fc.array(quoted, { maxLength: 3 }).map((items) => `[${items}]`),
  );
  const key = fc.constantFrom("a", "b", "c", "Tags", "my key", "é-1", "null", "True", "1", "a ", " a", "__proto__");
  const item = fc.tuple(fc.constantFrom("- ", "  - ", "  - ", "-", "# ", " "), quoted).map((parts) => parts.join(""));
  const entry = fc.tuple(key, value, fc.array(item, { maxLength: 2 })).map(([k, v, items]) => [`${k}: ${v}`, ...items]);
  let answered = 0;
  fc.assert(
    fc.property(fc.array(entry, { minLength: 1, maxLength: 2 }), (entries) => {
      const fast = parseFlatYaml(entries.flat());
      if (!fast) return;
      answered++;
      expect(fast).toEqual(parse(`${entries.flat().join("\n")}\n`));
    }),
    { ...SEEDED, numRuns: 15_000 },
  );
  expect(answered).toBeGreaterThan(1000);
});

test("a generated header has the four keys, and no name can break it", () => {
  expect(generateFrontmatter({ id: "my note: 1", type: "adr", created: "2025-01-02" })).toBe(
    '---\nid: my_note__1\ntype: adr\nstatus: active\ncreated: "2025-01-02"\n---\n\n',
  );
  fc.assert(
    fc.property(madeOf(["1", "-", ".", "null", "\n", ": ", "日", '"'], 3), (id) => {
      const { data, problem } = read(generateFrontmatter({ id, type: id, created: "2025-01-02" }));
      expect([problem, typeof data.id, typeof data.type]).toEqual([undefined, "string", "string"]);
    }),
    SEEDED,
  );
});

test.each([
  ["lists", (depth) => `a: ${"[".repeat(depth - 1)}x${"]".repeat(depth - 1)}`],
  ["block lists", (depth) => `a:\n${"- ".repeat(depth - 1)}x`],
  ["keys", (depth) => `${"? ".repeat(depth)}x`],
])("%s may nest 100 levels deep, and a deeper header is refused before it can fill the stack", (_what, nested) => {
  const problems = [99, 100, 101, 20_000].map((depth) => read(`---\n${nested(depth)}\n---\n`).problem?.message);
  expect(problems).toEqual([undefined, undefined, ...Array(2).fill(expect.stringContaining("100 levels"))]);
});

test("a header may have 100 aliases, and no second document", () => {
  const problem = (yaml) => read(`---\n${yaml}\n---\n`).problem?.message;
  const aliased = (count) => `a: [&x 1, &y 2]\nb: [${Array.from({ length: count }, (_, n) => (n % 2 ? "*x" : "*y"))}]`;
  expect([99, 100, 101].map(aliased).map(problem)).toEqual([undefined, undefined, expect.stringContaining("100 YAML")]);
  expect(problem("a: 1\n...\nb: 2")).toContain("more than one YAML document");
});
