/** Where a workspace may be. */
import { lstatSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, isAbsolute, join, resolve } from "node:path";
import { errorCode, isAbsent } from "../../../common/errors.ts";
import type { Settings } from "../../../common/settings/load.ts";
import { pathWithin } from "../../vault/paths.ts";
import { NotebookError } from "../failure.ts";
import { MAX_PATH_BYTES, pathProblem } from "../names.ts";

export interface Asker {
  cwd: string | undefined;
  /** A person may name any folder that is not the vault's or Hive's own; a tool stays under the workspace root. */
  anywhere: boolean;
}

const refusal = (message: string) => new NotebookError("INVALID_REQUEST", message);

/** Follows the links in as much of the path as can be read. */
function followed(path: string): string {
  try {
    return realpathSync.native(path);
  } catch {
    return dirname(path) === path ? path : join(followed(dirname(path)), basename(path));
  }
}

export function overlap(a: string, b: string): boolean {
  return pathWithin(a, b) !== undefined || pathWithin(b, a) !== undefined;
}

export function checkPrivateRoot({ workspaceRoot, privateRoot }: Settings): void {
  if (pathWithin(followed(workspaceRoot), followed(privateRoot)) === undefined) return;
  throw refusal("HIVE_NOTEBOOK_PRIVATE_ROOT lies in the workspace root. Move one of them, then restart Hive.");
}

function defaultFolder({ workspaceRoot, given }: Settings, cwd: string | undefined): string {
  if (given.has("workspaceRoot")) return workspaceRoot;
  const inside = cwd && pathWithin(followed(workspaceRoot), followed(cwd));
  const name = (inside ? inside.split("/")[0] : basename(cwd ?? ""))?.normalize("NFC");
  return join(workspaceRoot, name && pathProblem(name) === undefined ? name : "default");
}

function underRoot({ workspaceRoot }: Settings, folder: string): string {
  const root = followed(workspaceRoot);
  const below = pathWithin(workspaceRoot, folder) ?? pathWithin(root, folder);
  if (below === undefined) {
    throw refusal(
      `${folder} is outside the workspace root. Leave path out, or name a folder in ${workspaceRoot} (HIVE_NOTEBOOK_WORKSPACE_ROOT).`,
    );
  }
  let reached = root;
  for (const segment of below ? below.split("/") : []) {
    reached = join(reached, segment);
    if (isLink(reached)) throw refusal(`${reached} is a symbolic link. Name a real folder.`);
  }
  return followed(reached);
}

function isLink(path: string): boolean {
  try {
    return lstatSync(path).isSymbolicLink();
  } catch {
    return false;
  }
}

export function locate(settings: Settings, path: string, { cwd, anywhere }: Asker): string {
  checkPrivateRoot(settings);
  if (path.includes("\0") || Buffer.byteLength(path) > MAX_PATH_BYTES) {
    throw refusal(`path must have at most ${MAX_PATH_BYTES} bytes and no NUL.`);
  }
  if (path && !isAbsolute(path) && !(anywhere && cwd)) {
    throw refusal(`path must be absolute. Leave it out, or name a folder in ${settings.workspaceRoot}.`);
  }
  const named = path ? resolve(cwd ?? "", path) : defaultFolder(settings, cwd);
  const folder = anywhere ? followed(named) : underRoot(settings, named);
  if (overlap(followed(settings.vaultPath), folder)) {
    throw refusal(`${folder} overlaps the vault. Name a folder outside it.`);
  }
  const { stateDir, configDir, privateRoot, notebookStore, runtimeRoot } = settings;
  if ([stateDir, configDir, privateRoot, notebookStore, runtimeRoot].some((own) => overlap(followed(own), folder))) {
    throw refusal(`${folder} overlaps Hive's own files. Name another folder.`);
  }
  return folder;
}

/** Tells a folder from a later one of the same name. Undefined when it is confirmed gone. */
export function identityOf(folder: string): string | undefined {
  try {
    const stats = statSync(folder);
    if (stats.isDirectory()) return `${stats.ino}-${stats.birthtimeMs}`;
  } catch (error) {
    if (errorCode(error) === "ENOENT") return undefined;
    if (!isAbsent(error) && errorCode(error) !== "ENAMETOOLONG") throw error;
  }
  throw refusal(`${folder} cannot be a folder, as a file is in the way or its name is too long. Name another.`);
}
