import { cellText } from "../../../src/common/protocol/select.ts";
import { type Context, compile } from "../../../src/daemon/search/structured/language/compile.ts";
import { FUNCTIONS } from "../../../src/daemon/search/structured/language/functions.ts";
import { Meter } from "../../../src/daemon/search/structured/language/meter.ts";
import { parseExpression } from "../../../src/daemon/search/structured/language/parse.ts";
import {
  cellOf,
  type FileValue,
  is,
  linkTo,
  objectOf,
  typed,
  type Value,
  ValueError,
} from "../../../src/daemon/search/structured/language/values.ts";
import { splitOperators } from "../../../src/daemon/search/structured/operators.ts";
import type { Random } from "../../harness/random.ts";
import { type Grammar, ODD_CHARACTERS, several, shaped } from "../shapes.ts";
import { hold, type Target, unlessRefused } from "../target.ts";

const LIMITS = { maxExpressionLength: 4000, maxExpressionDepth: 50 };
const REFUSALS = ["INVALID_REQUEST", "TOO_LARGE"];
const PROPERTIES = {
  n: 7,
  s: "Größe 5",
  d: "2026-01-31",
  l: [1, "a", "[[Note]]", [null]],
  o: { k: true },
  k: "[[Note]]",
};
const NOTE: FileValue = {
  kind: "file",
  path: "Folder/Note.md",
  key: "note",
  size: 1,
  created: 0,
  modified: 0,
  tags: ["a/b"],
  properties: objectOf(Object.entries(PROPERTIES).map(([name, value]) => [name, typed(value, "")])),
};
const ATOMS = [
  ...Object.keys(PROPERTIES),
  ...'missing file this null true 0 -1 2.5 1e308 "" "7d" "9999y" "YYYY" /a+/g [] value acc now()'.split(" "),
];
const FIELDS = "length days year name links backlinks properties constructor __proto__ prototype toString kind".split(
  " ",
);
const OPERATORS = "+ - * / % == != < >= && ||".split(" ");
const CALLS = [...FUNCTIONS.keys(), "if", "map", "filter", "reduce"];

const EXPRESSION: Grammar = {
  samples: [
    'n > 4 && file.hasTag("a")',
    '!d || d <= today() + "7d"',
    "l.filter(value != 1).map([value, index]).flat().join()",
  ],
  pieces: [
    ...ATOMS,
    ...OPERATORS,
    ...CALLS.map((name) => `.${name}(`),
    ..."()[]\"'.,!?: \\/",
    " not ",
    " in ",
    ...ODD_CHARACTERS,
  ],
};

const SEARCH: Grammar = {
  samples: ['tag:#a -path:"b c" (file:/x+/ OR [rating:>4]) task-todo:(a -b) words'],
  pieces: [...'()[]"-:/ \\<', "tag:", "line:", "task-todo:", " OR ", " AND ", "[a:", "a", ...ODD_CHARACTERS],
};

/** Evaluates an expression on one note, which links to itself. */
export function evaluate(source: string): Value {
  const links = () => [linkTo("Note", NOTE.path)];
  const context: Context = {
    files: {
      resolve: ({ key }) => (key === NOTE.key ? NOTE : undefined),
      links,
      embeds: links,
      backlinks: () => [NOTE],
    },
    meter: new Meter(),
    doubt: () => {},
    requireProperty: () => {},
    now: Date.UTC(2026, 5, 15, 12),
    self: () => NOTE,
    formula: () => () => null,
    property: () => undefined,
  };
  const value = compile(parseExpression(source, "where", LIMITS), context)({ file: NOTE });
  cellText(cellOf(value, context.files));
  return value;
}

/** Random text seldom parses, so most inputs are built as trees, which reach the functions. */
function tree(random: Random, depth: number): string {
  if (depth === 0) return random.pick(ATOMS);
  const part = () => tree(random, random.between(0, depth - 1));
  const name = random.pick(CALLS);
  const count = random.between(FUNCTIONS.get(name)?.least ?? 2, Math.min(3, FUNCTIONS.get(name)?.most ?? 2));
  return random.pick([
    () => `${name}(${several(count, part).join(", ")})`,
    () => `${name}(${several(count, part).join(", ")})`,
    () => `(${part()} ${random.pick(OPERATORS)} ${part()})`,
    () => `(${part()}).${random.pick(FIELDS)}`,
    () => `[${part()}, ${part()}][${part()}]`,
  ])();
}

function isOfTheLanguage(value: Value): boolean {
  if (Array.isArray(value)) return value.every(isOfTheLanguage);
  if (is(value, "date") || is(value, "duration")) return Number.isFinite(value.ms);
  if (typeof value === "object") return value === null || typeof value.kind === "string";
  return typeof value === "string" || typeof value === "boolean" || Number.isFinite(value);
}

export const expression: Target = {
  generate: (random, size) =>
    random.fraction() < 0.7 ? tree(random, 4) : shaped(random, EXPRESSION, Math.min(size, 4100)),
  check(source) {
    try {
      const value = unlessRefused(REFUSALS, () => [evaluate(source)]);
      hold(isOfTheLanguage(value ?? null), "a result is a value of the language, never one of JavaScript");
    } catch (error) {
      if (!(error instanceof ValueError)) throw error;
    }
  },
};

export const operators: Target = {
  generate: (random, size) => shaped(random, SEARCH, Math.min(size, 4100)),
  check(query) {
    const split = unlessRefused(REFUSALS, () => splitOperators(query, () => true, LIMITS));
    hold(!split || split.words.replaceAll(" ", "").length < query.length, "the words leave the operators out");
  },
};
