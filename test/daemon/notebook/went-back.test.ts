import { cpSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { tempFolder } from "../../support/files.ts";
import { machine, pair, published } from "./workspace/machines.ts";

const COMPACTING = { env: { HIVE_NOTEBOOK_CHECKPOINT_PACKS: "2", HIVE_NOTEBOOK_RETAINED_CHECKPOINTS: "0" } };

async function commitOften(one) {
  for (const count of [1, 2, 3, 4, 5, 6, 7]) {
    one.write({ "count.md": `${count}\n` });
    await one.commit();
    await expect.poll(() => one.notebook().busy(), { interval: 2 }).toBe(false);
  }
}

test("one pull recovers from a wiped store, and each other workspace is still refused", async () => {
  const { a, store } = await pair({ "a.md": "a\n", "b.md": "b\n" });
  const other = a.workspace("other");
  await other.pull();
  rmSync(join(store, "current"));
  await expect(a.pull()).rejects.toThrow("hive notes pull --afresh");
  a.remove("b.md");
  await a.pull({ afresh: true });
  await a.commit();
  await commitOften(a);
  expect(await published(store)).toEqual({ "a.md": "a\n", "count.md": "7\n" });

  await expect(other.pull()).rejects.toThrow("another history");
  await other.pull({ afresh: true });
  expect(other.files()).toEqual({ "a.md": "a\n", "b.md": "b\n", "count.md": "7\n" });
});

test("a store that was rolled back is refused though it has been compacted since", async () => {
  const { a, b, store } = await pair({ "a.md": "a\n" }, COMPACTING);
  const backup = tempFolder();
  cpSync(store, backup, { recursive: true });
  b.write({ "a.md": "a\nmore\n", "b.md": "b\n" });
  await b.commit();
  rmSync(store, { recursive: true });
  cpSync(backup, store, { recursive: true });
  await commitOften(a);
  await expect(b.pull()).rejects.toThrow("another history");
  await b.pull({ afresh: true });
  expect(b.files()).toEqual({ "a.md": "a\nmore\n", "b.md": "b\n", "count.md": "7\n" });
});

test("compactions alone are no going back, and afresh then changes nothing", async () => {
  const { a, b } = await pair({ "a.md": "a\n", "b.md": "b\n" }, COMPACTING);
  a.remove("b.md");
  await commitOften(a);
  await b.pull({ afresh: true });
  expect(b.files()).toEqual({ "a.md": "a\n", "count.md": "7\n" });
});

test.each(["git~1", "sub/GIT~1/a.md", ".g\u200cit/a.md"])(
  "%s, which git takes for .git, is not published",
  async (name) => {
    const a = machine(tempFolder());
    await a.pull();
    a.write({ [name]: "x\n" });
    await expect(a.commit()).rejects.toMatchObject({ code: "INVALID_REQUEST", files: [{ path: name }] });
  },
);
