/** An upgrade from start to end. Nothing that is in use changes before the switch. */
import { join } from "node:path";
import { errorCode, errorMessage } from "../../common/errors.ts";
import type { Settings } from "../../common/settings/load.ts";
import { programIn, VERSION } from "../../common/system/installation.ts";
import { versionFiles } from "../../common/system/launcher.ts";
import { fetchPackage } from "./package.ts";
import { git, type ProgramContext } from "./programs.ts";
import { alone, prune, switchTo } from "./runtime.ts";
import { tryOut } from "./smoke-test.ts";
import {
  compareVersions,
  parseRequest,
  pickTag,
  type UpgradeRequest,
  type UpgradeSource,
  upgradeFailed,
} from "./source.ts";
import { installWindowsCommand } from "./windows-command.ts";

export interface Switched {
  version: string;
  /** What went wrong after the switch, which stands all the same. */
  warnings: string[];
}

/** Resolves to nothing when the latest release is no newer than this version. */
async function locate(
  request: UpgradeRequest,
  place: ProgramContext,
): Promise<{ source: UpgradeSource; version?: string } | undefined> {
  if ("source" in request) return request;
  const { tagsOf: url, version } = request;
  const tag = pickTag(await git(["ls-remote", "--tags", "--refs", "--", url], place), version);
  if (!tag) {
    const missing = version ? `no tag v${version}` : "no tag like v1.2.3";
    throw upgradeFailed(`${url} has ${missing}. To take a branch or a commit, give the URL with #name after it.`);
  }
  if (!version && compareVersions(tag.version, VERSION) <= 0) return undefined;
  return { source: { kind: "git", url, ref: tag.ref }, version: tag.version };
}

async function tidyUp(settings: Settings, scratch: string): Promise<string[]> {
  const warnings: string[] = [];
  try {
    prune(settings.runtimeRoot, scratch);
  } catch (error) {
    warnings.push(`An old version stays until the next upgrade: ${errorMessage(error)}`);
  }
  if (process.platform === "win32") {
    await installWindowsCommand(settings).catch((error) => warnings.push(errorMessage(error)));
  }
  return warnings;
}

/** Resolves to nothing when the version asked for is in use already. */
export async function upgrade(
  target: string | undefined,
  settings: Settings,
  say: (step: string) => void,
): Promise<Switched | undefined> {
  const { runtimeRoot, environment: env } = settings;
  const request = parseRequest(target, settings);
  if (request.version === VERSION) return undefined;

  async function work(scratch: string): Promise<Switched | undefined> {
    const located = await locate(request, { cwd: scratch, env });
    if (!located) return undefined;
    const { version, installInto } = await fetchPackage(located.source, { cwd: scratch, env });
    if (located.version && located.version !== version) {
      throw upgradeFailed(`The source holds version ${version}, not ${located.version}. Check HIVE_UPGRADE_SOURCE.`);
    }
    if (version === VERSION) return undefined;

    say(`Building ${version}, which can take a few minutes`);
    const built = join(scratch, "built");
    await installInto(built);
    say(`Trying out ${version}`);
    await tryOut(programIn(versionFiles(built).packageRoot), version, join(scratch, "home"), env);
    switchTo(runtimeRoot, { built, version, scratch });
    return { version, warnings: await tidyUp(settings, scratch) };
  }

  return alone(runtimeRoot, async (scratch) => {
    try {
      return await work(scratch);
    } catch (error) {
      throw upgradeFailed(`${errorMessage(error)}\nHive ${VERSION} stays in use.`);
    }
  }).catch((error) => {
    if (!errorCode(error)?.startsWith("E")) throw error;
    throw upgradeFailed(`Cannot work in ${runtimeRoot}: ${errorMessage(error)}. Check it, or set HIVE_RUNTIME_ROOT.`);
  });
}
