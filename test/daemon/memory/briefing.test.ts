import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { openTaskLines } from "../../../src/daemon/text/markdown/tasks.ts";
import { git, initRepository, tempFolder } from "../../support/files.ts";
import { hive, note } from "../../support/parts.ts";

const lesson = (title, solution = "s") =>
  `\n### [2026-01-01] ${title}\n**Context:** c\n**Problem:** p\n**Solution:** ${solution}\n`;
const files = {
  "10_projects/my-api/11-tasks.md": note("# Tasks\n## Now\n- [ ] ship\n- [x] plan\n## Done\n- [x] think\n"),
  "10_projects/my-api/90-lessons.md": note(
    lesson("Pin the certificate", "compare fingerprints") + lesson("Retry on 429"),
  ),
  "10_projects/my-api/tls.md": note("The certificate lasts 397 days.\n", "created: 2001-01-01\n"),
  "50_work/clients/acme/11-tasks.md": "- [ ] invoice\n",
};
const headings = (text) => text.match(/^## .*/gm);

describe("session_briefing", () => {
  it("gives open tasks, lessons, git activity and health", async () => {
    const { call } = await hive({ files, git: true });
    const { text } = await call("session_briefing", { project: "my-api" });
    expect(text).toMatch(
      /^# Session Briefing — my-api\n\n## Active Tasks\n\*\*Tasks\*\*\n\*\*Now\*\*\n- \[ \] ship\n\n/,
    );
    expect(headings(text)).toEqual([
      "## Active Tasks",
      "## Recent Lessons",
      "## Recent Vault Activity",
      "## Project Health",
    ]);
    expect(text).toContain("**Solution:** compare fingerprints");
    expect(text).toMatch(/- [0-9a-f]+ \d{4}-\d\d-\d\d start/);
    expect(text).toContain("- Files: 3\n- Stale: 1");
  });

  it("puts the lessons first once they are used more than the tasks", async () => {
    const { call, restart } = await hive({ files });
    await call("vault_query", { project: "my-api", section: "lessons" });
    await restart();
    expect(headings((await call("session_briefing", { project: "my-api" })).text)[0]).toBe("## Recent Lessons");
    await call("vault_write", { project: "my-api", section: "tasks", content: "- [ ] more\n" });
    expect(headings((await call("session_briefing", { project: "my-api" })).text)[0]).toBe("## Active Tasks");
  });

  it("picks the lessons and notes that bear on the focus", async () => {
    const { call } = await hive({ files });
    const { text } = await call("session_briefing", { project: "my-api", focus: "renew the certificate" });
    expect(text).toContain("## Recent Lessons\n### [2026-01-01] Pin the certificate");
    expect(text).toContain("## Related Notes\n- 10_projects/my-api/tls.md: The certificate lasts");
  });

  it.each([50, 300, 1500])("keeps within %i tokens, and says how much it left out", async (max_tokens) => {
    const many = Array.from({ length: 300 }, (_, n) => n);
    const { call } = await hive({
      files: {
        "p/11-tasks.md": many.map((n) => `- [ ] 課題 ${n} ${"x".repeat(n * 3)}\n`).join(""),
        "p/90-lessons.md": many.map((n) => lesson(`Lesson ${n}`)).join(""),
      },
    });
    const { text } = await call("session_briefing", { project: "p", max_tokens });
    expect(Buffer.byteLength(text)).toBeLessThanOrEqual(max_tokens * 4);
    expect(text).toMatch(/\(\d+ more\)/);
    if (max_tokens > 50) expect(headings(text)).toEqual(["## Active Tasks", "## Recent Lessons", "## Project Health"]);
  });

  it("drops the block of a hidden or unreadable note, and names the unreadable one", async () => {
    const { as } = await hive({ files: { ...files, "10_projects/my-api/11-tasks.md": Buffer.from([0xe9]) } });
    const { text } = await as("a", { rules: { hiddenPaths: ["**/90-lessons.md"] } })("session_briefing", {
      project: "my-api",
    });
    expect(headings(text)).toEqual(["## Project Health"]);
    expect(text).toContain("11-tasks.md");
  });

  it("infers the project from a repository, its worktrees, a plain folder or the vault, and says so", async () => {
    const { as, vault } = await hive({ files });
    const code = tempFolder({ "My_API/src/a.ts": "", "acme/a.ts": "", "clone/a.ts": "" });
    for (const name of ["My_API", "acme", "clone"]) initRepository(join(code, name));
    git(join(code, "My_API"), "worktree", "add", "-q", "../feature-x");
    git(join(code, "clone"), "remote", "add", "origin", "git@example.invalid:team/my-api.git");
    mkdirSync(join(code, "plain/my-api"), { recursive: true });
    const inferred = async (cwd) => (await as("a", { cwd })("session_briefing")).text.split("\n", 2);

    for (const cwd of [
      ...["My_API/src", "feature-x", "clone", "plain/my-api"].map((path) => join(code, path)),
      join(vault, "10_projects/my-api"),
    ]) {
      expect(await inferred(cwd)).toEqual([
        "# Session Briefing — projects/my-api",
        `Project inferred from the working directory, ${cwd}.`,
      ]);
    }
    expect((await inferred(join(code, "acme")))[0]).toBe("# Session Briefing — acme");
    expect((await as("a", { cwd: code })("session_briefing")).text).toContain("- **projects/my-api** — 3 files");
  });
});

it("open tasks keep an open subtask of a closed task, and read CRLF alike", () => {
  const text = "- [X] done\n  detail\n  - [ ] still open\n- [-] dropped\n1. [/] begun\n  detail\nprose\n";
  const expected = ["  - [ ] still open", "1. [/] begun", "  detail", "prose"];
  expect(openTaskLines(text)).toEqual(expected);
  expect(openTaskLines(text.replaceAll("\n", "\r\n"))).toEqual(expected);
});

describe("vault_query", () => {
  const linked = {
    "a.md": "# A\n[[b#Part]] [[nowhere]]\n## Sub\ntext\n",
    "b.md": "# Part\n\n[[A]]\n",
    "secret.md": "[[a]]",
  };

  it("returns only the outline, which does not count as having read the note", async () => {
    const { call } = await hive({ files: linked });
    expect((await call("vault_query", { path: "a", outline: true })).text).toBe("# A (lines 1-4)\n## Sub (lines 3-4)");
    expect((await call("vault_write", { path: "a", operation: "replace", content: "x" })).code).toBe("STALE");
  });

  it("reinforces the lessons that it shows, and no others", async () => {
    const { call } = await hive({ files });
    await call("vault_query", { project: "my-api", section: "lessons", heading: "[2026-01-01] Pin the certificate" });
    const { text } = await call("session_briefing", { project: "my-api" });
    expect(text.match(/^### .*/gm)).toEqual(["### [2026-01-01] Pin the certificate", "### [2026-01-01] Retry on 429"]);
  });

  it("adds the links to and from a note, but none from a hidden one", async () => {
    const { call } = await hive({ files: linked, env: { HIVE_HIDDEN_PATHS: "secret.md" } });
    const { content } = await call("vault_query", { path: "a", include_links: true });
    expect(content[2].text).toBe(
      "## Backlinks (1)\n- b.md (line 3)\n\n## Outgoing links (2)\n- b.md#Part (line 2)\n- nowhere [broken] (line 2)",
    );
  });
});

it("keeps a lesson's solution in a briefing, however many lines its problem has", async () => {
  const { call } = await hive({ files });
  const problem = "It fails:\n```\n## one\ntwo\nthree\n```";
  await call("capture_lesson", { project: "my-api", title: "Long", context: "c", problem, solution: "Restart it" });
  const { text } = await call("session_briefing", { project: "my-api" });
  expect(text).toContain("**Solution:** Restart it");
  expect(headings(text)).not.toContain("## one");
});
