/** From a source to a tarball, and from that to a folder with the version installed in it. */
import { copyFileSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { PACKAGE_NAME } from "../../common/system/installation.ts";
import { versionFiles } from "../../common/system/launcher.ts";
import { git, npm, type ProgramContext } from "./programs.ts";
import { SEMVER, type UpgradeSource, upgradeFailed } from "./source.ts";

const TARBALL = "package.tgz";

function checkedVersion({ name, version }: { name?: unknown; version?: unknown }): string {
  if (name !== PACKAGE_NAME) throw upgradeFailed(`The source holds the package ${name}, not ${PACKAGE_NAME}.`);
  if (typeof version === "string" && SEMVER.test(version)) return version;
  throw upgradeFailed(`The source has the version ${version}, which is not like 1.2.3.`);
}

function readManifest(folder: string): Record<string, unknown> {
  try {
    return JSON.parse(readFileSync(join(folder, "package.json"), "utf8").replace(/^\uFEFF/, ""));
  } catch {
    throw upgradeFailed("The source has no readable package.json at its top, so it is not Hive.");
  }
}

/** Packs the folder, or downloads the URL, and returns the tarball's path. */
async function pack(what: string, place: ProgramContext, scratch: string): Promise<string> {
  const folder = join(scratch, "packed");
  mkdirSync(folder);
  await npm(["pack", what, `--pack-destination=${folder}`], place);
  return join(folder, ...readdirSync(folder));
}

export interface Fetched {
  version: string;
  /** Installs it into a new folder. None of the package's code runs before this. */
  installInto(folder: string): Promise<void>;
}

async function install(tarball: string, place: ProgramContext): Promise<void> {
  const { cwd: folder } = place;
  const { packageRoot, running } = versionFiles(folder);
  const describe = (allowScripts: unknown) => {
    const manifest = { private: true, dependencies: { [PACKAGE_NAME]: `file:${TARBALL}` }, allowScripts };
    writeFileSync(join(folder, "package.json"), JSON.stringify(manifest, null, 2));
  };
  mkdirSync(running, { recursive: true });
  copyFileSync(tarball, join(folder, TARBALL));
  describe({});
  await npm(["install", "--ignore-scripts", "--omit=dev"], place);
  // npm heeds only the outermost package's list of allowed install scripts.
  describe(readManifest(packageRoot).allowScripts);
  await npm(["rebuild"], place);
}

/** `place.cwd` is an empty scratch folder. */
export async function fetchPackage(source: UpgradeSource, place: ProgramContext): Promise<Fetched> {
  const { cwd: scratch, env } = place;
  if (source.kind === "git") {
    const clone = { cwd: join(scratch, "clone"), env };
    await git(["clone", "--quiet", "--", source.url, clone.cwd], place);
    if (source.ref) await git(["checkout", "--quiet", source.ref, "--"], clone);
    return {
      version: checkedVersion(readManifest(clone.cwd)),
      async installInto(folder) {
        // Bundling needs no native module, so none is compiled twice.
        await npm(["install", "--ignore-scripts", "--include=dev"], clone);
        await install(await pack(".", clone, scratch), { cwd: folder, env });
      },
    };
  }
  if (source.kind === "file" && !statSync(source.path, { throwIfNoEntry: false })?.isFile()) {
    throw upgradeFailed(`There is no file at ${source.path}. Check the path.`);
  }
  // Under a plain name, since npm reads `#`, `%` and `@` in a path as syntax.
  const tarball = join(scratch, TARBALL);
  copyFileSync(source.kind === "file" ? source.path : await pack(source.url, place, scratch), tarball);
  const listing = await npm(["pack", `./${TARBALL}`, "--dry-run", "--json"], place);
  const [manifest = {}] = Object.values<object>(JSON.parse(listing));
  return { version: checkedVersion(manifest), installInto: (folder) => install(tarball, { cwd: folder, env }) };
}
