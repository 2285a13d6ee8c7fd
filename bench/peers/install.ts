import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import * as z from "zod";

export const DEFAULT_CACHE = join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "hive-bench-peers");
const INSTALL_TIMEOUT_MS = 600_000;
const Manifest = z.object({ version: z.string() });

export interface Package {
  name: string;
  range: string;
  /** The Node program that is to run it, and the least major version that it accepts. */
  node: string;
  leastNode: number;
}

export interface PythonPackage {
  name: string;
  range: string;
  extra?: string;
}

/** Installs into a folder of its own under `cache`, once. No install script runs: the peers ship their binaries. */
export function install({ name, range, node, leastNode }: Package, cache: string): { folder: string; version: string } {
  const major = Number.parseInt(execFileSync(node, ["-p", "process.versions.node"], { encoding: "utf8" }), 10);
  if (!(major >= leastNode))
    throw new Error(`it needs Node ${leastNode}, and ${node} is Node ${major}. Give --node22.`);

  const prefix = installOnce(cache, name, range, (prefix) => {
    const npm = process.env.npm_execpath;
    if (!npm) throw new Error("npm was not found. Start this with `npm run`.");
    const flags = ["--prefix", prefix, "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"];
    execFileSync(node, [npm, "install", ...flags, `${name}@${range}`], {
      cwd: prefix,
      env: { ...process.env, PATH: `${dirname(node)}${delimiter}${process.env.PATH}` },
      stdio: "pipe",
      timeout: INSTALL_TIMEOUT_MS,
    });
  });
  const folder = join(prefix, "node_modules", name);
  return { folder, version: Manifest.parse(JSON.parse(readFileSync(join(folder, "package.json"), "utf8"))).version };
}

/** Installs with `uv` into a virtual environment of its own under `cache`, once. `bin` holds its commands. */
export function installPython({ name, range, extra }: PythonPackage, cache: string): { bin: string; version: string } {
  const prefix = installOnce(cache, name, range, (prefix) => {
    const uv = (...args: string[]) => execFileSync("uv", args, { stdio: "pipe", timeout: INSTALL_TIMEOUT_MS });
    uv("venv", "--allow-existing", "--python", ">=3.12", prefix);
    // Otherwise the first start would be timed with the compiling of its modules.
    uv("pip", "install", "--compile-bytecode", "--python", prefix, `${name}${extra ? `[${extra}]` : ""}==${range}.*`);
  });
  const bin = join(prefix, "bin");
  const ask = `from importlib.metadata import version; print(version("${name}"))`;
  return { bin, version: execFileSync(join(bin, "python"), ["-c", ask], { encoding: "utf8" }).trim() };
}

function installOnce(cache: string, name: string, range: string, fill: (prefix: string) => void): string {
  const prefix = join(cache, `${name.replace("@", "").replace("/", "-")}-${range}`);
  // An install that was cut short leaves the package without its dependencies, so its presence proves nothing.
  const finished = join(prefix, "installed");
  if (!existsSync(finished)) {
    console.error(`Installing ${name} ${range} into ${prefix}`);
    mkdirSync(prefix, { recursive: true });
    fill(prefix);
    writeFileSync(finished, "");
  }
  return prefix;
}
