import { ChangeSet, Text } from "@codemirror/state";
import { matchText } from "../../src/daemon/text/matching/fuzzy-match.ts";
import { SectionMap } from "../../src/daemon/text/sections/section-map.ts";
import { median, timed } from "../harness/measure.ts";
import { Random } from "../harness/random.ts";
import type { Scenario } from "../harness/scenario.ts";

const RUNS = 15;
const NOTE_LENGTH = 1024 * 1024;
const WORDS =
  "the of a note vault section editor writes keeps **every** `change` [link](to.md) while people type".split(" ");

function longNote(random: Random): string {
  const words = (count: number) => Array.from({ length: count }, () => random.pick(WORDS)).join(" ");
  let note = "";
  while (note.length < NOTE_LENGTH) note += `## ${words(3)}\n\n${words(60)}\n\n- ${words(8)}\n- ${words(8)}\n\n`;
  return note;
}

/** The editor's work on a 1 MB note, in this process. A fuzzy match includes the three levels that miss before it. */
export const fuzzy: Scenario = {
  name: "fuzzy",
  async run() {
    const random = new Random(6);
    const note = longNote(random);
    let text = Text.of(note.split("\n"));
    const sections = SectionMap.fresh("doc", text);
    const parse = await timed(() => sections.all());
    const matches: number[] = [];
    const keystrokes: number[] = [];
    for (let run = 0; run < RUNS; run++) {
      const from = random.between(0, note.length - 60);
      const search = note.slice(from, from + 60).replace(/(.{19})./gs, "$1§");
      const match = () => {
        if (matchText(note, search).level !== 4) throw new Error("The fuzzy search missed its passage.");
      };
      matches.push(await timed(match));
      const changes = ChangeSet.of({ from, insert: "x" }, text.length);
      text = changes.apply(text);
      sections.update(changes, text);
      keystrokes.push(await timed(() => sections.at(from)));
    }
    return [
      { name: "60-character fuzzy match in 1 MB, p50", value: median(matches), unit: "ms", target: { atMost: 300 } },
      { name: "sections of 1 MB, first parse", value: parse, unit: "ms" },
      {
        name: "sections of 1 MB after a keystroke, p50",
        value: median(keystrokes),
        unit: "ms",
        target: { atMost: 16 },
      },
    ];
  },
};
