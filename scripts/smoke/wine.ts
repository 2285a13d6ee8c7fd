/** `npm run test:windows`: the smoke test with Node for Windows, under Wine. It needs Linux, Wine and micromamba. */
import { execFileSync, spawnSync } from "node:child_process";
import { cpSync, existsSync, mkdtempSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { join } from "node:path";
import { build } from "esbuild";
import { modelSettings } from "../../bench/harness/model.ts";
import manifest from "../../package.json" with { type: "json" };

const TOOLS = join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "hive-ci");
const NODE = join(TOOLS, "node-windows");
/** Version 12 downloads its Windows binary in an install script, and 13 has it in the package. */
const MODULES = { ...manifest.dependencies, "better-sqlite3": "13" };

/** Node cannot write to a Unix pipe under Wine, so its output goes through a file. */
const IN_NAMESPACE = `
  ip link set lo up && wineboot -i >/dev/null 2>&1 && wine winecfg -v win10 >/dev/null 2>&1 || exit
  timeout 900 wine "$@" </dev/null >output 2>&1
  code=$?
  wineserver -k
  cat output
  exit $code`;

const run = (program: string, ...args: string[]) => execFileSync(program, args, { stdio: "inherit" });
const onDriveZ = (path: string) => `Z:${path.replaceAll("/", "\\")}`;

function fail(message: string): never {
  console.error(message);
  process.exit(2);
}

async function install(root: string): Promise<void> {
  const { name, version, type } = manifest;
  writeFileSync(join(root, "package.json"), JSON.stringify({ name, version, type, dependencies: MODULES }));
  run("npm", "install", `--prefix=${root}`, "--os=win32", "--cpu=x64", "--ignore-scripts", "--loglevel=error");
  const dist = join(root, "dist");
  cpSync("dist", dist, { recursive: true });
  const bundle = { bundle: true, platform: "node", logLevel: "warning" } as const;
  await build({ ...bundle, entryPoints: ["scripts/smoke/stand-ins.ts"], outfile: join(dist, "stand-ins.cjs") });
  await build({ ...bundle, entryPoints: ["scripts/smoke/steps.ts"], outfile: join(root, "steps.cjs") });
  // A daemon that starts on demand inherits no NODE_OPTIONS, so this copy of the program loads the stand-ins itself.
  renameSync(join(dist, "hive.cjs"), join(dist, "real.cjs"));
  writeFileSync(join(dist, "hive.cjs"), 'require("./stand-ins.cjs"); require("./real.cjs");');
  for (const file of readdirSync(dist).filter((file) => file.endsWith(".thread.js")))
    writeFileSync(join(dist, file), `import "./stand-ins.cjs";\n${readFileSync(join(dist, file), "utf8")}`);
}

if (!existsSync("dist/hive.cjs")) fail("The program is not built. Run `npm run build` first.");
if (spawnSync("wine", ["--version"]).error)
  fail("Wine is missing. On Debian, install wine and wine64. On Windows itself, run `npm run test:smoke`.");
if (!existsSync(join(NODE, "node.exe")))
  run("micromamba", "create", "-y", "-q", "-p", NODE, "-c", "conda-forge", "--platform", "win-64", "nodejs=22");
const { HIVE_MODEL_DIR: modelDir = "" } = await modelSettings();

const root = mkdtempSync(join(tmpdir(), "hive-wine-"));
try {
  await install(root);
  writeFileSync(join(root, "smoke.cjs"), 'require("./steps.cjs").smokeTest(...process.argv.slice(2));');
  const command = [join(NODE, "node.exe"), join(root, "smoke.cjs"), join(root, "dist", "hive.cjs"), modelDir];
  const env = {
    ...{ PATH: process.env.PATH, HOME: root, LANG: "C.UTF-8" },
    ...{ WINEPREFIX: join(root, "prefix"), WINEDLLOVERRIDES: "mscoree,mshtml=", WINEDEBUG: "-all" },
  };
  // The namespace has only loopback, so Wine reaches no other machine.
  const namespace = ["--net", ...(process.getuid?.() === 0 ? [] : ["--map-root-user"])];
  const words = [...namespace, "sh", "-c", IN_NAMESPACE, "sh", ...command.map(onDriveZ)];
  process.exitCode = spawnSync("unshare", words, { cwd: root, env, stdio: "inherit" }).status ?? 1;
} finally {
  rmSync(root, { recursive: true, force: true, maxRetries: 10 });
}
