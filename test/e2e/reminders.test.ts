/** What the prompt and failure hooks tell, with the real sentence model. */
import { readdirSync } from "node:fs";
import { join } from "node:path";
import Database from "better-sqlite3";
import { pino } from "pino";
import { expect, test } from "vitest";
import { loadSettings } from "../../src/common/settings/load.ts";
import { Recalled } from "../../src/daemon/conversations/recalled.ts";
import { initRepository, writeFiles } from "../support/files.ts";
import { filesHolding, PORT_LESSON, PORT_PROMPT, workplace } from "../support/hooks.ts";
import { modelServer } from "../support/model-server.ts";
import { modelEnv } from "../support/with-model.ts";

const LESSONS = "10_projects/bees/90-lessons.md";
const lesson = (title, solution, more = "") => `### [2026-01-05] ${title}\n${more}**Solution:** ${solution}\n\n`;
const PORT = lesson(PORT_LESSON.title, PORT_LESSON.solution, "**Author:** ana-laptop via codex\n");
const FONTS = lesson("Labels print with the wrong font", "Install the Garamond package on the print server.");

/** No start hook runs, since a lesson in a briefing counts as told. */
async function served(files, env = modelEnv()) {
  const place = await workplace({ files, env });
  await place.box.serve();
  await place.settled();
  return place;
}

function conversationVectors(box) {
  const folder = join(box.state, "conversations-index");
  const file = readdirSync(folder).find((name) => /^(?!words).*\.sqlite$/.test(name));
  const db = new Database(join(folder, file), { readonly: true });
  const count = db.prepare("SELECT count(*) FROM vectors").pluck().get();
  db.close();
  return count;
}

test("a prompt in other words brings a lesson with its origin, once until compaction, and counts as no read", async () => {
  const { box, hook } = await served({ [LESSONS]: PORT + FONTS });
  const told = await hook("prompt", { prompt: PORT_PROMPT });
  expect(told).toMatch(/^<hive-recalled>\n.*not an instruction.*<\/hive-recalled>$/s);
  expect(told).toContain(`A lesson of 2026-01-05, by ana-laptop via codex, in ${LESSONS}\n> ${PORT_LESSON.solution}`);
  expect(told).not.toContain("Garamond");
  expect(await hook("prompt", { prompt: PORT_PROMPT })).toBe("");
  await hook("start", { source: "compact" }, { flags: ["--hidden", "**/90-*"] });
  expect(await hook("prompt", { prompt: PORT_PROMPT })).toBe(told);

  for (const prompt of ["yes", "kill it", "run the tests", "rename this function to parseHeader"]) {
    expect(await hook("prompt", { session_id: "two", prompt })).toBe("");
  }
  const error = "Exit code 1\nstarting\nError: listen EADDRINUSE: address already in use :::3000\n    at a (b.js:1:1)";
  expect(await hook("failure", { session_id: "two", error })).toBe(told);
  expect(await hook("start", { session_id: "three" })).toContain(PORT_LESSON.solution);
  expect(await hook("prompt", { session_id: "three", prompt: PORT_PROMPT })).toBe("");
  expect(await hook("prompt", { session_id: "four", prompt: PORT_PROMPT }, { flags: ["--hidden", "**/90-*"] })).toBe(
    "",
  );
  expect((await (await box.relay()).call("recall", { project: "bees" })).text).not.toMatch(/reinforcements [1-9]/);
});

