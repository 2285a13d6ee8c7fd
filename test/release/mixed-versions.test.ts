/** A relay keeps its old code until its host restarts it, and teammates upgrade on different days. */
import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { tempFolder, writeFiles } from "../support/files.ts";
import { sandbox } from "../support/sandbox.ts";
import { lacksSeaweed, startSeaweed } from "../support/seaweed.ts";
import { host, lesson, printed } from "./checks.ts";
import { describeReleases, PRESENT } from "./programs.ts";

const API = "10_projects/api";
const files = { "plan.md": "# Plan\n\nZeppelin\n", "private/diary.md": "Zeppelin\n" };

describeReleases("the present daemon beside release", (release) => {
  test.each([false, true])("an old relay reads, writes and keeps its policy (stateless: %s)", async (stateless) => {
    const box = await sandbox({ files });
    await box.serve({ program: PRESENT });
    const writer = await host(box, release, { stateless });
    await writer.ok("vault_write", { path: "plan.md", content: "Balloon\n" });
    expect(box.read("plan.md")).toContain("Balloon");

    const args = ["client", "--read-only", "--hidden", "private", "--tools", "vault"];
    const reader = await host(box, release, { stateless, args });
    const { text } = await reader.ok("vault_search", { query: "zeppelin" });
    expect(text).toContain("plan.md");
    expect(text).not.toContain("diary");
    expect((await reader.client.listTools()).tools.map(({ name }) => name)).not.toContain("notes_log");
    await reader.call("vault_write", { path: "plan.md", content: "Glider\n" }).catch(() => {});
    expect(box.read("plan.md")).not.toContain("Glider");
  });

  test("a write that an old relay sends during the upgrade is applied once", async () => {
    const box = await sandbox({ files });
    const daemon = await box.serve({ program: release });
    const old = await host(box, release);
    await daemon.stop("SIGKILL");
    await Promise.all([
      old.ok("vault_write", { path: "plan.md", content: "Balloon\n" }),
      box.serve({ program: PRESENT }),
    ]);
    expect(box.read("plan.md").match(/Balloon/g)).toHaveLength(1);
  });

  test("old commands reach, restart and stop the present daemon", async () => {
    const box = await sandbox({ files });
    const { child, exited } = await box.serve({ program: PRESENT });
    expect(await printed(box, release, ["search", "zeppelin"])).toContain("plan.md");
    await printed(box, release, ["restart"]);
    expect(await printed(box, release, ["status"])).toContain(String(child.pid));
    await printed(box, release, ["stop"]);
    expect(await exited).toBe(0);
  });

  /** Each side publishes, merges and compacts what the other wrote. */
  async function shareOneStore(store) {
    const env = { ...store, HIVE_SHARED: API, HIVE_SHARE_POLL_S: "0.1", HIVE_NOTEBOOK_CHECKPOINT_PACKS: "2" };
    async function machine(program, name) {
      const box = await sandbox({ files: { [`${API}/00-context.md`]: "# API\n" }, env });
      const daemon = await box.serve({ program });
      const read = (path) => (existsSync(join(box.vault, API, path)) ? box.read(`${API}/${path}`) : undefined);
      return {
        ...(await host(box, program)),
        box,
        daemon,
        name,
        read,
        workspace: join(box.home, "Projects/notebook/team"),
      };
    }
    const [old, now] = await Promise.all([machine(release, "old"), machine(PRESENT, "new")]);

    await Promise.all([old, now].map((each) => each.ok("capture_lesson", lesson(`Learnt by ${each.name}`))));
    for (const [from, to] of [
      [old, now],
      [now, old],
    ]) {
      const found = async () => (await to.ok("capture_lesson", { project: "api", find: "learnt" })).text;
      await expect.poll(found).toContain(`Solution of Learnt by ${from.name}`);

      const note = `${from.name}.md`;
      await from.ok("notes_pull", { path: from.workspace });
      writeFiles(from.workspace, { [note]: "Größe\n", [`${API}/${note}`]: "Shared\n" });
      await from.ok("notes_commit", { path: from.workspace, message: `Sent by ${from.name}` });
      await to.ok("notes_pull", { path: to.workspace });
      expect(readFileSync(join(to.workspace, note), "utf8")).toBe("Größe\n");
      for (const each of [from, to]) await expect.poll(() => each.read(note)).toBe("Shared\n");

      rmSync(join(from.box.vault, API, note));
      await expect.poll(() => to.read(note)).toBeUndefined();
    }

    // A backup that is put back on the new machine does not reach the old one.
    const backup = Object.fromEntries(
      ["00-context.md", "90-lessons.md"].map((name) => [`${API}/${name}`, now.read(name)]),
    );
    for (const path of Object.keys(backup)) {
      await old.ok("vault_write", { path, content: "Later\n" });
      await expect.poll(() => now.box.read(path)).toContain("Later");
    }
    await now.daemon.stop();
    writeFiles(now.box.vault, backup);
    await now.box.serve({ program: PRESENT });
    await expect.poll(async () => (await now.box.status()).shares[0].pause?.notes).toHaveLength(2);
    await printed(now.box, PRESENT, ["share", API, "--resume", "restore"]);
    for (const { read } of [old, now]) expect(read("00-context.md")).toContain("Later");

    for (const { box } of [old, now]) {
      await expect.poll(async () => (await box.status()).shares[0]).toMatchObject({ state: "in step", conflicts: [] });
    }
    expect(now.read("90-lessons.md")).toBe(old.read("90-lessons.md"));
    // A machine with no cached objects has to read all that the store now holds.
    const late = await sandbox({ env: store });
    await printed(late, release, ["notes", "pull", "team"]);
    expect(readFileSync(join(late.home, "team", API, "90-lessons.md"), "utf8")).toBe(now.read("90-lessons.md"));
  }

  test(
    "an old and a new daemon share a folder store",
    () => shareOneStore({ HIVE_NOTEBOOK_STORE: tempFolder() }),
    120_000,
  );

  describe.skipIf(lacksSeaweed("old and new daemons on one bucket"))("on SeaweedFS", () => {
    let seaweed;
    beforeAll(async () => {
      seaweed = await startSeaweed();
    }, 90_000);
    afterAll(() => seaweed?.stop());

    test("an old and a new daemon share a bucket", () => shareOneStore(seaweed.env("mixed")), 120_000);
  });
});
