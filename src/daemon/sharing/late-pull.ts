/** Git may bring a note after sharing has deleted or renamed it. That is old news, and must not bring the note back. */
import { errorMessage } from "../../common/errors.ts";
import type { Tree } from "../notebook/git/tree.ts";
import { GitLog } from "../vault/git/log.ts";
import { findRepository } from "../vault/git/repository.ts";
import { runGit } from "../vault/git/run.ts";
import type { Change } from "./database.ts";
import type { Move } from "./guards/git.ts";
import type { Scan } from "./local-folder.ts";
import type { FolderParts } from "./parts.ts";
import { idOf } from "./plain-text.ts";
import { Recent } from "./remote-history.ts";

/** The changes that these pulls made, and that hold only a text which the notebook had before it dropped the note. */
export async function outdatedByPull(
  parts: FolderParts,
  { pulls, scan, tree }: { pulls: Move[]; scan: Scan; tree: Tree },
  signal: AbortSignal,
): Promise<Change[]> {
  const { records, notebook, settings, log, folder } = parts;
  const unknown = scan.changes.filter(({ path }) => tree.get(path) === undefined && scan.files.has(path));
  const repository = pulls.length > 0 && unknown.length > 0 && findRepository(settings.vaultPath);
  if (!repository) return [];
  const recent = await Recent.read(notebook.remote, Infinity, signal);
  // A rename is news even where the name is an old one: dropping it would delete the note under both names.
  const leaving = scan.changes.filter(({ path, text }) => text === null && tree.get(path) !== undefined);
  const moved = new Set(leaving.map(({ path }) => records.bases.get(path)?.local));
  const old = unknown.filter(({ path, text }) => {
    const id = idOf(text ?? "");
    return !moved.has(id) && (records.hadBase(path, id) || recent.everHad(path, id));
  });
  if (old.length === 0) return [];

  try {
    const pulled = new Set<string>();
    for (const { from, to } of pulls) {
      const options = ["--name-only", "--no-renames", "--diff-filter=AM", "--relative", "-z"];
      const listing = await runGit(["diff", ...options, from, to, "--"], { cwd: repository.root, signal });
      for (const path of listing.split("\0")) pulled.add(path.normalize("NFC"));
    }
    const outdated: Change[] = [];
    for (const change of old.filter(({ path }) => pulled.has(path))) {
      const onDisk = scan.found.get(change.path)?.path ?? change.path;
      const commits = await new GitLog(repository, signal).touching(onDisk, { count: 2 });
      // Whoever adds a note on top of its deletion wants it back.
      if (!commits.some(({ touches }) => touches.some(({ status }) => status === "D"))) outdated.push(change);
    }
    return outdated;
  } catch (error) {
    signal.throwIfAborted();
    log.warn({ folder, error: errorMessage(error) }, "cannot tell what git pulled, so its notes count as new");
    return [];
  }
}
