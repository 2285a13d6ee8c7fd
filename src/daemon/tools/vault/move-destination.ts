/** Where vault_move puts a file, from `to` as the caller typed it. */
import { join, posix } from "node:path";
import { HiveError } from "../../../common/errors.ts";
import { foldName, namesOtherFile, parentOf } from "../../vault/paths.ts";
import type { Location } from "../../vault/vault.ts";
import { childPath, isNote } from "../../vault/walk.ts";
import type { Call } from "../tool.ts";
import { requireChangeable } from "./edit-note.ts";
import type { VaultParts } from "./parts.ts";

export function taken(path: string): HiveError {
  return new HiveError(
    "ALREADY_EXISTS",
    `Nothing was moved: ${path} already exists. Choose another name, or delete it first.`,
  );
}

export function destination(
  { vault }: VaultParts,
  call: Call,
  source: Location,
  args: { project: string; to: string },
): string {
  const locate = (path: string) => vault.locate({ project: args.project, path }, call.access);
  const name = posix.basename(source.path);
  let typed = args.to.replaceAll("\\", "/");
  const first = locate(typed);
  if (first.kind === "folder") typed = join(vault.root, first.spelt, name);
  else if (typed.endsWith("/")) typed += name;
  else if (!isNote(name) && !namesOtherFile(typed) && !foldName(typed).endsWith(foldName(posix.extname(name)))) {
    typed += posix.extname(name);
  }
  const target = locate(typed);
  requireChangeable(target, call);
  const typedName = posix.basename(typed.replaceAll("\\", "/")).normalize("NFC");
  let { path } = target;
  if (target.kind === "file") {
    const respelt = [typedName, typedName + posix.extname(name)].find((other) => foldName(other) === foldName(name));
    if (path !== source.path) throw taken(target.label);
    if (!respelt || respelt === name) throw new HiveError("INVALID_REQUEST", `${source.label} is already there.`);
    path = childPath(parentOf(path), respelt);
    // A name that finds nothing on disk gains `.md`, which an attachment must not.
  } else if (!isNote(name) && !isNote(typedName)) path = path.replace(/\.md$/, "");
  call.access.requireWritable(path);
  return path;
}
