/**
 * A person types without a pause over a slow line, while all that can happen to a note happens. The seed chooses the
 * events and their spacing. TYPING_SEEDS=1-20 runs more seeds than the usual two.
 */
import { renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { Random } from "../../bench/harness/random.ts";
import { editorSession, hasBrowser } from "../support/browser.ts";
import { intercept, quickOpen, says, shows, succeeds } from "../support/page.ts";

const [first, last = first] = (process.env.TYPING_SEEDS ?? "1-2").split("-").map(Number);
const SEEDS = Array.from({ length: last - first + 1 }, (_, index) => first + index);
const NOTES = ["alpha.md", "omega.md"];
const TEMPLATE = "Start\n\n## Middle\n\nRevision r0\n\n## End\n\nLast";

const wordsIn = (text) => text.split(/\s+/).filter(Boolean);

/** Types numbered words, and now and then moves the caret, until `stop` is called. */
function typist(page, random) {
  const typed = Object.fromEntries(NOTES.map((path) => [path, []]));
  const self = { typed, note: NOTES[0], switched: undefined };
  let going = true;
  const typing = (async () => {
    for (let count = 100; going; count++) {
      if (self.switched) {
        self.note = NOTES.find((path) => path !== self.note);
        await quickOpen(page, self.note.replace(".md", ""));
        self.switched();
        self.switched = undefined;
      } else if (random.fraction() < 0.15 && (await page.locator("#type-ahead").isHidden())) {
        await page.keyboard.press(random.pick(["ControlOrMeta+End", "ControlOrMeta+End", "ControlOrMeta+Home"]));
        await page.keyboard.press("Enter");
      }
      const word = `w${count}ord`;
      typed[self.note].push(word);
      await page.keyboard.type(word + random.pick([" ", " ", " ", "\n"]), { delay: random.between(5, 40) });
    }
  })();
  typing.catch(() => {});
  return Object.assign(self, {
    switchNote: () => Promise.race([typing, new Promise((switched) => Object.assign(self, { switched }))]),
    stop() {
      going = false;
      return typing;
    },
  });
}

describe.skipIf(!hasBrowser)("typing that never stops", { timeout: 240_000 }, () => {
  test.each(SEEDS)("every word ends up whole, once, in its note (seed %i)", async (seed) => {
    const [random, keys, delays] = [0, 1000, 2000].map((offset) => new Random(seed + offset));
    const files = Object.fromEntries(NOTES.map((path) => [path, TEMPLATE]));
    const session = await editorSession({ files, env: { HIVE_EDITOR_AUTOSAVE_S: "0.2" } });
    const { box, context } = session;
    let { daemon, agent } = session;
    const line = await intercept(context);
    const page = await context.newPage();
    const errors = [];
    page.on("pageerror", (error) => errors.push(error));
    await page.goto(await session.link(NOTES[0]));
    await shows(page, TEMPLATE);
    await page.keyboard.press("ControlOrMeta+End");
    await page.keyboard.press("Enter");
    line.delayMs = () => delays.between(0, 250);
    const person = typist(page, keys);

    let others = 0;
    const theirWord = () => `r${++others}`;
    const revised = (text) => text.replace(/Revision r\d+/, `Revision ${theirWord()}`);
    async function edit(tool, args) {
      await succeeds(agent, "open_document", { source: person.note });
      await succeeds(agent, tool, args);
    }
    async function saveCopy(change, heldMs) {
      const { note } = person;
      const copy = box.read(note);
      await sleep(heldMs);
      const inPlace = random.fraction() < 0.5;
      writeFileSync(join(box.vault, inPlace ? note : ".copy"), change(copy));
      if (!inPlace) renameSync(join(box.vault, ".copy"), join(box.vault, note));
    }
    const events = {
      append: () => edit("append", { text: theirWord() }),
      insert: () => edit("insert_after", { section: "Middle", text: `${theirWord()}\n` }),
      suggest: () => edit("append", { text: theirWord(), suggest: true }),
      async vaultAppend() {
        const result = await agent.call("vault_write", { path: person.note, content: `${theirWord()}\n` });
        expect(result.isError, result.text).toBeFalsy();
      },
      freshSave: () => saveCopy(revised, 0),
      staleSave: () => saveCopy(revised, random.between(500, 3500)),
      staleAppend: () => saveCopy((copy) => `${copy}\n${theirWord()}\n`, random.between(500, 3500)),
      async switchNote() {
        await person.switchNote();
        await says(page, "#path", person.note);
      },
      async kill() {
        // A relay would start a daemon of its own.
        await agent.client.close();
        await daemon.stop("SIGKILL");
        await saveCopy(random.pick([revised, (copy) => copy]), random.between(0, 1000));
        daemon = await box.serve();
        agent = await box.relay();
        await says(page, "#connection-state", "Connected");
      },
    };
    const names = Object.keys(events);
    const order = [...names, ...Array.from({ length: 5 }, () => random.pick(names.slice(0, -1)))]
      .map((name) => ({ name, rank: random.fraction() }))
      .sort((a, b) => a.rank - b.rank)
      .map(({ name }) => name);
    try {
      for (const name of order) {
        await sleep(random.between(50, 500));
        await events[name]();
      }
    } finally {
      await person.stop();
    }
    line.delayMs = () => 0;

    for (const note of NOTES) {
      await quickOpen(page, note.replace(".md", ""));
      await says(page, "#path", note);
      await says(page, "#save-state", "Saved");
      await succeeds(agent, "open_document", { source: note });
      const differs = async () => (await succeeds(agent, "read_document")).content !== box.read(note);
      await expect.poll(differs).toBe(false);
      const text = box.read(note);
      const asked = wordsIn((await page.locator(".card blockquote").allTextContents()).join(" "));
      const found = wordsIn(text).filter((word) => !wordsIn(TEMPLATE).includes(word) && !/^r\d+$/.test(word));
      const unasked = (words) => words.filter((word) => !asked.includes(word)).sort();
      expect(unasked(found), `after ${order.join(", ")}, ${note} holds:\n${text}\n`).toEqual(
        unasked(person.typed[note]),
      );
      for (const word of person.typed[note]) expect(found, text).toContain(word);
    }
    expect(errors).toEqual([]);
  });
});
