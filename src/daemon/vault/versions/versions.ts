/** A file's earlier versions, from git and from the trash. */
import { HiveError } from "../../../common/errors.ts";
import type { Settings } from "../../../common/settings/load.ts";
import type { Access } from "../access.ts";
import type { History } from "../git/commit-scheduler.ts";
import { lineage } from "../git/lineage.ts";
import { requireNoteSize, type VaultFile } from "../note.ts";
import { TRASH_DAYS, type Trash, type TrashCause } from "./trash.ts";

export interface Version {
  /** A commit's hash, or `trash-` and a number. */
  id: string;
  /** Milliseconds since the epoch. */
  at: number;
  author: string;
  event: string;
  /** This is the file's removal, and its bytes are what was removed. */
  removed: boolean;
  /** Text that git never saw, and that a restore replaced. */
  replaced?: boolean;
  owner?: VaultFile["owner"];
  bytes(): Promise<Buffer>;
}

interface Sources {
  settings: Settings;
  history: History;
  trash: Trash;
}

const trashId = (id: number) => `trash-${id}`;

function gone(id: string): never {
  throw new HiveError("NOT_FOUND", `Version ${id} holds no regular file. Pick another from vault_history's list.`);
}

/** Newest first. */
export async function versionsOf(
  { settings, history, trash }: Sources,
  path: string,
  access: Access,
  signal: AbortSignal,
): Promise<Version[]> {
  const log = history.past.log(signal);
  const revisions = log ? await lineage(log, path, access) : [];
  const versions = revisions.map(({ commit, path: name, author, event, removed }): Version => {
    const holder = removed ? `${commit.hash}^` : commit.hash;
    async function bytes(): Promise<Buffer> {
      const size = (await log?.size(holder, name)) ?? gone(commit.hash);
      requireNoteSize(`That version of ${name}`, size, settings.maxNoteBytes);
      return log?.bytes(holder, name) ?? gone(commit.hash);
    }
    return { id: commit.hash, at: Date.parse(commit.time), author, event, removed, bytes };
  });

  const names = new Set([path, ...revisions.map((revision) => revision.path)]);
  const trashed = [...names].flatMap((name) => trash.list(name)).sort((a, b) => a.id - b.id);
  for (const { id, at, author, cause, ...owner } of trashed) {
    // Git's times are whole seconds, and its order stands even where its clock went backwards.
    const place = versions.findIndex((version) => version.at <= at);
    versions.splice(place < 0 ? versions.length : place, 0, {
      id: trashId(id),
      at,
      author,
      event: `uncommitted text, in the trash for ${TRASH_DAYS} days`,
      removed: false,
      replaced: cause === "replaced",
      owner,
      bytes: async () => trash.bytes(id) ?? gone(trashId(id)),
    });
  }
  return versions;
}

/** Call it before the file is deleted or replaced. Resolves to the version's id, or to nothing if git has these bytes. */
export async function keepUnlessCommitted(
  { history, trash }: Sources,
  file: VaultFile,
  author: string,
  cause: TrashCause,
): Promise<string | undefined> {
  // Whatever keeps git from answering, the text goes to the trash.
  const committed = await history.past
    .log()
    ?.bytes("HEAD", file.path)
    .catch(() => undefined);
  return committed?.equals(file.bytes) ? undefined : trashId(trash.keep(file, author, cause));
}
