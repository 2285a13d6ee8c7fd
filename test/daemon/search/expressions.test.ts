import fc from "fast-check";
import { expect, test } from "vitest";
import { evaluate, expression, operators } from "../../../bench/fuzz/targets/expression.ts";
import { Random } from "../../../bench/harness/random.ts";
import { textOf } from "../../../src/daemon/search/structured/language/values.ts";

const SEEDED = { seed: 1, numRuns: 300 };

test.each([
  ["1 + 2 * 3 - -n % 4", "10"],
  ['d + "1M"', "2026-02-28"],
  ['(date("2026-03-01") - d).days', "29"],
  ['d.format("ddd Do MMM") + " " + d.month', "Sat 31st Jan 1"],
  ['(now() - date("2016-01-01")).years.floor()', "10"],
  ["missing > 0 || missing <= 0 || missing.contains(1)", "false"],
  ["if(missing, 1)", ""],
  ['"a-b-c".replace("-", "") + "aXa".replace(/a/, "$&$&") + "a b".title()', "abcaaXaA B"],
  ["[3, 1, 2, 1].unique().sort().map(value * index).reduce(acc + value, 0)", "8"],
  ['k == this && l.contains(file) && file.hasLink("note") && k.asFile().folder == "Folder"', "true"],
  ['file.hasTag("#A") && !file.hasTag("b") && file.inFolder("folder/") && !file.inFolder("Fold")', "true"],
  ['not n = 8 and n in (7, 9) and s.lower().startsWith("größe")', "true"],
  ["[o.constructor, o.__proto__, file.properties.toString, o.k].join()", ", , , true"],
])("%s is %s", (source, expected) => {
  expect(textOf(evaluate(source))).toBe(expected);
});

test("arithmetic and logic agree with a direct calculation", () => {
  const OPERATIONS = { "+": (a, b) => a + b, "-": (a, b) => a - b, "*": (a, b) => a * b };
  const { sum } = fc.letrec((tie) => ({
    sum: fc.oneof(
      { maxDepth: 4 },
      fc.integer({ min: -9, max: 9 }).map((value) => ({ source: `${value}`, value })),
      fc.tuple(tie("sum"), fc.constantFrom("+", "-", "*"), tie("sum")).map(([a, sign, b]) => ({
        source: `(${a.source} ${sign} ${b.source})`,
        value: OPERATIONS[sign](a.value, b.value),
      })),
    ),
  }));
  const property = fc.property(sum, sum, (a, b) => {
    expect(evaluate(a.source) + 0).toBe(a.value + 0);
    expect(evaluate(`${a.source} < ${b.source} || !${a.source} && ${b.source} > 0`)).toBe(
      a.value < b.value || (!a.value && b.value > 0),
    );
  });
  fc.assert(property, SEEDED);
});

test("equality is symmetric, and order is the mirror of itself", () => {
  const value = fc.constantFrom(
    ..."n s k l o missing file 7 true null [7] [] 'Note' '7' 'true' link('note')".split(" "),
  );
  const property = fc.property(value, value, (a, b) => {
    expect(evaluate(`[${a} == ${b}, ${a} != ${b}, ${a} < ${b}]`)).toEqual(
      evaluate(`[${b} == ${a}, !(${a} == ${b}), ${b} > ${a}]`),
    );
  });
  fc.assert(property, SEEDED);
});

test("days added to a date come back as the difference", () => {
  const property = fc.property(fc.integer({ min: -40_000, max: 40_000 }), (days) => {
    expect(evaluate(`((d + "${days}d") - d).days`)).toBe(days);
  });
  fc.assert(property, SEEDED);
});

test("text in quotes stays text", () => {
  const property = fc.property(fc.string(), (text) => {
    expect(evaluate(JSON.stringify(text))).toBe(text);
  });
  fc.assert(property, SEEDED);
});

test.each([
  ["expression", expression],
  ["search", operators],
])("a generated %s gives a result or a refusal", (_, target) => {
  const random = new Random(1);
  for (let run = 0; run < 3000; run++) {
    const input = target.generate(random, 200);
    expect(() => target.check(input, random), input).not.toThrow();
  }
});
