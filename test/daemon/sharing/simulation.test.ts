/** Three machines go through random histories. SHARING_SEEDS=1000 runs many, and SHARING_FIRST_SEED says from which. */
import { execFileSync } from "node:child_process";
import { existsSync, rmSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import { afterAll, expect, onTestFailed, onTestFinished, test, vi } from "vitest";
import { SharedFolder } from "../../../src/daemon/sharing/shared-folder.ts";
import { seeded } from "../../support/faulty-store.ts";
import { tempFolder } from "../../support/files.ts";
import { backUp, machine, REF_FORMATS, signal, useRefFormat } from "./machines.ts";

const FIRST = Number(process.env.SHARING_FIRST_SEED ?? 1);
const SEEDS = Array.from({ length: Number(process.env.SHARING_SEEDS ?? 8) }, (_, at) => FIRST + at);
const STEPS = 30;
const NAMES = ["a.md", "b.md", "c.md", "sub/d.md", "sub/e.md"];
const COMPACTING = { HIVE_NOTEBOOK_CHECKPOINT_PACKS: "3", HIVE_NOTEBOOK_RETAINED_CHECKPOINTS: "0" };

const linesOf = (text = "") => text.split("\n").filter(Boolean);
const linesIn = (texts) => new Set(texts.flatMap((text) => linesOf(text)));

/** How often each step was taken and each answer given, over all seeds. */
const counts = {};
const count = (what) => {
  counts[what] = (counts[what] ?? 0) + 1;
};
afterAll(() => process.env.SHARING_SEEDS && console.log(counts));

class History {
  /** What happened, to be shown when a seed fails. */
  story = [];
  /** Lines that have reached another machine than their writer's. */
  shared = new Set();
  /** Lines that somebody deleted, or whose loss somebody accepted. */
  given = new Set();
  storeWentBack = false;
  written = 0;

  constructor(seed) {
    this.random = seeded(seed);
    this.store = tempFolder();
    this.machines = ["ann", "bob", "cy"].map((name) => ({
      ...machine(this.store, name, { env: COMPACTING }),
      name,
      acknowledged: new Set(),
      /** By note, every line that it has held here. */
      held: new Map(),
      /** Another program has done something that a pause may be about. */
      disturbed: false,
    }));
  }

  tell(what) {
    this.story.push(`  ${what}`);
    count(what);
  }

  pick(items) {
    return items[Math.floor(this.random() * items.length)];
  }

  line(one) {
    return `${one.name} ${this.written++} end`;
  }

  observe(one) {
    for (const [name, text] of Object.entries(one.files())) {
      one.held.set(name, new Set([...(one.held.get(name) ?? []), ...linesOf(text)]));
      for (const line of linesOf(text)) if (!line.startsWith(one.name)) this.shared.add(line);
    }
  }

  async sync(one) {
    await one.sync();
    while (one.remote().busy()) await setTimeout(1);
    this.observe(one);
    const { pause, state, problem } = one.share();
    this.story.push(`  ${one.name} is ${state} (${pause?.reason ?? problem}) with ${JSON.stringify(one.files())}`);
    if (pause?.reason === "store-went-back") expect(this.storeWentBack, "a pause for a sound store").toBe(true);
    if (/vault/.test(pause?.reason)) expect(one.disturbed, `a pause for ${one.name}'s own edits`).toBe(true);
    if (state === "in step") one.disturbed = false;
  }

  /** A start begins a pass, which must not run into the next step. */
  async restart(one, meanwhile) {
    await one.restart(meanwhile);
    await this.sync(one);
  }

  /** To accept is to give up the lines that the listed notes have had here, and that the chosen side lacks. */
  async answer(one) {
    const { pause } = one.share();
    if (!pause || one.store.crashed) return;
    const choice = this.pick(["restore", "accept"]);
    this.story.push(`${one.name} answers ${choice} to ${pause.reason} ${JSON.stringify(pause.notes)}`);
    count(`${choice} ${pause.reason}`);
    const { tree } = await one
      .remote()
      .load({ signal })
      .catch(() => ({}));
    for (const { path } of choice === "accept" ? pause.notes : []) {
      const name = path.slice("team/".length);
      const stored = tree?.get(path) && `${one.remote().objects.blob(tree.get(path))}`;
      const chosen = linesOf(/vault/.test(pause.reason) ? one.files()[name] : stored);
      for (const line of one.held.get(name) ?? []) if (!chosen.includes(line)) this.given.add(line);
    }
    await one.answer(choice, pause.id);
    await this.sync(one);
  }

  /** Appends, inserts or replaces a line. */
  edited(text, line) {
    const lines = linesOf(text);
    const roll = this.random();
    const at = roll < 0.6 ? lines.length : Math.floor(this.random() * lines.length);
    for (const gone of lines.splice(at, roll < 0.8 ? 0 : 1, line)) this.given.add(gone);
    return `${lines.join("\n")}\n`;
  }

  remove(one, name) {
    for (const line of linesOf(one.files()[name])) this.given.add(line);
  }
}

function git(one, script) {
  const config = "-c user.name=T -c user.email=t@localhost -c maintenance.auto=false";
  const commit = `git add -A && git ${config} commit -q --allow-empty -m work`;
  execFileSync("sh", ["-ec", script.replace("COMMIT", commit)], { cwd: one.root, stdio: "pipe" });
}

/** Each step with its weight. */
const STEP = {
  edit: [
    9,
    async (history, one, name) => {
      const line = history.line(one);
      await one.change([name], ([text]) => [history.edited(text, line)]);
      one.acknowledged.add(line);
    },
  ],
  type: [4, (history, one, name) => one.save({ [name]: history.edited(one.files()[name], history.line(one)) })],
  move: [
    2,
    (history, one, name) => {
      const to = history.pick(NAMES.filter((other) => other !== name));
      return one.change([to, name], ([there, text]) => (there ? [there, text] : [text, undefined]));
    },
  ],
  delete: [
    1,
    (history, one, name) => {
      history.remove(one, name);
      return one.change([name], () => [undefined]);
    },
  ],
  "delete outside": [
    1,
    (history, one, name) => {
      history.remove(one, name);
      rmSync(one.path(name), { force: true });
      one.disturbed = true;
    },
  ],
  outage: [
    1,
    (_, one) => {
      one.store.crashed = !one.store.crashed;
    },
  ],
  "lost answer": [1, (history, one) => one.store.next("swap", history.pick(["crash-before", "crash-after"]))],
  restart: [1, (history, one) => history.restart(one)],
  "vault backup": [
    3,
    async (history, one) => {
      const { putBack } = one;
      one.putBack = putBack ? undefined : backUp(one.root);
      if (!putBack) return;
      one.disturbed = true;
      history.tell("vault put back");
      await (history.random() < 0.5 ? history.restart(one, putBack) : putBack());
    },
  ],
  "store backup": [
    2,
    (history) => {
      const { putBack } = history;
      history.putBack = putBack ? undefined : backUp(history.store);
      if (!putBack) return;
      putBack();
      history.storeWentBack = true;
      history.tell("store rolled back");
    },
  ],
  "store wipe": [
    0.5,
    (history) => {
      for (const name of ["current", "packs"]) rmSync(`${history.store}/${name}`, { recursive: true, force: true });
      history.storeWentBack = true;
    },
  ],
  branch: [
    2,
    async (history) => {
      const [ann] = history.machines;
      if (!existsSync(`${ann.root}/.git`)) {
        git(ann, "git init -q -b main --template= && COMMIT && git branch other");
        // Hive learns of a new repository at its next scan.
        return history.sync(ann);
      }
      git(
        ann,
        'COMMIT && if [ "$(git branch --show-current)" = main ]; then git switch -q other; else git switch -q main; fi',
      );
      ann.disturbed = true;
      history.tell(`switch with ${process.env.GIT_DEFAULT_REF_FORMAT ?? "files"}`);
    },
  ],
  answer: [
    3,
    (history) =>
      history.answer(history.pick(history.machines.filter((one) => one.share().pause)) ?? history.machines[0]),
  ],
};

const DECK = Object.entries(STEP).flatMap(([name, [weight]]) => Array(weight * 2).fill(name));

async function settle(history) {
  const { machines } = history;
  const head = async () =>
    (
      await machines[0]
        .remote()
        .load({ signal })
        .catch(() => ({}))
    ).commit;
  for (let round = 0, before; round < 12; round++) {
    before = await head();
    let asked = false;
    for (const one of machines) {
      one.store.revive();
      await history.sync(one);
      asked ||= one.share().state !== "in step";
      await history.answer(one);
    }
    if (!asked && before === (await head())) return;
  }
  throw new Error("The machines never went quiet.");
}

test.each(SEEDS)(
  "three machines agree, and lose no line that nobody gave up (seed %i)",
  async (seed) => {
    useRefFormat(REF_FORMATS[seed % REF_FORMATS.length]);
    // Passes run only where the history says, so that a seed repeats.
    const timers = vi.spyOn(SharedFolder.prototype, "runWithin").mockImplementation(() => {});
    onTestFinished(() => timers.mockRestore());
    const history = new History(seed);
    const { machines, story } = history;
    onTestFailed(() => console.log(story.join("\n")));
    machines[0].save(Object.fromEntries(NAMES.slice(0, 3).map((name) => [name, `${history.line(machines[0])}\n`])));
    for (const one of machines) await history.sync(one);

    for (let step = 0; step < STEPS; step++) {
      const [kind, one, name] = [history.pick(DECK), history.pick(machines), history.pick(NAMES)];
      story.push(`${one.name}: ${kind} ${name}`);
      count(kind);
      await STEP[kind][1](history, one, name);
      history.observe(one);
      for (const each of machines) {
        if (history.random() < (each === one ? 0.7 : 0.2)) await history.sync(each);
      }
    }
    await settle(history);

    const files = machines[0].files();
    const inNotes = linesIn(Object.values(files));
    for (const one of machines) {
      expect(one.share()).toMatchObject({ state: "in step", pending: 0, skipped: [] });
      expect(one.files()).toEqual(files);
      const inHistory = linesIn(one.history());
      expect([...one.acknowledged].filter((line) => !inNotes.has(line) && !inHistory.has(line))).toEqual([]);
    }
    expect(history.shared.size).toBeGreaterThan(0);
    expect([...history.shared].filter((line) => !inNotes.has(line) && !history.given.has(line))).toEqual([]);
  },
  60_000,
);
