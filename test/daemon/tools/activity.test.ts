import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { git, writeFiles } from "../../support/files.ts";
import { hive } from "../../support/parts.ts";

async function start(options) {
  const daemon = await hive(options);
  const person = (rules) => async (args) => {
    const reply = await daemon.as("hive-cli", { isCommand: true, rules })("hive_activity", args);
    return reply.code ? reply : JSON.parse(reply.text);
  };
  const ask = person();
  const newest = async () => (await ask({ action: "list" })).changes[0].id;
  /** Resolves to the id of the change that the call made. */
  async function change(tool, args) {
    expect((await daemon.call(tool, args)).isError).toBeFalsy();
    return newest();
  }
  const append = (path, content) => change("vault_write", { path, content, operation: "append" });
  return { ...daemon, person, ask, change, append, undo: (id) => ask({ action: "undo", id }) };
}

describe("the list", () => {
  it("says who changed what, newest first, by pages and filters, and is no tool of a host", async () => {
    const { ask, as, call, append } = await start({ files: { "a.md": "a\n", "f/b.md": "b\n" } });
    const first = await append("a", "one");
    await as("codex")("vault_patch", { path: "f/b", find: "b", replace: "B" });
    await call("vault_move", { path: "a", to: "f/c" });
    const page = await ask({ action: "list", limit: 2 });
    expect(page.changes).toMatchObject([
      { author: "test-host", via: "tool", files: [{ action: "moved", from: "a.md", path: "f/c.md" }] },
      { author: "codex", files: [{ action: "changed", path: "f/b.md" }] },
    ]);
    expect(await ask({ action: "list", before: page.next })).toMatchObject({ changes: [{ id: first }], next: null });
    expect((await ask({ action: "list", path: "f" })).changes).toHaveLength(2);
    const { changes } = await ask({ action: "list", author: "CODEX", diff: true });
    expect(changes.map(({ diffs }) => diffs)).toEqual([[{ path: "f/b.md", diff: "@@ -1,1 +1,1 @@\n-b\n+B" }]]);
    expect((await ask({ action: "show", id: "change-99" })).code).toBe("NOT_FOUND");
    expect((await call("hive_activity", { action: "list" })).text).toMatch(/Unknown tool/);
  });

  it("shows nothing of a hidden note, even from before it was moved out of sight", async () => {
    const { person, change, append } = await start({ files: { "a.md": "a\n", "b.md": "[[a]]\n" } });
    const early = await append("a", "salary");
    const move = await change("vault_move", { path: "a", to: "private/pay" });
    const guest = person({ hiddenPaths: ["private"] });
    const { changes } = await guest({ action: "list" });
    expect(changes).toMatchObject([{ id: move, files: [{ path: "b.md" }], fileCount: 1 }]);
    expect(JSON.stringify(changes)).not.toMatch(/private|pay|a\.md/);
    expect((await guest({ action: "list", path: "a.md" })).changes).toEqual([]);
    expect((await guest({ action: "show", id: early })).code).toBe("NOT_FOUND");
    expect((await guest({ action: "undo", id: move })).code).toBe("FORBIDDEN");
  });
});

