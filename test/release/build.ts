/** Builds a release from git history with its own lockfile, so that later changes of dependencies cannot affect it. */
import { execFileSync, spawnSync } from "node:child_process";
import { cpSync, existsSync, mkdirSync, mkdtempSync, readFileSync, renameSync, rmSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

export const CHECKOUT = fileURLToPath(new URL("../..", import.meta.url));
export const PROGRAM = "dist/hive.cjs";

const SQLITE = "node_modules/better-sqlite3";
const SQLITE_ADDON = `${SQLITE}/build/Release/better_sqlite3.node`;

function run(cwd, program, args, env = {}) {
  execFileSync(program, args, { cwd, env: { ...process.env, ...env }, stdio: "pipe", maxBuffer: 1 << 28 });
}

const sqliteVersion = (root) => JSON.parse(readFileSync(join(root, SQLITE, "package.json"), "utf8")).version;

const sqliteLoads = (root) =>
  spawnSync(process.execPath, ["-e", `new (require("./${SQLITE}"))(":memory:")`], { cwd: root }).status === 0;

/** Compiling SQLite takes minutes, so the checkout's copy is used if it has the same version and loads in this Node. */
function provideSqlite(root) {
  if (existsSync(join(CHECKOUT, SQLITE_ADDON)) && sqliteVersion(CHECKOUT) === sqliteVersion(root)) {
    cpSync(join(CHECKOUT, SQLITE_ADDON), join(root, SQLITE_ADDON));
  }
  if (sqliteLoads(root)) return;
  run(root, "npm", ["rebuild", "better-sqlite3", "--prefix", root], { CFLAGS: "-O0", CXXFLAGS: "-O0" });
  if (!sqliteLoads(root)) throw new Error("The release's better-sqlite3 does not load after `npm rebuild`.");
}

/** False in a tarball, in a shallow clone, and where git is missing. */
export function historyHolds(commit) {
  return spawnSync("git", ["cat-file", "-e", `${commit}^{commit}`], { cwd: CHECKOUT }).status === 0;
}

/** Returns the path of the commit's `hive.cjs`, and builds it first unless the user's cache folder has it. */
export function buildRelease(commit) {
  const cache = join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "hive-ci", "releases");
  const root = join(cache, `${commit}-${process.platform}-${process.arch}-abi${process.versions.modules}`);
  const program = join(root, PROGRAM);
  if (existsSync(program)) return program;

  process.stderr.write(`Building the release ${commit.slice(0, 7)}, once, in ${root}\n`);
  mkdirSync(cache, { recursive: true });
  // The build gets its name only when it is whole, so an interrupted one is never taken for a finished one.
  const partial = mkdtempSync(`${root}.partial-`);
  try {
    run(CHECKOUT, "git", ["archive", "--output", join(partial, "source.tar"), commit]);
    run(partial, "tar", ["-xf", "source.tar"]);
    const flags = ["--include=dev", "--ignore-scripts", "--prefer-offline", "--no-audit", "--no-fund"];
    run(partial, "npm", ["ci", "--prefix", partial, ...flags]);
    provideSqlite(partial);
    run(partial, "npm", ["run", "build", "--prefix", partial]);
    // A test run in another checkout may have finished the same build meanwhile.
    if (!existsSync(program)) {
      rmSync(root, { recursive: true, force: true });
      renameSync(partial, root);
    }
  } finally {
    rmSync(partial, { recursive: true, force: true });
  }
  return program;
}
