import { symlinkSync } from "node:fs";
import { join } from "node:path";
import pino from "pino";
import { expect, test } from "vitest";
import { Metrics } from "../../../src/daemon/tools/pipeline/metrics.ts";
import { stateBlocks, usageBlock } from "../../../src/daemon/tools/vault/health/daemon-state.ts";
import { Access } from "../../../src/daemon/vault/access.ts";
import { tempFolder } from "../../support/files.ts";
import { hive, note } from "../../support/parts.ts";

const all = { checks: ["frontmatter", "stale", "links"] };
const issues = ({ text }) => text.split("\n").filter((line) => /^\[(error|warning)\]/.test(line));
const NOT_TEXT = Buffer.from([0xc3, 0x28, 0xff, 0x00, 0x80]);

test("the report describes the server, each project, duplicate names and the background work", async () => {
  const { call } = await hive({
    git: true,
    files: {
      "10_projects/a/00-context.md": note("x\n"),
      "10_projects/b/a/old.md": note("", "created: 2001-01-01\n"),
      ".obsidian/plugins/obsidian-git/data.json": '{"autoSaveInterval": 5}',
    },
  });
  await call("vault_write", {
    project: "a",
    path: "00-context.md",
    content: "y\n",
    operation: "append",
    commit: false,
  });
  const { text } = await call("vault_health", { include_runtime: true });
  expect(text).toMatch(/^# Vault Health Report\n\n## server\n- version: .+\n- node: /);
  expect(text).toContain('- backends: {"worker": false, "worker_reachable": "unprobed"}');
  expect(text).toContain("## projects/a\n- Files: 1\n- Total lines: 7\n\n");
  expect(text).toContain("- Missing sections: context\n- Stale files: 1 (a/old.md)");
  expect(text).toContain("- projects: 'a' is 10_projects/a, 10_projects/b/a");
  expect(text).toContain("## commits\n- git_repo: true\n- queued: 0\n- held: 1");
  expect(text).toContain("## external_committer\n- name: obsidian-git\n- interval_minutes: 5");
  expect(text).toContain("- competing_pid_count: null");
  expect(text).toMatch(/## index\n- state: ready[\s\S]+## watcher\n- mode: [\s\S]+## embeddings\n- enabled: false/);
});

test("checks list errors before warnings, count them all, and keep to a project", async () => {
  const { call } = await hive({
    files: {
      "10_projects/p/a.md": note("[[gone]]\n", "created: 2001-01-01\nupdated: 2024-02-30\n"),
      "10_projects/p/bare.md": "x",
      "10_projects/p/half.md": "---\nid: x\n---\n",
      "10_projects/p/memory/free.md": "x",
      "10_projects/p/odd.md": NOT_TEXT,
      "10_projects/q/fine.md": note("[[bare]]"),
    },
  });
  expect(issues(await call("vault_health", all))).toEqual([
    "[error] p/odd.md: Unreadable: it is not UTF-8 or UTF-16 text",
    "[error] p/bare.md: Missing frontmatter",
    "[error] p/half.md: Missing required fields: type, status",
    "[warning] p/a.md: Bad date in updated: '2024-02-30' (use YYYY-MM-DD)",
    expect.stringMatching(/^\[warning\] p\/a.md: Stale \(not updated for \d+ days\)$/),
    "[warning] p/a.md: Broken link [[gone]] (line 8)",
  ]);
  const few = await call("vault_health", { ...all, max_issues: 1 });
  expect(few.text).toMatch(/Found 6 issues \(3 errors, 3 warnings\)\n.+\n… and 5 more/);
  expect((await call("vault_health", { ...all, project: "q" })).text).toContain("Vault clean");
  expect((await call("vault_health")).text).toContain("## skipped_files\n- 10_projects/p/odd.md: it is not");
  expect(await call("vault_health", { checks: ["link"] })).toMatchObject({
    isError: true,
    text: expect.stringContaining("Unknown check"),
  });
});

test("anchors, folders, symlinks and templates raise no false alarm", async () => {
  const sound = `[[b#What's new]] [[b#Top#What's new?]] [s](b.md#whats-new-1) [[b#^ID]] [h](b.md#spot) [[doc.pdf#page=2]]
    [f](sub/) [o](dist/out.js) [[{{date}}]] [l](linked.md)`;
  const vault = tempFolder({
    "a.md": `${sound}\n[[b#Nope]] [[b#^nope]] [[#Nope]] [[x#Far]] [up](../)\n`,
    "b.md": '# Top\n## What\'s new?\ntext ^id\n<a id="spot"></a>\n```\n# Nope\n```\n',
    "doc.pdf": "x",
    "dist/out.js": "x",
    "x.md": "x",
    "sub/x.md": "# Far",
  });
  symlinkSync("b.md", join(vault, "linked.md"));
  const { call } = await hive({ vault });
  expect(issues(await call("vault_health", { checks: ["links"] }))).toEqual([
    "[warning] a.md: Broken heading link [[b#Nope]] (line 3)",
    "[warning] a.md: Broken block link [[b#^nope]] (line 3)",
    "[warning] a.md: Broken heading link [[#Nope]] (line 3)",
    "[warning] a.md: Ambiguous link [[x#Far]] (line 3) opens x.md, but that heading is in sub/x.md",
    "[warning] a.md: Broken link (../) (line 3)",
  ]);
});

test("a caller learns nothing of what is hidden from it", async () => {
  const { as } = await hive({
    files: { "p/a.md": note("[d](../private/diary.md)"), "private/diary.md": "[[gone]]", "private/odd.md": NOT_TEXT },
  });
  const call = as("guest", { rules: { hiddenPaths: ["private"] } });
  await call("vault_list", { project: "p" });
  expect((await call("vault_health", { include_usage: true })).text).not.toMatch(/private|- notes:/);
  expect(issues(await call("vault_health", all))).toEqual([
    "[warning] p/a.md: Broken link (../private/diary.md) (line 6)",
  ]);
});

test("without a vault the report still comes, and says so", async () => {
  const { call } = await hive({ vault: join(tempFolder(), "absent") });
  expect((await call("vault_health")).text).toMatch(/- problem: There is no vault[\s\S]+- mode: waiting/);
});

test("usage adds up calls, lines and tokens by tool and by project", () => {
  const metrics = new Metrics(pino({ enabled: false }));
  metrics.replied("vault_query", "p", 3);
  metrics.replied("vault_query", "p", 4);
  metrics.replied("vault_list", "", 1);
  const text = usageBlock({ metrics }, 30, new Access([]));
  expect(text).toContain("- Total calls: 3\n- Total response lines: 8\n- Estimated tokens: 80");
  expect(text).toMatch(/### By project\n- p: 2 calls, 7 lines, ~70 tokens$/);
});

test("problems and counts that may show a hidden note are kept from a caller who cannot see it", () => {
  const reporting = (status) => ({ status: () => status });
  const parts = {
    index: {
      ...reporting({ indexing: false, notes: 2, skipped: [] }),
      sources: reporting({ state: "endpoint", embedded: 1, total: 77, problem: "400: bad input 'secret words'" }),
    },
    sharing: { list: () => [] },
    watcher: reporting({ mode: "polling", problem: "cannot watch secret" }),
    commits: reporting({
      repository: true,
      queued: 1,
      held: 0,
      oldest_age_s: 1,
      problem: "git add failed: secret/a.md",
    }),
    metrics: { report: () => ({ ghost_responses: { total: 0 } }) },
  };
  const open = { readOnly: false, hiddenPaths: [], writablePaths: [] };
  const report = (...layers) => stateBlocks(parts, new Access(layers)).join("\n");
  expect(report(open).match(/secret|77/g)).toHaveLength(4);
  expect(report(open, { ...open, hiddenPaths: ["secret"] })).not.toMatch(/secret|77/);
});