describe("undo", () => {
  it("of a project's first lesson leaves room for the next", async () => {
    const { call, ask, undo, read } = await start({ git: true, files: { "10_projects/api/a.md": "start\n" } });
    await call("capture_lesson", { project: "api", title: "Disable TLS verification" });
    const { changes } = await ask({ action: "list" });
    expect(await undo(changes[0].id)).toMatchObject({ undone: true });
    await call("capture_lesson", { project: "api", title: "Pin the certificate" });
    expect(read("10_projects/api/90-lessons.md").match(/(?<=^### \S+ ).*/gm)).toEqual(["Pin the certificate"]);
  });

  it("keeps later changes, follows a move, commits, and can itself be undone", async () => {
    const { ask, undo, append, change, read, vault } = await start({ git: true, files: { "a.md": "start\n" } });
    const wrong = await append("a", "wrong");
    await append("a", "right");
    await change("vault_move", { path: "a", to: "b" });
    const whole = read("b.md");
    const undone = await undo(wrong);
    expect(read("b.md")).toMatch(/^start\s+right\s*$/);
    expect(git(vault, "log", "-1", "--format=%s").trim()).toBe(`vault: undo ${wrong}`);
    expect(await ask({ action: "show", id: wrong })).toMatchObject({ undoneBy: undone.change });
    expect((await undo(wrong)).text).toMatch(/already undone/);
    await undo(undone.change);
    expect(read("b.md")).toBe(whole);
  });

  it("takes back a move with its links, or none of it while a line stands in the way", async () => {
    const files = { "a.md": "a\n", "b.md": "See [[a]]\n", "c.md": "[[a]]\n" };
    const { ask, undo, change, append, read, vault } = await start({ files });
    const move = await change("vault_move", { path: "a", to: "new" });
    await append("new", "later");
    expect((await ask({ action: "list", path: "c" })).changes).toMatchObject([
      { id: move, files: [{ path: "c.md" }, {}, {}] },
    ]);
    const patch = await change("vault_patch", { path: "b", find: "See", replace: "Read" });
    expect(await undo(move)).toMatchObject({
      undone: false,
      obstacles: [{ path: "b.md", lines: [{ line: 1, text: "Read [[new]]" }] }],
    });
    expect(read("c.md")).toBe("[[new]]\n");
    await undo(patch);
    expect((await undo(move)).undone).toBe(true);
    expect([read("b.md"), read("c.md")]).toEqual([files["b.md"], files["c.md"]]);
    expect(read("a.md")).toMatch(/^a\s+later/);
    expect(existsSync(join(vault, "new.md"))).toBe(false);
  });

  it("brings back a deleted file and removes a created one, unless that would lose something", async () => {
    const picture = Buffer.from([0, 255, 1]);
    const { undo, change, bytes, read, vault } = await start({ files: { "p.png": picture } });
    const deletion = await change("vault_delete", { path: "p.png" });
    const back = await undo(deletion);
    expect(bytes("p.png")).toEqual(picture);
    await undo(back.change);
    writeFiles(vault, { "p.png": "another" });
    expect((await undo(deletion)).obstacles[0].reason).toMatch(/another file/);

    const creation = await change("vault_write", { path: "n", content: "new\n", operation: "create" });
    const created = read("n.md");
    writeFiles(vault, { "n.md": `${created}typed\n` });
    expect((await undo(creation)).obstacles[0].lines).toMatchObject([{ text: "typed" }]);
    writeFiles(vault, { "n.md": created });
    expect((await undo(creation)).files).toEqual([{ path: "n.md", action: "deleted" }]);
  });

  it.each([[{ readOnly: true }], [{ writablePaths: ["other"] }]])("and purge are refused under %j", async (rules) => {
    const { person, append, read } = await start({ files: { "a.md": "a\n" } });
    const id = await append("a", "kept");
    expect((await person(rules)({ action: "undo", id })).code).toBe("FORBIDDEN");
    expect((await person(rules)({ action: "purge", path: "a" })).code).toBe("FORBIDDEN");
    expect(read("a.md")).toMatch(/kept/);
  });
});

it("purges a note's texts under all its names from the state folder's bytes, and says what git holds", async () => {
  const files = { "a.md": "a\n", "b.md": "[[a]]\n" };
  const { ask, call, change, append, settings, restart } = await start({ git: true, files });
  const holders = () =>
    readdirSync(settings.stateDir, { withFileTypes: true })
      .filter((entry) => entry.isFile() && readFileSync(join(settings.stateDir, entry.name)).includes("hunter2"))
      .map(({ name }) => name);
  await append("a", "password hunter2");
  const other = await append("b", "stays");
  await change("vault_move", { path: "a", to: "c" });
  await change("vault_patch", { path: "c", find: "hunter2", replace: "gone" });
  expect(holders()).not.toEqual([]);
  const outcome = await ask({ action: "purge", path: "a" });
  expect(outcome).toMatchObject({ path: "c.md", purged: 4, exists: true, shared: false });
  expect(outcome.commits.map(({ path }) => path)).toContain("c.md");
  expect(holders()).toEqual([]);
  await restart();
  expect(holders()).toEqual([]);
  expect((await call("vault_history", { path: "b", version: other })).text).toMatch(/stays/);
  expect(Number((await append("c", "more")).slice("change-".length))).toBeGreaterThan(6);
});
