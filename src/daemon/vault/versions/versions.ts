/** A file's earlier versions, from git and from the change log. */
import { HiveError } from "../../../common/errors.ts";
import type { Settings } from "../../../common/settings/load.ts";
import type { Access } from "../access.ts";
import type { CommitScheduler } from "../git/commit-scheduler.ts";
import type { GitLog, LogEntry } from "../git/log.ts";
import { clientsOf, movesOf } from "../git/message.ts";
import { requireNoteSize, type VaultFile } from "../note.ts";
import type { Writer } from "../write/writer.ts";
import type { ChangeLog } from "./change-log.ts";
import { changeId, type LoggedFile } from "./change-reader.ts";
import { DIGEST_LENGTH, digestOf } from "./stored-texts.ts";

export interface Revision {
  commit: LogEntry;
  /** The file's name in that commit. */
  path: string;
  author: string;
  /** The commit removed the file, so the text is its parent's. */
  removed: boolean;
  /** What happened, in words that name no hidden path. */
  event: string;
  blob: string | undefined;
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
export async function lineage(log: GitLog, start: string, access: Access, tip = "HEAD"): Promise<Revision[]> {
  const found = new Map<string, Revision>();

  async function follow(path: string, from: string): Promise<void> {
    for (const commit of await log.touching(path, { from })) {
      const { status, blob } = commit.touches.find((touch) => touch.path === path) ?? {};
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
      found.set(commit.hash, { commit, path, author, removed: status === "D", event, blob });
      if (earlier) await follow(earlier, `${commit.hash}^`);
    }
  }

  await follow(start, tip);
  return [...found.values()];
}

/** The change log's rows for a file under all its names, newest first. Like `lineage`, it ends at a hidden name. */
export function loggedLineage(changeLog: ChangeLog, start: string, access: Access): LoggedFile[] {
  const rows: LoggedFile[] = [];
  /** For each name, the change before which its rows have been taken. */
  const taken = new Map<string, number>();
  const names: [string, number][] = [[start, Number.MAX_SAFE_INTEGER]];
  for (const [path, until] of names) {
    const known = taken.get(path) ?? 0;
    taken.set(path, Math.max(known, until));
    for (const row of changeLog.read((reader) => reader.ofPath(path, until))) {
      if (row.id < known) break;
      const moves = row.movedTo ? changeLog.read((reader) => reader.laterMoves(path, row.id - 1)) : [];
      if (path === start && moves.some(({ to }) => !access.canSee(to))) break;
      const movedFrom = row.movedFrom !== null && access.canSee(row.movedFrom) ? row.movedFrom : null;
      rows.push({ ...row, movedFrom });
      if (movedFrom !== null) names.push([movedFrom, row.id + 1]);
    }
  }
  return rows.sort((a, b) => b.id - a.id || Number(a.after === null) - Number(b.after === null));
}

export interface Version {
  /** A commit's hash, or `change-` and a number. What an earlier release put in its trash keeps its `trash-` id. */
  id: string;
  /** Another id that names it. */
  alias?: string;
  source: "git" | "log";
  /** False for a change whose text a listed commit holds. Its id still names it. */
  listed: boolean;
  /** Milliseconds since the epoch. */
  at: number;
  author: string;
  event: string;
  /** This is the file's removal, and its bytes are what was removed. */
  removed: boolean;
  /** Equal for texts that differ in line endings at most. */
  digest: string | undefined;
  owner?: VaultFile["owner"] | undefined;
  bytes(): Promise<Buffer>;
  /** The text that a logged change started from. */
  previous?(): Buffer;
}

interface Sources {
  settings: Settings;
  commits: CommitScheduler;
  writer: Pick<Writer, "changeLog" | "logged">;
}

function gone(id: string): never {
  throw new HiveError(
    "NOT_FOUND",
    `Version ${id} holds no text that can be read. Pick another from vault_history's list.`,
  );
}

function eventOf({ via, subject, before, after, movedFrom, movedTo, undoes }: LoggedFile): string {
  if (via === "found") return subject || "the text before Hive changed it";
  let event = before === null ? "created" : "changed";
  if (movedFrom !== null) event = `moved from ${movedFrom}`;
  if (after === null) event = movedTo === null ? "deleted" : `moved to ${movedTo}`;
  const notes = [...(via === "tool" ? [] : [via]), ...(undoes === null ? [] : [`undoes ${changeId(undoes)}`])];
  return notes.length > 0 ? `${event} (${notes.join(", ")})` : event;
}

function loggedVersion(changeLog: ChangeLog, row: LoggedFile): Version {
  const id = row.trash === null ? changeId(row.id) : `trash-${row.trash}`;
  const read = (text: number | null) =>
    (text === null ? undefined : changeLog.read((reader) => reader.text(text))) ?? gone(id);
  return {
    id,
    alias: changeId(row.id),
    source: "log",
    listed: true,
    at: row.at,
    author: row.author || "outside Hive",
    event: eventOf(row),
    removed: row.after === null,
    digest: row.digest ?? undefined,
    owner: row.owner,
    bytes: async () => read(row.after ?? row.before),
    ...(row.before !== null && { previous: () => read(row.before) }),
  };
}

function committedVersion(log: GitLog, revision: Revision, maxBytes: number): Version {
  const { commit, path, author, event, removed, blob } = revision;
  const holder = removed ? `${commit.hash}^` : commit.hash;
  async function bytes(): Promise<Buffer> {
    requireNoteSize(`That version of ${path}`, (await log.size(holder, path)) ?? gone(commit.hash), maxBytes);
    return log.bytes(holder, path);
  }
  const digest = blob?.slice(0, DIGEST_LENGTH);
  const at = Date.parse(commit.time);
  return { id: commit.hash, source: "git", listed: true, at, author, event, removed, digest, bytes };
}

/** Newest first. */
export async function versionsOf(
  { settings, commits, writer }: Sources,
  path: string,
  access: Access,
  signal: AbortSignal,
): Promise<Version[]> {
  await writer.logged(path, signal);
  const { changeLog } = writer;
  const log = commits.queries.log(signal);
  const revisions = log ? await lineage(log, path, access) : [];
  const committed = log ? revisions.map((revision) => committedVersion(log, revision, settings.maxNoteBytes)) : [];
  const inGit = new Set(committed.map(({ digest, removed }) => `${digest} ${removed}`));

  // Git also knows the names that a file had before somebody renamed it outside Hive.
  const rows = new Map<number, LoggedFile>();
  for (const name of new Set([path, ...revisions.map((revision) => revision.path)])) {
    for (const row of loggedLineage(changeLog, name, access)) if (!rows.has(row.id)) rows.set(row.id, row);
  }
  const versions: Version[] = [];
  let next = 0;
  for (const row of [...rows.values()].sort((a, b) => b.id - a.id)) {
    // Git's times are whole seconds, and its order stands even where its clock went backwards.
    const isLater = (commit: Version | undefined): commit is Version => commit !== undefined && commit.at > row.at;
    for (let commit = committed[next]; isLater(commit); commit = committed[++next]) versions.push(commit);
    const version = loggedVersion(changeLog, row);
    const listed = row.trash !== null || !inGit.has(`${version.digest} ${version.removed}`);
    const twin = listed ? -1 : committed.findIndex(({ digest }, index) => index >= next && digest === version.digest);
    // Within one second, the commit that took a change's text shows where the change belongs.
    if (twin >= 0 && (committed[twin]?.at ?? 0) > row.at - 1000) {
      versions.push(...committed.slice(next, twin + 1));
      next = twin + 1;
    }
    versions.push({ ...version, listed });
  }
  return versions.concat(committed.slice(next));
}

/** Whether git's last commit holds this text. Whatever keeps git from answering counts as no. */
export async function isCommitted({ commits }: Pick<Sources, "commits">, file: VaultFile): Promise<boolean> {
  const committed = await commits.queries
    .log()
    ?.bytes("HEAD", file.path)
    .catch(() => undefined);
  return committed !== undefined && digestOf(committed) === digestOf(file.bytes);
}
