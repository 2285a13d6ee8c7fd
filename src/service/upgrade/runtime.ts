/** Changes the runtime root, whose layout common/system/launcher.ts describes. */
import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  realpathSync,
  renameSync,
  rmSync,
  symlinkSync,
} from "node:fs";
import { join } from "node:path";
import { HiveError } from "../../common/errors.ts";
import { writePrivateFile } from "../../common/security/private-files.ts";
import { LAUNCHER } from "../../common/system/installation.ts";
import { launcherStamp, runtimeFiles, versionFiles } from "../../common/system/launcher.ts";
import { isRunning } from "../../common/system/process.ts";

const WHOLE_TREE = { recursive: true, force: true, maxRetries: 3 };

/** Of the processes that left their id in this folder, those that are alive. */
function living(folder: string): number[] {
  return readdirSync(folder)
    .map(Number)
    .filter((pid) => pid > 0 && isRunning(pid));
}

/**
 * Runs `work` as the only upgrade, with an empty scratch folder. Each upgrade announces itself before it looks
 * for others, so two never both go on. It needs no native module, because an upgrade is a cure for a broken one.
 */
export async function alone<T>(runtimeRoot: string, work: (scratch: string) => Promise<T>): Promise<T> {
  const staging = join(runtimeRoot, "staging");
  const scratch = join(staging, String(process.pid));
  rmSync(scratch, WHOLE_TREE);
  mkdirSync(scratch, { recursive: true, mode: 0o700 });
  try {
    const before = readdirSync(staging).filter((name) => name !== String(process.pid));
    const other = living(staging).find((pid) => pid !== process.pid);
    if (other) {
      const cure = `Wait for it. If that process is something else, delete ${join(staging, String(other))}.`;
      throw new HiveError("BUSY", `Another upgrade is under way (pid ${other}). ${cure}`);
    }
    for (const name of before) rmSync(join(staging, name), WHOLE_TREE);
    return await work(scratch);
  } finally {
    rmSync(scratch, WHOLE_TREE);
  }
}

function repoint(runtimeRoot: string, folder: string, scratch: string, platform: NodeJS.Platform): void {
  const { current, outgoing } = runtimeFiles(runtimeRoot);
  const link = join(scratch, "link");
  // A junction needs no privilege on Windows. Elsewhere the type is ignored.
  symlinkSync(folder, link, "junction");
  if (platform === "win32" && existsSync(current)) {
    rmSync(outgoing, WHOLE_TREE);
    renameSync(current, outgoing);
  }
  renameSync(link, current);
}

/** Makes `built` the version in use. Whichever step fails, the launcher runs what it ran before. */
export function switchTo(
  runtimeRoot: string,
  { built, version, scratch }: { built: string; version: string; scratch: string },
  platform = process.platform,
): void {
  const { versions, launchers } = runtimeFiles(runtimeRoot);
  mkdirSync(versions, { recursive: true });
  let folder = join(versions, version);
  // An earlier build of this version may still be running.
  for (let copy = 2; existsSync(folder); copy++) folder = join(versions, `${version}_${copy}`);
  renameSync(built, folder);
  repoint(runtimeRoot, folder, scratch, platform);

  const stamps = existsSync(launchers) ? readFileSync(launchers, "utf8").split("\n") : [];
  if (stamps.includes(launcherStamp())) return;
  const others = stamps.filter((stamp) => !stamp.includes(JSON.stringify(LAUNCHER)));
  writePrivateFile(launchers, [...others, launcherStamp()].join("\n"));
}

/** Removes each version that is not current and that no process runs. */
export function prune(runtimeRoot: string, scratch: string): void {
  const { versions, current, outgoing } = runtimeFiles(runtimeRoot);
  rmSync(outgoing, WHOLE_TREE);
  for (const name of readdirSync(versions)) {
    const folder = join(versions, name);
    const { running } = versionFiles(folder);
    // A folder without `running` is not ours.
    if (!existsSync(running) || realpathSync(folder) === realpathSync(current) || living(running).length > 0) continue;
    // The version's folder is moved away in one step, and deleted with the scratch folder.
    renameSync(folder, join(scratch, `pruned-${name}`));
  }
}
