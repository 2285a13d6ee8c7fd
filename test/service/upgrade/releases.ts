/** This build under other version numbers. Its native modules are found in a node_modules further up. */
import { execFile, execFileSync } from "node:child_process";
import { cpSync, readdirSync, readFileSync, realpathSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { PACKAGE_ROOT, VERSION } from "../../../src/common/system/installation.ts";
import { tempFolder, writeFiles } from "../../support/files.ts";
import { sandbox } from "../../support/sandbox.ts";

export function release(folder, version, { manifest = {}, files = {} } = {}) {
  const dist = join(folder, "dist");
  cpSync(join(PACKAGE_ROOT, "dist"), dist, { recursive: true });
  for (const name of readdirSync(dist).filter((file) => /\.c?js$/.test(file))) {
    const code = readFileSync(join(dist, name), "utf8");
    const stamp = new RegExp(`(name:\\s*"hive-vault",\\s*version:\\s*)"${VERSION}"`);
    writeFileSync(join(dist, name), code.replace(stamp, `$1"${version}"`));
  }
  const all = { name: "hive-vault", version, type: "module", ...manifest };
  writeFiles(folder, { "package.json": JSON.stringify(all), ...files });
  return folder;
}

export function tarball(version, options = {}) {
  const folder = tempFolder();
  release(join(folder, "package"), version, options);
  const file = join(folder, `hive #%20 $(é) ${version}.tar`);
  execFileSync("tar", ["-cf", file, "-C", folder, "package"]);
  return file;
}

/** Version 1.0.0, installed in a sandbox. */
export async function installed(env = {}) {
  const box = await sandbox({
    files: { "bees.md": "# Bees\n\nThey swarm in May.\n" },
    env: { HIVE_UPGRADE_POLL_S: "0.05", npm_config_offline: "true", ...env },
  });
  symlinkSync(realpathSync(join(PACKAGE_ROOT, "node_modules")), join(box.home, "node_modules"));
  const root = release(join(box.home, "installed"), "1.0.0");
  const launcher = join(root, "dist/hive.cjs");
  const runtime = join(box.home, ".local/share/hive/runtime");
  const hive = (...args) =>
    new Promise((resolve) => {
      const child = execFile(process.execPath, [launcher, ...args], { env: box.env }, (_error, stdout, stderr) =>
        resolve({ code: child.exitCode, stdout, stderr }),
      );
    });
  const version = async () => (await hive("--version")).stdout.trim().split(" ")[1];
  return { box, root, launcher, runtime, hive, version, versions: () => readdirSync(join(runtime, "versions")) };
}
