/** Turns what the user asked for into a tarball or a git repository. A registry is never a source. */
import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { HiveError } from "../../common/errors.ts";
import { path } from "../../common/settings/kinds.ts";
import type { Settings } from "../../common/settings/load.ts";

/** Also safe as a folder's name. */
export const SEMVER = /^\d+\.\d+\.\d+(-[\w.-]+)?(\+[\w.-]+)?$/;
const TARBALL = /\.(tgz|tar\.gz|tar)$/i;

export type UpgradeSource =
  { kind: "file"; path: string } | { kind: "url"; url: string } | { kind: "git"; url: string; ref?: string };

/** `version` is what the source must turn out to hold. */
export type UpgradeRequest = { source: UpgradeSource; version?: string } | { tagsOf: string; version?: string };

export function upgradeFailed(message: string): HiveError {
  // A URL can carry a password or a signature.
  const shown = message.replace(/(:\/\/)[^\s/]*@/g, "$1").replace(/(:\/\/[^\s?]*)\?\S*/g, "$1");
  return new HiveError("UPGRADE_FAILED", shown);
}

function parseSource(text: string, home: string): UpgradeSource {
  const address = text.replace(/^git\+/i, "");
  if (/^(http|git):\/\//i.test(address) && !/^\w+:\/\/(127\.0\.0\.1|localhost)(:\d+)?\//i.test(address)) {
    throw upgradeFailed(`${text} is not encrypted, so anybody on the way could change the code. Use https or ssh.`);
  }
  const isUrl = /^(https?|ssh|git|file):\/\//i.test(address) && URL.canParse(address);
  if (isUrl && TARBALL.test(new URL(address).pathname)) {
    if (/^http/i.test(address)) return { kind: "url", url: address };
    if (/^file/i.test(address)) return { kind: "file", path: fileURLToPath(address) };
  }
  if (isUrl || /^\w[\w.-]*@[\w.-]+:/.test(address)) {
    const [url = address, ref] = address.split(/#(.*)/s);
    if (ref?.startsWith("-")) throw upgradeFailed(`"${ref}" is not a branch, tag or commit.`);
    return ref ? { kind: "git", url, ref } : { kind: "git", url };
  }
  if (TARBALL.test(text)) return { kind: "file", path: resolve(path.parse(text, home)) };
  throw upgradeFailed(`"${text}" is not a version such as 1.2.3, a .tgz file's path or URL, or a git URL.`);
}

export function parseRequest(
  target: string | undefined,
  { upgradeSource, home, envFile }: Pick<Settings, "upgradeSource" | "home" | "envFile">,
): UpgradeRequest {
  const asked = target?.trim() ?? "latest";
  const version = [asked.replace(/^v/i, "")].find((text) => SEMVER.test(text));
  if (!version && asked.toLowerCase() !== "latest") return { source: parseSource(asked, home) };
  if (!upgradeSource) {
    throw upgradeFailed(
      `Hive is not published to a registry. Give a tarball or a git URL, or set HIVE_UPGRADE_SOURCE in ${envFile}.`,
    );
  }
  if (!version && upgradeSource.includes("{version}")) {
    throw upgradeFailed("HIVE_UPGRADE_SOURCE cannot list its versions. Name one: `hive self-upgrade 1.2.3`.");
  }
  const source = parseSource(upgradeSource.replaceAll("{version}", version ?? ""), home);
  const wanted = version ? { version } : {};
  return source.kind === "git" && !source.ref ? { tagsOf: source.url, ...wanted } : { source, ...wanted };
}

/** Goes by the three numbers, and puts a pre-release before its release. */
export function compareVersions(a: string, b: string): number {
  const numbers = (version: string) => version.replace(/[-+].*/, "");
  const isRelease = (version: string) => Number(!/^[\d.]+-/.test(version));
  return numbers(a).localeCompare(numbers(b), "en", { numeric: true }) || isRelease(a) - isRelease(b);
}

/** From the output of `git ls-remote`: the tag of this version, or else of the latest release. */
export function pickTag(listing: string, wanted?: string): { ref: string; version: string } | undefined {
  return [...listing.matchAll(/\trefs\/tags\/(v?(\S+))/gi)]
    .map(([, ref = "", version = ""]) => ({ ref, version }))
    .filter(({ version }) => (wanted ? version === wanted : /^\d+\.\d+\.\d+$/.test(version)))
    .sort((a, b) => compareVersions(a.version, b.version))
    .at(-1);
}
