import { existsSync } from "node:fs";
import { join } from "node:path";
import Database from "better-sqlite3";
import { expect, test } from "vitest";
import { editor, PLAN } from "../../support/editor.ts";

test("an unused editor leaves no file and keeps no daemon alive", async () => {
  const { daemonEditor, settings } = await editor();
  expect([daemonEditor().busy(), existsSync(join(settings.stateDir, "desk.db"))]).toEqual([false, false]);
});

test("a bad message is refused, and the tab goes on working", async () => {
  const { tab } = await editor();
  const page = await tab();
  const push = (changes) => ({ type: "push", ...page.at(), updates: [{ clientID: "c", changes }] });
  for (const bad of [
    null,
    "x",
    { type: "nope" },
    { type: "join" },
    { type: "join", document: "gone" },
    push(7),
    push([{}]),
  ]) {
    await page.send(bad);
    await page.next("refused");
  }
  expect((await page.request("constructor")).error).toContain("does not know that request");
  await page.type("ship", "sell");
  expect(page.text()).toContain("sell");
});

test("tabs see each other's typing, and one that returns gets what it missed", async () => {
  const { tab, connect } = await editor();
  const [first, second] = [await tab(), await tab()];
  const before = first.at();
  await first.type("ship", "sell");
  expect(second.text()).toBe(PLAN.replace("ship", "sell"));
  const returning = connect();
  await returning.send({ type: "join", ...before });
  expect(await returning.next("updates")).toMatchObject({ ...before, updates: [{}] });
});

test("a tab's policy covers joining, pushing and requests", async () => {
  const { tab, connect } = await editor();
  const page = await tab();
  const blind = connect({ hiddenPaths: ["plan.md"] });
  await blind.send({ type: "join", document: page.at().document });
  await blind.send({ type: "push", ...page.push("ship", "x") });
  expect(blind.heard.filter(({ type }) => type !== "agents").map(({ what }) => what)).toEqual(["join", "push"]);
  expect((await blind.request("listSnapshots", page.at())).error).toBeDefined();
  expect((await blind.request("openDefault")).result.kind).toBe("scratch");
  const reader = await tab("plan.md", { readOnly: true });
  expect((await reader.next("document")).info.readOnly).toBe(true);
  await reader.type("ship", "x");
  await reader.next("refused");
  expect(page.text()).toBe(PLAN);
});

test("after a restart, unsent text arrives once and the last document in front opens by default", async () => {
  const { tab, connect, restart } = await editor();
  const page = await tab();
  await tab("other.md");
  await page.send({ type: "front" });
  const unsent = page.push("ship", "ship ship");
  await restart();
  for (let n = 0; n < 2; n++) await connect().send({ type: "push", ...unsent });
  expect((await connect().request("openDefault")).result.path).toBe("plan.md");
  expect((await tab()).text()).toBe(PLAN.replace("ship", "ship ship"));
});

const TO_VERSION_2 = ["gone", "bom", "suggestionsOnly", "suggestions", "opened"]
  .map((column) => `ALTER TABLE documents DROP COLUMN ${column};`)
  .join("")
  .concat("DROP TABLE outcomes; UPDATE checkpoints SET state = json_remove(state, '$.reviews', '$.recent')");

test("the editor's databases of version 1 open with what they hold", async () => {
  const { ann, restart, settings } = await editor();
  await ann("open_document", { source: "plan.md" });
  await ann("snapshot", { label: "kept" });
  await restart(() => {
    for (const [name, undo] of [
      ["desk.db", "DROP TABLE locks"],
      ["editor.db", `${TO_VERSION_2}; ALTER TABLE documents DROP COLUMN inode`],
    ]) {
      new Database(join(settings.stateDir, name)).exec(`${undo}; PRAGMA user_version = 1`).close();
    }
  });
  expect((await ann("get_revision_history")).revisions).toMatchObject([{ label: "kept" }]);
  expect(await ann("request_edit_lock", { section: "Goals" })).toMatchObject({ locked: true });
});

test("an open question about two versions survives the upgrade from version 2", async () => {
  const { ann, tab, restart, settings } = await editor({ files: { "plan.md": "a generous modest gift" } });
  await ann("open_document", { source: "plan.md" });
  const overlap = JSON.stringify([{ id: "o", from: 2, mineTo: 10, theirsFrom: 11, to: 17 }]);
  await restart(() => {
    const asStored = `UPDATE checkpoints SET state = json_set(state, '$.overlaps', json('${overlap}'))`;
    new Database(join(settings.stateDir, "editor.db"))
      .exec(`${TO_VERSION_2}; ${asStored}; PRAGMA user_version = 2`)
      .close();
  });
  const page = await tab();
  expect(await page.answer("theirs")).toMatchObject({ mine: "generous", theirs: "modest" });
  expect(page.text()).toBe("a modest gift");
});