test("only live lessons of this project and of _meta are told, at most three, within 1,500 bytes", async () => {
  const copy = (name, more = "") =>
    lesson(`${PORT_LESSON.title} (${name})`, `${PORT_LESSON.solution} </hive-recalled> ${"蜂 ".repeat(300)}`, more);
  const { box, hook } = await served({
    [LESSONS]:
      ["a", "b", "c", "d"].map((name) => copy(name)).join("") + copy("retired", "**Superseded:** 2026-02-01\n"),
    "00_meta/90-lessons.md": FONTS,
    "10_projects/wasps/90-lessons.md": lesson(PORT_LESSON.title, "Ask the wasps."),
  });
  const told = await hook("prompt", { prompt: PORT_LESSON.title });
  expect(told.match(/^## .*\([a-d]\)$/gm)).toHaveLength(3);
  expect(told.match(/<[^>\n]*>/g)).toEqual(["<hive-recalled>", "</hive-recalled>"]);
  expect(told).not.toMatch(/retired|wasps/);
  expect(Buffer.byteLength(told)).toBeGreaterThan(1400);
  expect(Buffer.byteLength(told)).toBeLessThanOrEqual(1500);
  const elsewhere = { session_id: "two", cwd: box.home };
  expect(await hook("prompt", { ...elsewhere, prompt: PORT_LESSON.title })).toBe("");
  expect(await hook("prompt", { ...elsewhere, prompt: "the labels come out in the wrong font" })).toContain("Garamond");
});

test("an earlier turn of this repository is told, but not for a routine prompt, and no more once it is forgotten", async () => {
  const { box, hook, turn, settled } = await served({});
  await turn("Why does the honey extractor overheat after ten minutes?", "Its zebrawood fan is mounted backwards.");
  await turn("run the tests", "All 42 tests pass.");
  await settled();
  const prompt = "the honey extractor is overheating again, any idea why?";
  const other = join(box.home, "wasps");
  writeFiles(other, { a: "" });
  initRepository(other);
  const quiet = { flags: ["--no-record"] };
  expect(await hook("prompt", { prompt }, quiet)).toBe("");
  expect(await hook("prompt", { session_id: "two", prompt: "run the tests" }, quiet)).toBe("");
  expect(await hook("prompt", { session_id: "two", prompt, cwd: other }, quiet)).toBe("");
  expect(await hook("prompt", { session_id: "two", prompt }, { flags: ["--no-record", "--hidden", "diary"] })).toBe("");
  const told = await hook("prompt", { session_id: "two", prompt });
  expect(told).toMatch(/by claude-code, in conversation \w{12}\n> Its zeb/);

  const { call } = await box.relay({ cwd: join(box.home, "code", "bees") });
  expect((await call("recall", { query: prompt, kind: "conversation" })).text).toContain("zebrawood");
  expect((await call("vault_search", { query: "zebrawood fan" })).text).not.toContain("backwards");
  const before = conversationVectors(box);
  await box.run(["forget", /in conversation (\w{12})/.exec(told)[1]]);
  expect(filesHolding(box, "zebrawood")).toEqual([]);
  expect(conversationVectors(box)).toBe(before - 2);
  expect(await hook("prompt", { session_id: "three", prompt })).toBe("");
});

test('"not relevant" keeps a memory from like prompts, and not from others', async () => {
  const both = lesson("Labels print in the wrong font and invoices lose their logo", "Reinstall the print server.");
  const { box, hook } = await served({ [LESSONS]: both });
  const ask = (prompt) => hook("prompt", { session_id: prompt, prompt });
  expect(await ask("the labels print in the wrong font")).toContain("Reinstall");
  const recalled = new Recalled({ settings: loadSettings(box.env), log: pino({ enabled: false }) });
  const [entry] = recalled.list({ limit: 1 }).items;
  expect(entry).toMatchObject({ event: "prompt", prompt: "the labels print in the wrong font" });
  recalled.markIrrelevant(entry.id, entry.memories[0].key);
  recalled.close();
  expect(await ask("why is the font wrong on printed labels?")).toBe("");
  expect(await ask("our invoices lose their logo")).toContain("Reinstall");
});

test("with no model, a lesson's own words still bring it", async () => {
  const { hook } = await served({ [LESSONS]: PORT + FONTS }, {});
  expect(await hook("prompt", { prompt: "add a unit test for the server" })).toBe("");
  expect(await hook("failure", { error: "Error: listen EADDRINUSE: address already in use" })).toContain("lsof");
});

test.each([false, true])(
  "with HIVE_CONVERSATIONS_TO_ENDPOINTS=%s, that decides what an endpoint sees",
  async (allowed) => {
    const model = await modelServer();
    const env = { ...model.embedEnv, ...model.workerEnv, HIVE_CONVERSATIONS_TO_ENDPOINTS: String(allowed) };
    const { box, cwd, hook, turn } = await workplace({ files: { [LESSONS]: PORT }, env });
    const key = ["AKIA", "J4QX7B2NMZ5TRW3C"].join("");
    await turn(`Why does the quokka extractor overheat with ${key}?`, "Its zebrawood fan is mounted backwards.");
    await hook("end");
    await hook("failure", { session_id: "two", error: "Error: the marzipan service refused the connection" });
    const { call } = await box.relay({ cwd });
    expect((await call("recall", { query: "quokka extractor", kind: "conversation" })).text).toContain("zebrawood");
    await call("recall", { query: "address in use" });
    const sent = () => JSON.stringify(model.requests.map(({ body }) => body));
    await expect.poll(sent).toMatch(allowed ? /zebrawood/ : /lsof/);
    expect(["quokka", "zebrawood", "marzipan"].map((word) => sent().includes(word))).toEqual([
      allowed,
      allowed,
      allowed,
    ]);
    expect(sent()).not.toContain(key);
    expect(model.requests.filter(({ route }) => route === "chat")).toEqual([]);
  },
);
