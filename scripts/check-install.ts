/**
 * `npm run check:install -- tarball|git`: installs the last commit into an empty prefix outside the checkout,
 * and searches a vault with the `hive` found there. It can take minutes, as npm may compile SQLite. Not for Windows.
 */
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readdirSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import manifest from "../package.json" with { type: "json" };
import { tryOut } from "../src/service/upgrade/smoke-test.ts";

const kind = process.argv[2];
if (kind !== "tarball" && kind !== "git") {
  console.error("Usage: npm run check:install -- tarball|git");
  process.exit(2);
}

// npm keeps the real home folder, for the user's configuration and cache. Only Hive gets an empty one.
const env = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^npm_(package_|lifecycle_|config_local_prefix)/i.test(name)),
);
// The checkout's own tools must not make up for one that the install lacks.
env.PATH = env.PATH?.split(":")
  .filter((folder) => !folder.endsWith("node_modules/.bin"))
  .join(":");
const scratch = mkdtempSync(join(tmpdir(), "hive-install-"));
const run = (cwd: string, program: string, ...args: string[]) =>
  execFileSync(program, args, { cwd, env, stdio: "inherit" });

/** Packs in the clone, because packing rebuilds dist/, from which a daemon may be running. */
function pack(clone: string): string {
  const packed = join(scratch, "packed");
  mkdirSync(packed);
  symlinkSync(join(process.cwd(), "node_modules"), join(clone, "node_modules"));
  run(clone, "npm", "pack", "--loglevel=warn", `--pack-destination=${packed}`);
  return join(packed, ...readdirSync(packed));
}

try {
  const clone = join(scratch, "clone");
  const prefix = join(scratch, "prefix");
  run(scratch, "git", "clone", "--quiet", process.cwd(), clone);
  const source = kind === "git" ? `git+${pathToFileURL(clone)}` : `file:${pack(clone)}`;
  const allowed = `--allow-scripts=${[...Object.keys(manifest.allowScripts), source]}`;
  run(scratch, "npm", "install", "--global", "--install-links", `--prefix=${prefix}`, "--no-audit", allowed, source);
  rmSync(clone, { recursive: true });

  const hive = join(prefix, "bin", "hive");
  execFileSync(hive, ["--version"], { cwd: scratch, env: { PATH: env.PATH, HOME: scratch }, stdio: "inherit" });
  await tryOut(hive, manifest.version, join(scratch, "home"), env);
  console.log(`The ${kind} install starts its daemon and finds a note.`);
} finally {
  rmSync(scratch, { recursive: true, force: true });
}
