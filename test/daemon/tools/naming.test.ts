import { readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { tempFolder } from "../../support/files.ts";
import { hive } from "../../support/parts.ts";

const API = "10_projects/api";
const files = { [`${API}/a.md`]: "a\n", [`${API}/00-context.md`]: "context\n", "Topic.md": "topic\n" };

describe("a name", () => {
  it("with a dot makes a note, unless it ends in a file type", async () => {
    const { call, vault } = await hive();
    const titles = ["J.Smith", "Node.js", "example.com", "v1.2 plan"];
    const others = ["data.json", "map.canvas", "script.js"];
    for (const path of [...titles, ...others]) await call("vault_write", { path, content: "x" });
    expect(readdirSync(vault).sort()).toEqual([...titles.map((title) => `${title}.md`), ...others].sort());
  });

  it("that is a link, has stray spaces or starts at home makes no second note", async () => {
    const { call, vault } = await hive({ files });
    for (const path of ["[[No such topic]]", "Topic.md#Log", "Topic.md ", " Topic.md", "~/Topic.md"]) {
      expect((await call("vault_write", { path, content: "x" })).isError, path).toBe(true);
    }
    expect(readdirSync(vault).sort()).toEqual(["10_projects", "Topic.md"]);
  });

  it("beside a project reaches the note that was meant", async () => {
    const { call, read, vault } = await hive({ files });
    for (const path of ["context", "api/a.md", "projects/api/a.md", join(vault, "Topic.md")]) {
      await call("vault_write", { project: "api", path, content: "x\n" });
    }
    expect(readdirSync(join(vault, API)).sort()).toEqual(["00-context.md", "a.md"]);
    expect([`${API}/00-context.md`, `${API}/a.md`, "Topic.md"].map(read)).toEqual([
      "context\nx\n",
      "a\nx\nx\n",
      "topic\nx\n",
    ]);
  });

  it("in a reply leads back to the same note when a top-level folder shares the project's name", async () => {
    const { call } = await hive({ files: { ...files, "api/a.md": "other\n" } });
    const { text } = await call("vault_write", { project: "api", path: "a.md", content: "x\n" });
    const [, path] = /^Updated (\S+)/.exec(text);
    expect((await call("vault_query", { path })).text).toBe("a\nx\n");
  });

  it("in a project works although a top-level link of that name leads outside", async () => {
    const { call, vault } = await hive({ files });
    symlinkSync(tempFolder(), join(vault, "api"));
    expect((await call("vault_query", { project: "api", path: "a" })).text).toBe("a\n");
  });

  it("finds a project in a folder that is called like a scope", async () => {
    const { call } = await hive({ files: { "work/acme/plan.md": "plan" } });
    expect((await call("vault_query", { project: "work/acme", path: "plan" })).text).toBe("plan");
  });

  it("as a glob cannot hold enough braces to stall the daemon", async () => {
    const { call } = await hive({ files });
    expect((await call("vault_list", { pattern: "{?,?}".repeat(39) })).code).toBe("INVALID_REQUEST");
    expect((await call("vault_list", { pattern: "**/T*.{md,png}" })).text).toContain("Topic.md");
  });
});

describe("a hidden note", () => {
  const secrets = { "Private/Merger plan.md": "quince", "Diary.md": "quince" };

  it("does not show its name in a refusal, also through a link", async () => {
    const { call, vault } = await hive({ files: secrets, env: { HIVE_HIDDEN_PATHS: "Private" } });
    symlinkSync(join(vault, "Private/Merger plan.md"), join(vault, "open.md"));
    for (const path of ["private/merger PLAN", "open.md"]) {
      const replies = [
        await call("vault_query", { path }),
        await call("vault_write", { path, content: "x" }),
        await call("vault_delete", { path }),
      ];
      for (const { text, isError } of replies)
        expect([isError, /Private|Merger/.test(text)], text).toEqual([true, false]);
    }
  });

  it("may be named by its full path, or without .md", async () => {
    const vault = tempFolder(secrets);
    const { call } = await hive({ vault, env: { HIVE_HIDDEN_PATHS: `${join(vault, "Private")}, Diary` } });
    for (const path of Object.keys(secrets)) expect((await call("vault_query", { path })).code, path).toBe("NOT_FOUND");
    expect((await call("vault_search", { query: "quince" })).text).toMatch(/^No matches/);
  });
});
