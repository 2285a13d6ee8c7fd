/** Lessons travel between teammates who upgrade on different days. */
import { expect, test } from "vitest";
import { tempFolder } from "../support/files.ts";
import { sandbox } from "../support/sandbox.ts";
import { host, lesson } from "./checks.ts";
import { describeReleases, PRESENT } from "./programs.ts";

const API = "10_projects/api";
const FILE = `${API}/90-lessons.md`;

describeReleases("lessons shared with release", (release) => {
  test("retiring, correcting and restoring merge on either side, and the release obeys them", async () => {
    const shared = { HIVE_NOTEBOOK_STORE: tempFolder(), HIVE_SHARED: API, HIVE_SHARE_POLL_S: "0.1" };
    async function machine(program, name) {
      const env = { ...shared, HIVE_NOTEBOOK_AUTHOR: name };
      const box = await sandbox({ files: { [`${API}/00-context.md`]: "# API\n" }, env });
      let daemon = await box.serve({ program });
      const { ok } = await host(box, program);
      return {
        box,
        capture: async (args) => (await ok("capture_lesson", { project: "api", ...args })).text,
        /** Starts the daemon again, with or without its shared folder. */
        async restart(more) {
          await daemon.stop();
          daemon = await box.serve({ program, env: more });
        },
      };
    }
    const [old, now] = await Promise.all([machine(release, "old"), machine(PRESENT, "new")]);
    const text = ({ box }) => box.read(FILE);
    const found = async (each) =>
      (await each.capture({ find: "Solution of", max_lessons: 20 })).match(/Solution of .*/g);
    const inStep = (word) => expect.poll(() => [text(old).includes(word), text(old)]).toEqual([true, text(now)]);

    for (const title of ["One", "Two", "Three"]) await now.capture({ ...lesson(title), kind: "decision" });
    await now.capture({ retire: "Three" });
    await expect.poll(async () => (await found(old))?.slice(-2).sort()).toEqual(["Solution of One", "Solution of Two"]);

    // The machine that comes back does the merging, so each takes a turn.
    await old.restart({ HIVE_SHARED: "" });
    await old.capture({ ...lesson("Four"), supersedes: "One" });
    await now.capture({ retire: "One" });
    await now.capture({ ...lesson("Two"), solution: "Solution of Two, corrected", supersedes: "Two" });
    await now.capture({ restore: "Three" });
    await expect.poll(async () => (await now.box.status()).shares[0]).toMatchObject({ state: "in step", pending: 0 });
    await old.restart({});
    await expect.poll(() => text(now)).toContain("Four");
    await inStep("corrected");

    await now.restart({ HIVE_SHARED: "" });
    await now.capture({ restore: "One" });
    await now.capture({ retire: "Four" });
    await old.capture({ ...lesson("Five"), supersedes: "Three" });
    await expect.poll(async () => (await old.box.status()).shares[0]).toMatchObject({ state: "in step", pending: 0 });
    await now.restart({});
    await expect.poll(() => text(now)).toContain("Five");
    await inStep("Five");

    for (const each of [old, now]) {
      const solutions = (await found(each)).filter((line) => !line.includes("'")).sort();
      expect(solutions).toEqual(["Solution of Five", "Solution of One", "Solution of Two, corrected"]);
      expect((await each.box.status()).shares[0].conflicts).toEqual([]);
    }
    expect(text(old)).toContain("**Kind:** decision\n**Author:** new via test-host\n");
  }, 120_000);
});
