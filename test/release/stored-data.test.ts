/** The release stores something and stops. The present build then starts in the same home folder, and opens it. */
import { existsSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { git, tempFolder, writeFiles } from "../support/files.ts";
import { modelServer } from "../support/model-server.ts";
import { sandbox } from "../support/sandbox.ts";
import { host, lesson, printed } from "./checks.ts";
import { describeReleases, PRESENT } from "./programs.ts";

const API = "10_projects/api";
const PLAN = `${API}/plan.md`;
const START = { [`${API}/00-context.md`]: "# API\n", [PLAN]: "# Plan\n\nFirst draft\n" };

describeReleases("data stored by release", (release) => {
  /** `upgrade` stops the release, runs `meanwhile`, starts the present build, and returns a host of that build. */
  async function released(options = {}) {
    const box = await sandbox({ files: START, ...options });
    const daemon = await box.serve({ program: release });
    const old = await host(box, release, { name: "old-host" });
    async function upgrade({ signal = "SIGTERM", meanwhile = () => {}, env = {} } = {}) {
      await daemon.stop(signal);
      await meanwhile();
      await box.serve({ program: PRESENT, env });
      return host(box, PRESENT);
    }
    return { box, old, upgrade };
  }

  test("notes stay byte for byte, and are found with their links and history", async () => {
    const { box, old, upgrade } = await released({ git: true });
    const path = `${API}/größe.md`;
    await old.ok("vault_write", { path, content: "Zeppelin 蜂蜜 [[plan]]\n", commit: true });
    await old.ok("vault_patch", { path, set: { status: "active" }, commit: true });
    await old.ok("vault_move", { path: PLAN, to: `${API}/route.md` });
    const first = git(box.vault, "rev-list", "--max-parents=0", "HEAD");
    const text = box.read(path);
    const now = await upgrade();

    expect((await now.ok("vault_query", { path })).text).toContain("Zeppelin 蜂蜜 [[route]]");
    expect((await now.ok("vault_search", { query: "zeppelin", status_filter: "active" })).text).toContain("größe.md");
    const linked = await now.ok("vault_query", { path: `${API}/route.md`, include_links: true });
    expect(JSON.stringify(linked.content)).toContain("größe");
    expect((await now.ok("vault_history", { path })).text).toContain("old-host");
    expect((await now.ok("vault_history", { path: `${API}/route.md`, version: first })).text).toContain("First draft");
    expect(box.read(path)).toBe(text);
    expect(git(box.vault, "status", "--porcelain")).toBe("");
  });

  test("lessons keep their text, their counts and their retirement", async () => {
    const { box, old, upgrade } = await released();
    for (const title of ["Retry at once", "Retry the upload", "Retry the download"]) {
      await old.ok("capture_lesson", lesson(title));
    }
    await old.ok("capture_lesson", { ...lesson("Retry with jitter"), supersedes: "Retry at once" });
    for (const find of ["upload", "upload", "upload", "jitter"])
      await old.ok("capture_lesson", { project: "api", find });
    const file = box.read(`${API}/90-lessons.md`);
    const now = await upgrade();

    const { text } = await now.ok("capture_lesson", { project: "api", find: "retry", rank_by: "reinforcements" });
    expect(text.match(/(?<=Solution of Retry ).*/g)).toEqual(["the upload", "with jitter", "the download"]);
    // These are the confidences after three reads and after one.
    expect(text).toMatch(/0\.78.*0\.73/s);
    expect(box.read(`${API}/90-lessons.md`)).toBe(file);
  });

  test.each(["tasks", "lessons"])("the section that was used most still leads the briefing (%s)", async (section) => {
    const tasks = "# Tasks\n\n- [ ] Mend the tasks\n";
    const lessons = "### [2026-01-01] Mend the lessons\n**Solution:** Glue\n";
    const files = { ...START, [`${API}/11-tasks.md`]: tasks, [`${API}/90-lessons.md`]: lessons };
    const { old, upgrade } = await released({ files });
    await old.ok("vault_query", { project: "api", section });
    const now = await upgrade();

    const { text } = await now.ok("session_briefing", { project: "api" });
    expect(text.match(/Mend the (\w+)/)[1]).toBe(section);
  });

  test("each entry of the trash keeps its id and its bytes", async () => {
    const picture = Buffer.from([0x89, 0x50, 0x4e, 0x47, 0, 0xff, 0xfe]);
    const { box, old, upgrade } = await released({ files: { ...START, "map.png": picture } });
    const newestId = async (path) => (await old.ok("vault_history", { path })).text.match(/trash-\d+/)[0];
    await old.ok("vault_delete", { path: "map.png" });
    await old.ok("vault_delete", { path: PLAN });
    const deleted = await newestId(PLAN);
    writeFiles(box.vault, { [PLAN]: "Second draft\n" });
    await old.ok("vault_history", { path: PLAN, action: "restore", version: deleted });
    const replaced = await newestId(PLAN);
    const pictureId = await newestId("map.png");
    const now = await upgrade();

    // A new entry must not take the id of an old one.
    writeFiles(box.vault, { [PLAN]: "Third draft\n" });
    await now.ok("vault_delete", { path: PLAN });
    expect((await now.ok("vault_history", { path: PLAN, version: deleted })).text).toContain("First draft");
    await now.ok("vault_history", { path: PLAN, action: "restore", version: replaced });
    expect(box.read(PLAN)).toBe("Second draft\n");
    await now.ok("vault_history", { path: "map.png", action: "restore", version: pictureId });
    expect(readFileSync(join(box.vault, "map.png"))).toEqual(picture);
  });

  test("after a crash, an owed commit is made, a held one waits, and an answered key is not applied again", async () => {
    const { box, old, upgrade } = await released({ git: true, env: { HIVE_COMMIT_TICK_S: "250" } });
    const append = { path: PLAN, content: "Only once\n", idempotency_key: "key-1" };
    await old.ok("vault_write", append);
    await old.ok("vault_write", { path: "held.md", content: "Held\n", commit: false });
    expect((await box.status()).git).toMatchObject({ queued: 1, held: 1 });
    const now = await upgrade({ signal: "SIGKILL", env: { HIVE_COMMIT_TICK_S: "0.05" } });

    await expect.poll(async () => (await box.status()).git).toMatchObject({ queued: 0, held: 1 });
    expect(git(box.vault, "show", `HEAD:${PLAN}`)).toContain("Only once");
    expect(git(box.vault, "ls-files")).not.toContain("held.md");
    await now.ok("vault_write", append);
    expect(box.read(PLAN).match(/Only once/g)).toHaveLength(1);
    await now.ok("vault_commit");
    expect(git(box.vault, "show", "HEAD:held.md")).toContain("Held");
  });

  test("a host may replace the note that it read before the upgrade, and a version still matches", async () => {
    const { box, old, upgrade } = await released();
    const context = `${API}/00-context.md`;
    await old.ok("vault_query", { path: PLAN });
    const [version] = (await old.ok("vault_query", { path: context })).content[1].text.match(/[0-9a-f]{8,}/);
    const now = await upgrade();

    const replace = { operation: "replace", content: "Replaced\n" };
    expect((await now.call("vault_write", { path: PLAN, ...replace })).isError).toBe(true);
    await old.ok("vault_write", { path: PLAN, ...replace });
    await now.ok("vault_write", { path: context, if_version: version, ...replace });
    for (const path of [PLAN, context]) expect(box.read(path)).toContain("Replaced");
  });

  test("the notebook keeps its log, and a workspace its baseline and unpublished edits", async () => {
    const { box, old, upgrade } = await released();
    const [mine, other] = ["mine", "other"].map((name) => join(box.home, "Projects/notebook", name));
    await old.ok("notes_pull", { path: mine });
    writeFiles(mine, { "plan.md": "one\ntwo\nthree\nfour\n", "gone.md": "gone\n" });
    await old.ok("notes_commit", { path: mine, message: "Begin the plan" });
    await old.ok("notes_pull", { path: other });
    writeFiles(other, { "plan.md": "ONE\ntwo\nthree\nfour\n" });
    await old.ok("notes_commit", { path: other, message: "Shout the start" });
    writeFiles(mine, { "plan.md": "one\ntwo\nthree\nFOUR\n" });
    rmSync(join(mine, "gone.md"));
    const now = await upgrade();

    // Only the stored baseline tells these edits from a conflict, and the deletion from a file that never arrived.
    const { structuredContent } = await now.ok("notes_commit", { path: mine, message: "Shout the end" });
    expect(structuredContent.generation).toBe(3);
    await now.ok("notes_pull", { path: other });
    expect(readFileSync(join(other, "plan.md"), "utf8")).toBe("ONE\ntwo\nthree\nFOUR\n");
    expect(existsSync(join(other, "gone.md"))).toBe(false);
    expect((await now.ok("notes_log")).text).toMatch(/Shout the end.*Shout the start.*Begin the plan/s);
  });

  test("a shared folder stays shared, with the text that both sides had and its allowed secret", async () => {
    const key = ["-----BEGIN", `OPENSSH PRIVATE KEY-----\n${"b3BlbnNzaC1rZXktdjEAAAAA".repeat(3)}\n`].join(" ");
    const files = { ...START, [PLAN]: "one\ntwo\nthree\nfour\n", [`${API}/gone.md`]: "gone\n", [`${API}/key.md`]: key };
    const env = { HIVE_NOTEBOOK_STORE: tempFolder(), HIVE_SHARE_POLL_S: "0.1" };
    const { box, upgrade } = await released({ files, env });
    const share = async () => (await box.status()).shares[0];
    await printed(box, release, ["share", API]);
    await printed(box, release, ["share", "--allow", `${API}/key.md`]);
    await expect.poll(share).toMatchObject({ state: "in step", files: 4, skipped: [] });

    const teammate = await sandbox({ env });
    const notes = (...args) => printed(teammate, release, ["notes", ...args, "team"]);
    const theirs = join(teammate.home, "team");
    async function meanwhile() {
      await notes("pull");
      writeFiles(theirs, { [PLAN]: "ONE\ntwo\nthree\nfour\n" });
      await notes("commit", "-m", "Shout");
      writeFiles(box.vault, { [PLAN]: "one\ntwo\nthree\nFOUR\n", [`${API}/key.md`]: `A remark\n\n${key}` });
      rmSync(join(box.vault, API, "gone.md"));
    }
    await upgrade({ meanwhile });

    await expect.poll(() => box.read(PLAN)).toBe("ONE\ntwo\nthree\nFOUR\n");
    await expect.poll(share).toMatchObject({ state: "in step", files: 3, pending: 0, conflicts: [], skipped: [] });
    await notes("pull");
    expect(readdirSync(join(theirs, API)).sort()).toEqual(["00-context.md", "key.md", "plan.md"]);
    expect(readFileSync(join(theirs, API, "key.md"), "utf8")).toContain("A remark");
  });

  test("a paused folder still waits for its answer", async () => {
    const env = { HIVE_NOTEBOOK_STORE: tempFolder(), HIVE_SHARED: API, HIVE_SHARE_POLL_S: "0.1" };
    const { box, upgrade } = await released({ files: { ...START, [`${API}/third.md`]: "Third\n" }, env });
    const share = async () => (await box.status()).shares[0];
    await expect.poll(share).toMatchObject({ state: "in step", files: 3 });
    rmSync(join(box.vault, API), { recursive: true });
    await expect.poll(share).toMatchObject({ state: "paused" });
    await upgrade();

    await expect.poll(share).toMatchObject({ state: "paused" });
    await printed(box, PRESENT, ["share", API, "--resume", "restore"]);
    await expect.poll(share).toMatchObject({ state: "in step", files: 3 });
    expect(box.read(PLAN)).toBe(START[PLAN]);
  });

  test("documents keep their handles, text and snapshots, and an agent its document and its lock", async () => {
    const { old, upgrade } = await released();
    const note = await old.json("open_document", { source: PLAN });
    await old.ok("snapshot", { label: "Of the note" });
    const { document } = await old.json("open_document");
    await old.ok("append", { text: "# Idea\n\nKeep bees" });
    const { snapshot_id } = await old.json("snapshot", { label: "Of the idea" });
    await old.ok("append", { text: "Sell honey" });
    await old.ok("request_edit_lock", { section: "Idea", ttl: 120 });
    const { content } = await old.json("read_document");
    const { revisions } = await old.json("get_revision_history");
    expect(content).toMatch(/Keep bees.*Sell honey/s);
    expect(revisions).toContainEqual(expect.objectContaining({ id: snapshot_id, label: "Of the idea" }));
    const now = await upgrade();

    expect(await old.json("read_document")).toMatchObject({ document, content });
    expect(await now.json("get_section", { document, section: "Idea" })).toMatchObject({ locked: true });
    expect(await now.json("get_revision_history", { document })).toMatchObject({ revisions });
    expect((await now.ok("get_revision_history", { document: note.document })).text).toContain("Of the note");
  });

  test("after a crash, unsaved edits arrive, and a saved section's id still leads to it and takes a suggestion", async () => {
    const { box, old, upgrade } = await released({ env: { HIVE_EDITOR_AUTOSAVE_S: "3600" } });
    await old.ok("open_document", { source: PLAN });
    await old.ok("append", { text: "## Later\n\nNever saved" });
    const { sections } = await old.json("get_structure");
    expect(box.read(PLAN)).toBe(START[PLAN]);
    await upgrade({ signal: "SIGKILL" });

    await expect.poll(() => box.read(PLAN)).toBe(`${START[PLAN]}\n## Later\n\nNever saved`);
    expect((await old.json("get_structure")).sections).toMatchObject([sections[0], { heading: "Later" }]);
    const suggestion = { section: sections[0].id, content: "# Plan\n\nSecond draft\n", suggest: true };
    expect(await old.json("replace_section", suggestion)).toMatchObject({ suggestion_count: 1 });
  });

  test("the token and the pinned certificate stay valid, and the worker's usage still counts", async () => {
    const model = await modelServer();
    model.always({ tokens: 1234 }, "chat");
    const { box, old, upgrade } = await released({ env: model.workerEnv });
    await old.ok("delegate_task", { prompt: "Name a bee" });
    const credentials = [box.token(), box.certificate()];
    await upgrade();

    expect([box.token(), box.certificate()]).toEqual(credentials);
    expect((await (await box.direct()).call("vault_query", { path: PLAN })).text).toContain("First draft");
    expect((await box.status()).worker_usage).toMatchObject({ request_count: 1, total_tokens: 1234 });
  });

  test("the vault that hive init recorded is the one that is served", async () => {
    const box = await sandbox({ files: null, env: { HIVE_VAULT_PATH: "" } });
    const vault = join(box.home, "my notes");
    await printed(box, release, ["init", vault]);
    await box.serve({ program: PRESENT });
    expect(await box.status()).toMatchObject({ ready: true, binding: { vault } });
  });
});
