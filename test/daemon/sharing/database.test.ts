import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import Database from "better-sqlite3";
import { expect, onTestFinished, test } from "vitest";
import { SharingDatabase } from "../../../src/daemon/sharing/database.ts";
import { tempFolder } from "../../support/files.ts";
import { silent, testSettings } from "../../support/parts.ts";
import { pair } from "./machines.ts";

const UNDO_3 = "DROP TABLE seen; DROP TABLE unsent; DROP TABLE suspects;";

test("records of version 1 keep their baselines and the texts of their losses", () => {
  const settings = testSettings(tempFolder());
  const first = new SharingDatabase(settings, "team", silent);
  first.advance([{ path: "team/a.md", text: "a\n" }]);
  first.close();
  const home = join(settings.stateDir, "sharing");
  const db = new Database(join(home, readdirSync(home)[0]));
  db.exec(`DROP TABLE losses; DROP TABLE past; ${UNDO_3} PRAGMA user_version = 1`);
  const losses = [{ path: "team/b.md", side: "local", time: Date.now(), text: 'b "é"\n' }];
  db.prepare("INSERT INTO facts VALUES ('losses', ?)").run(JSON.stringify(losses));
  db.close();

  const database = new SharingDatabase(settings, "team", silent);
  onTestFinished(() => database.close());
  expect(database.losses()).toEqual([{ path: "team/b.md", held: 2 }]);
  expect([database.baseText("team/a.md"), database.lostText("team/b.md")]).toEqual(["a\n", 'b "é"\n']);
});

test("a folder that version 2 paused for git stays paused", async () => {
  const notes = { "a.md": "a\n", "b.md": "b\n", "c.md": "c\n" };
  const { ann } = await pair(notes);
  await ann.restart(() => {
    const home = join(ann.stateDir, "sharing");
    const db = new Database(join(home, readdirSync(home)[0]));
    db.exec(`${UNDO_3} DELETE FROM facts WHERE name <> 'generation'; PRAGMA user_version = 2`);
    db.prepare("INSERT INTO facts VALUES ('question', ?)").run(JSON.stringify({ about: "git", text: "Restore?" }));
    db.close();
    rmSync(ann.path("a.md"));
  });
  await ann.sync();
  expect(ann.share().pause.notes).toEqual([{ path: "team/a.md", change: "missing" }]);
  await ann.answer("restore");
  expect(ann.files()).toEqual(notes);
});
