/** A file's earlier versions, from git and from the trash. */
import { HiveError } from "../../../common/errors.ts";
import type { Settings } from "../../../common/settings/load.ts";
import type { Access } from "../access.ts";
import type { CommitScheduler } from "../git/commit-scheduler.ts";
import type { GitLog, LogEntry } from "../git/log.ts";
import { clientsOf, movesOf } from "../git/message.ts";
import { requireNoteSize, type VaultFile } from "../note.ts";
import { TRASH_DAYS, type Trash, type TrashCause } from "./trash.ts";

export interface Revision {
  commit: LogEntry;
  /** The file's name in that commit. */
  path: string;
  author: string;
  /** The commit removed the file, so the text is its parent's. */
  removed: boolean;
  /** What happened, in words that name no hidden path. */
  event: string;
}

/** Hive's own record comes first: git cannot tell that a short note whose links were rewritten is the same note. */
async function movesIn(log: GitLog, commit: LogEntry): Promise<[string, string][]> {
  const touches = await log.withRenames(commit.hash);
  const seen = touches.flatMap(({ renamedFrom, path }): [string, string][] =>
    renamedFrom ? [[renamedFrom, path]] : [],
  );
  return [...movesOf(commit.message), ...seen];
}

/** Newest first. It ends where the file came from a hidden name or went to one. */
async function lineage(log: GitLog, start: string, access: Access): Promise<Revision[]> {
  const found = new Map<string, Revision>();

  async function follow(path: string, from: string): Promise<void> {
    for (const commit of await log.touching(path, { from })) {
      const status = commit.touches.find((touch) => touch.path === path)?.status;
      // Without a status it is a merge, or else a commit to a folder of this name.
      if (found.has(commit.hash) || (!status && commit.touches.length > 0)) continue;
      const moves = status === "A" || status === "D" ? await movesIn(log, commit) : [];
      const source = status === "A" ? moves.find(([, to]) => to === path)?.[0] : undefined;
      const target = status === "D" ? moves.find(([old]) => old === path)?.[1] : undefined;
      if (target && !access.canSee(target)) return;
      const earlier = source && access.canSee(source) ? source : undefined;
      let event = status === "A" ? "created" : "changed";
      if (earlier) event = `moved from ${earlier}`;
      if (status === "D") event = target ? `moved to ${target}` : "deleted";
      const author = clientsOf(commit.message, path).join(", ") || commit.author;
      found.set(commit.hash, { commit, path, author, removed: status === "D", event });
      if (earlier) await follow(earlier, `${commit.hash}^`);
    }
  }

  await follow(start, "HEAD");
  return [...found.values()];
}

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
  commits: CommitScheduler;
  trash: Trash;
}

const trashId = (id: number) => `trash-${id}`;

function gone(id: string): never {
  throw new HiveError("NOT_FOUND", `Version ${id} holds no regular file. Pick another from vault_history's list.`);
}

/** Newest first. */
export async function versionsOf(
  { settings, commits, trash }: Sources,
  path: string,
  access: Access,
  signal: AbortSignal,
): Promise<Version[]> {
  const log = commits.queries.log(signal);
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
  { commits, trash }: Sources,
  file: VaultFile,
  author: string,
  cause: TrashCause,
): Promise<string | undefined> {
  // Whatever keeps git from answering, the text goes to the trash.
  const committed = await commits.queries
    .log()
    ?.bytes("HEAD", file.path)
    .catch(() => undefined);
  return committed?.equals(file.bytes) ? undefined : trashId(trash.keep(file, author, cause));
}
