import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { extractNote } from "../../../src/daemon/search/indexing/extract.ts";
import { IndexWriter } from "../../../src/daemon/search/indexing/index-writer.ts";
import { isCompacted, openForWriting } from "../../../src/daemon/search/schema.ts";
import { tempFolder } from "../../support/files.ts";

test("the merge after the first scan ends, though a note is written after each of its steps", () => {
  const db = openForWriting({ source: "vault", file: join(tempFolder(), "index.sqlite") }, true);
  onTestFinished(() => db.close());
  const writer = new IndexWriter(db);
  const write = db.transaction((path, text) =>
    writer.putNote(writer.putFile(path, ""), extractNote(path, { text, bytes: Buffer.from(text) }, 1000)),
  );
  for (let note = 0; note < 20; note++) {
    write(`${note}.md`, Array.from({ length: 8000 }, (_, word) => `w${word}n${note}`).join("\n"));
  }
  let steps = 0;
  for (const _ of writer.compact()) {
    write("fresh.md", `fresh${steps}`);
    if (++steps === 100) break;
  }
  expect(steps).toBeGreaterThan(2);
  expect(isCompacted(db)).toBe(true);
});
