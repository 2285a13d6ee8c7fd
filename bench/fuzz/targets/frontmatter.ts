import { isDeepStrictEqual } from "node:util";
import { parse } from "yaml";
import { editKeys } from "../../../src/daemon/text/frontmatter/edit-keys.ts";
import { parseFlatYaml } from "../../../src/daemon/text/frontmatter/flat-yaml.ts";
import { noteProperties } from "../../../src/daemon/text/frontmatter/properties.ts";
import { locateFrontmatter, readFrontmatter } from "../../../src/daemon/text/frontmatter/read.ts";
import { splitLines } from "../../../src/daemon/text/lines.ts";
import type { Random } from "../../harness/random.ts";
import { type Grammar, jumble, ODD_CHARACTERS, several, shaped } from "../shapes.ts";
import { hold, type Target, unlessRefused } from "../target.ts";

const MAX_BYTES = 256 * 1024;
const BODY = "# Body\n\n---\n";
/** The `yaml` package is the judge only of headers that it reads quickly. */
const MOST_COMPARED = 5000;

const aliasBomb = (levels: number, width: number) =>
  `a0: &a0 [x]\n${several(levels, (n) => `a${n + 1}: &a${n + 1} [${several(width, () => `*a${n}`)}]\n`).join("")}`;

const YAML: Grammar = {
  samples: [
    'id: plan\ntype: note\nstatus: active\ncreated: "2025-01-02"\ntags: [a, b]\n',
    "# top\ntags:\n  - a # first\n  - 'b'\naliases:\n- x\na: 1 # why\nb:\n",
    "a: |\n  x\n  y\n\nb: >-\n  z\nm:\n  x: 1\n  w: {k: [1, 2]}\n",
    "a: &x [1]\nb: *x\n? c\n: !!str d\n",
    aliasBomb(9, 9),
    aliasBomb(45, 2),
  ],
  pieces: [
    ..."\n\n\n\r\t  []{},:#'\"\\|>?-&*!%.01ab",
    ...["a: ", "b: ", "\na: ", "tags: ", ": ", "- ", "\n  - ", "\n  ", " #", "? ", "&a ", "*a ", "*a,", "!!str "],
    ...["null", "true", "1e3", "0x1", "<<: ", "__proto__", "...", "---", "\r\n", "[]", "{a: "],
    ...ODD_CHARACTERS,
  ],
};

function generate(random: Random, size: number): string {
  const note = `---\n${shaped(random, YAML, size)}\n---\n${BODY}`;
  return random.fraction() < 0.2 ? note.replaceAll("\n", "\r\n") : note;
}

export const frontmatter: Target = {
  generate,
  check(text) {
    const [place, header] = [locateFrontmatter(text), readFrontmatter(text, MAX_BYTES)];
    hold(place && header, "a header between two --- lines is found");
    hold(JSON.stringify(header.data).length <= 200 * text.length, "aliases expand within bounds");
    hold(!header.problem || header.problem.line < header.bodyLine, "a problem names a line of the header");
    noteProperties(text, header);
    const lines = splitLines(text.slice(place.opening.next, place.closing.start));
    const flat = text.length <= MOST_COMPARED && parseFlatYaml(lines);
    if (!flat) return;
    hold(
      isDeepStrictEqual(flat, parse(`${lines.join("\n")}\n`) ?? {}),
      "the quick reader agrees with the yaml package",
    );
  },
};

export const keys: Target = {
  generate,
  check(text, random) {
    const word = () => (random.fraction() < 0.1 ? shaped(random, YAML, text.length) : jumble(random, YAML, 4));
    const key = random.pick(["a", "b", "m", "tags", "new", jumble(random, YAML, 3)]);
    const value = random.pick([
      word,
      () => [word(), "a", 1],
      () => several(text.length >> 4, (n) => `v${n}`),
      () => ({ x: word() }),
      () => null,
      () => undefined,
    ])();
    const edits = value === undefined ? { set: {}, unset: [key] } : { set: { [key]: value }, unset: [] };
    const edited = unlessRefused(["BAD_FRONTMATTER"], () => editKeys(text, edits, MAX_BYTES));
    if (edited === undefined) return;
    const [before, after] = [readFrontmatter(text, MAX_BYTES), readFrontmatter(edited, MAX_BYTES)];
    hold(before && after && !after.problem, "the edited header is sound");
    hold(edited.slice(after.bodyStart) === text.slice(before.bodyStart), "the body keeps its bytes");
    const isEdited = ([name]: [string, unknown]) => name.normalize().toLowerCase() === key.normalize().toLowerCase();
    const others = (data: object) => Object.entries(data).filter((entry) => !isEdited(entry));
    hold(isDeepStrictEqual(others(after.data), others(before.data)), "the other keys keep their values");
    const isSet = Object.entries(after.data).some((entry) => isEdited(entry) && isDeepStrictEqual(entry[1], value));
    hold(value === undefined ? !Object.hasOwn(after.data, key) : isSet, "the key reads back as it was set");
  },
};
