import { existsSync, mkdirSync, readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { ACTIVITY_TOOL } from "../../../src/common/protocol/activity.ts";
import { git, tempFolder } from "../../support/files.ts";
import { hive } from "../../support/parts.ts";

const card = (file) => JSON.stringify({ nodes: [{ id: "1", type: "file", file }] });
const files = {
  "Trips/Rome/plan.md": "[[day]] [d](days/day.md) [h](../../home.md) [gone](./gone.md) ![[map.png]]",
  "Trips/Rome/days/day.md": "[p](../plan.md) [[Trips/Rome/plan]]",
  "Trips/Rome/map.png": Buffer.from([0, 255, 1]),
  "Trips/Rome/.DS_Store": "x",
  "Trips/Rome.md": "The folder's note.",
  "home.md": "[[plan]] [[Trips/Rome/plan|p]] [m](Trips/Rome/map.png) [[Rome]]",
  "board.canvas": card("Trips/Rome/days/day.md"),
};

it("moves a folder with its links, as one commit and one change that can be undone", async () => {
  const { call, read, bytes, vault, as } = await hive({ files, git: true });
  mkdirSync(join(vault, "Trips/Rome/empty"));
  const { text } = await call("vault_move", { path: "Trips/Rome", to: "Archive/2025/Roma" });
  expect(text).toMatch(/^Moved Trips\/Rome to Archive\/2025\/Roma \(4 files\)\.\nRewrote 5 links/);
  expect(read("Archive/2025/Roma/plan.md")).toBe(files["Trips/Rome/plan.md"].replace("../../", "../../../"));
  expect(read("Archive/2025/Roma/days/day.md")).toBe("[p](../plan.md) [[Archive/2025/Roma/plan]]");
  expect(read("home.md")).toBe("[[plan]] [[Archive/2025/Roma/plan|p]] [m](Archive/2025/Roma/map.png) [[Rome]]");
  expect(read("board.canvas")).toBe(card("Archive/2025/Roma/days/day.md"));
  expect(bytes("Archive/2025/Roma/map.png")).toEqual(files["Trips/Rome/map.png"]);
  expect(existsSync(join(vault, "Archive/2025/Roma/empty"))).toBe(true);
  expect(readdirSync(join(vault, "Trips"))).toEqual(["Rome.md"]);
  expect(git(vault, "rev-list", "--count", "HEAD")).toBe("2");
  expect(git(vault, "status", "--porcelain")).toBe("");
  const activity = (args) => as("me", { isCommand: true })(ACTIVITY_TOOL, args);
  const { changes } = JSON.parse((await activity({ action: "list" })).text);
  expect(changes).toHaveLength(1);
  await activity({ action: "undo", id: changes[0].id });
  for (const [path, content] of Object.entries(files)) expect(bytes(path)).toEqual(Buffer.from(content));
});

it.each([
  ["Other", "Other/Rome"],
  ["New/", "New/Rome"],
  [".", "Rome"],
  ["Trips/rome", "Trips/rome"],
  ["home", "home"],
  ["Trips\\v1.2", "Trips/v1.2"],
])("moves a folder to %j as %s", async (to, now) => {
  const { call, vault } = await hive({ files: { ...files, "Other/x.md": "" } });
  expect((await call("vault_move", { path: "Trips/Rome/", to })).text).toContain(`to ${now} (`);
  expect(existsSync(join(vault, now, "days/day.md"))).toBe(true);
  expect(readdirSync(join(vault, "Trips"))).not.toContain("Rome");
});

it("moves nothing of a folder that cannot move whole", async () => {
  const vault = tempFolder({ ...files, "Other/Rome/x.md": "", "L/a.md": "", "G/a.md": "", "G/.git/HEAD": "" });
  symlinkSync("a.md", join(vault, "L/link.md"));
  const { call, as, read } = await hive({ vault, env: { HIVE_MAX_MOVE_FILES: "4" } });
  const before = readdirSync(vault, { recursive: true });
  const move = async (path, to, caller = call) => (await caller("vault_move", { path, to })).text;
  expect(await move("Trips/Rome", "Other")).toContain("Other/Rome already exists");
  expect(await move("Trips/Rome", "Trips/Rome/days")).toContain("inside itself");
  expect(await move("Trips/Rome", "Trips")).toContain("already there");
  expect(await move("Trips/Rome", "../out")).not.toContain("Moved");
  expect(await move("Trips/Rome", ".obsidian")).toContain("refused");
  expect(await move(".", "All")).toContain("whole vault");
  expect(await move("Trips", "T")).toContain("HIVE_MAX_MOVE_FILES");
  expect(await move("L", "M")).toContain("L/link.md is a link");
  expect(await move("G", "M")).toContain("G/.git");
  const narrow = as("n", { rules: { writablePaths: ["Trips"] } });
  expect(await move("Trips/Rome", "Trips/Roma", narrow)).toContain("HIVE_WRITABLE_PATHS");
  expect(readdirSync(vault, { recursive: true })).toEqual(before);
  expect(read("home.md")).toBe(files["home.md"]);
});

it("leaves a hidden note where it is hidden, and says nothing of it", async () => {
  const { as, vault } = await hive({ files: { "F/a.md": "", "F/diary.md": "" } });
  const call = as("h", { rules: { hiddenPaths: ["F/diary"] } });
  expect((await call("vault_move", { path: "F", to: "G" })).text).toContain("Moved F to G (1 file).");
  expect([readdirSync(join(vault, "F")), readdirSync(join(vault, "G"))]).toEqual([["diary.md"], ["a.md"]]);
});
