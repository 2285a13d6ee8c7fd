import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { initRepository, tempFolder } from "../../support/files.ts";
import { hive } from "../../support/parts.ts";

function repository(name) {
  const code = tempFolder({ [`${name}/src/a.ts`]: "" });
  initRepository(join(code, name));
  return join(code, name, "src");
}

test.each([
  [{}, "10_projects/shop"],
  [{ "10_projects/api/a.md": "", "Projects/b.md": "" }, "10_projects/shop"],
  [{ "50_work/api/a.md": "" }, "10_projects/shop"],
  [{ "Daily/a.md": "", "1 - Projects/Garden/b.md": "" }, "1 - Projects/shop"],
  [{ "Daily/a.md": "", "00_meta/90-lessons.md": "" }, "Projects/shop"],
])(
  "the first lesson from a repository makes its project where the vault has room for it: %j",
  async (files, folder) => {
    const h = await hive({ files });
    const call = h.as("a", { cwd: repository("shop") });
    expect((await call("session_briefing")).text).toContain(`Its first capture_lesson creates ${folder}.`);
    expect((await call("capture_lesson", { title: "Pin Node" })).text).toMatch(
      /\nCreated project .* for this repository/,
    );
    expect(h.read(`${folder}/90-lessons.md`)).toContain("Pin Node");
    expect((await call("capture_lesson", { title: "Cache builds" })).text).toContain(
      "inferred from the working directory",
    );
    for (const args of [{}, { project: "shop" }]) {
      expect((await call("session_briefing", args)).text).toMatch(/shop\n.*Cache builds.*Pin Node/s);
    }
  },
);

test("a repository whose name is no good for a folder finds its project again", async () => {
  const h = await hive();
  const call = h.as("a", { cwd: repository(".c# notes") });
  await call("capture_lesson", { title: "Pin Node" });
  expect(readdirSync(join(h.vault, "10_projects"))).toEqual(["c- notes"]);
  expect((await call("session_briefing")).text).toContain("Pin Node");
});

test("a repository's own name makes its project, and a misspelt name does not", async () => {
  const h = await hive();
  const call = h.as("a", { cwd: repository("shop") });
  expect((await call("capture_lesson", { project: "shoq", title: "T" })).code).toBe("NOT_FOUND");
  expect((await call("vault_write", { project: "shoq", path: "plan", content: "x" })).code).toBe("NOT_FOUND");
  expect((await call("session_briefing", { project: "shop" })).text).toContain("no project yet");
  expect((await call("vault_write", { project: "Shop", path: "plan", content: "x" })).text).toContain(
    "Created project",
  );
  expect(h.read("10_projects/shop/plan.md")).toContain("x");
});

test("a section needs no project, and a path without one keeps its meaning", async () => {
  const h = await hive();
  const call = h.as("a", { cwd: repository("shop") });
  expect((await call("vault_query", { section: "tasks" })).text).toContain("no project yet");
  expect((await call("vault_write", { section: "context", content: "One\n" })).text).toContain("Created project");
  await call("vault_write", { section: "context", content: "Two\n" });
  expect((await call("vault_query")).text).toBe(h.read("10_projects/shop/00-context.md"));
  expect(h.read("10_projects/shop/00-context.md")).toMatch(/One\nTwo\n$/);
  await call("vault_write", { path: "plan", content: "Top\n" });
  expect(h.read("plan.md")).toContain("Top");
  expect((await h.call("vault_write", { section: "context", content: "x" })).code).toBe("INVALID_REQUEST");
});

test("with no project and no repository, lessons go to _meta, which needs no folder", async () => {
  const h = await hive({ files: { "Idea.md": "x" } });
  expect((await h.call("session_briefing", { project: "_meta" })).isError).toBeFalsy();
  expect((await h.call("capture_lesson", { title: "Pin Node" })).text).toContain("holds in every project");
  await h.call("capture_lesson", { project: "_meta", title: "Answer briefly", kind: "preference" });
  expect((await h.call("session_briefing")).text).toMatch(/## Preferences\n- Answer briefly.*Pin Node/s);
  expect((await h.call("capture_lesson", { find: "node" })).text).toContain("Pin Node");

  const inShop = h.as("a", { cwd: repository("shop") });
  expect((await inShop("session_briefing")).text).toContain("- Answer briefly");
  expect((await inShop("capture_lesson", { retire: "Pin Node" })).text).toMatch(/^Retired/);
  expect(readdirSync(h.vault).sort()).toEqual(["00_meta", "Idea.md"]);
});

test("a project that is hidden from the caller is neither told nor written", async () => {
  const h = await hive({ files: { "10_projects/shop/00-context.md": "Secret\n" } });
  const call = h.as("a", { cwd: repository("shop"), rules: { hiddenPaths: ["10_projects/shop"] } });
  expect((await call("session_briefing")).text).not.toContain("Secret");
  expect((await call("capture_lesson", { title: "T" })).code).toBe("FORBIDDEN");
});
