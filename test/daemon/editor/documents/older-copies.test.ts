/** A document's state against a file that is only a string, so that many orders of saves, copies and kills are quick. */
import { ChangeSet } from "@codemirror/state";
import { expect, onTestFinished, test } from "vitest";
import { Random } from "../../../../bench/harness/random.ts";
import { DocumentTable, EditorDatabase } from "../../../../src/daemon/editor/documents/database.ts";
import { DocumentState, fileText } from "../../../../src/daemon/editor/documents/document-state.ts";
import { UpdateLog } from "../../../../src/daemon/editor/documents/update-log.ts";
import { SectionMap } from "../../../../src/daemon/text/sections/section-map.ts";
import { tempFolder } from "../../../support/files.ts";
import { silent } from "../../../support/parts.ts";

const START = "Start \n\nRevision r0\n\nLast ";
const SEEDS = 200;

function simulate(log, random) {
  const file = fileText(START);
  let state = new DocumentState(log, { file, sections: SectionMap.fresh(log.id, file.text) });
  let [disk, copy, others] = [START, undefined, 0];
  const [typed, story] = [[], []];
  const look = () => state.absorb(disk, "another program", () => {});
  function insert(at, text, step) {
    state.apply({ ...step, changes: ChangeSet.of({ from: at, insert: text }, state.current.text.length) });
  }
  function beginSave() {
    look();
    return state.beginSave();
  }
  function saveCopy(change) {
    disk = change(copy ?? disk);
    copy = undefined;
  }
  const kill = () => {
    state = new DocumentState(log);
  };
  const events = {
    type() {
      const text = state.current.text.toString();
      const after = random.fraction() < 0.8 && typed.length > 0 ? typed.at(-1) : random.pick(["Start", "Last"]);
      typed.push(`w${100 + typed.length}ord`);
      insert(text.indexOf(after) + after.length, ` ${typed.at(-1)}`, { clientID: "tab" });
    },
    append: () =>
      insert(state.current.text.length, `\nr${++others}`, { clientID: "agent", by: { kind: "agent", name: "Ada" } }),
    look,
    save() {
      disk = beginSave();
      state.endSave(true);
    },
    kill,
    killBeforeWrite: () => kill(beginSave()),
    killAfterWrite() {
      disk = beginSave();
      kill();
    },
    readCopy() {
      copy ??= disk;
    },
    reviseCopy: () => saveCopy((text) => text.replace(/Revision r\d+/, `Revision r${++others}`)),
    extendCopy: () => saveCopy((text) => `${text}\nr${++others}\n`),
  };
  const names = [...Object.keys(events), "type", "type", "type", "type", "save", "save", "readCopy"];
  for (let step = 0; step < 30; step++) {
    story.push(random.pick(names));
    events[story.at(-1)]();
  }
  events.save();
  return { typed, story, disk };
}

test("every typed word is in the file once, whichever older copies are saved and wherever the daemon dies", () => {
  const database = new EditorDatabase(tempFolder(), silent);
  onTestFinished(() => database.close());
  for (let seed = 1; seed <= SEEDS; seed++) {
    const { typed, story, disk } = database.transaction(() => {
      new DocumentTable(database).put({ id: `doc_${seed}`, kind: "vault", path: `${seed}.md`, title: null });
      return simulate(new UpdateLog(database, `doc_${seed}`), new Random(seed));
    });
    const found = disk.split(/\s+/).filter((word) => !/^(|Start|Revision|Last|r\d+)$/.test(word));
    expect.soft(found.sort(), `seed ${seed}: ${story.join(" ")}\n${disk}\n`).toEqual(typed);
  }
});
