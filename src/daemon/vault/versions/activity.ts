/** The change log for people: what changed, taking a change back, and purging a note's old texts. */
import { HiveError } from "../../../common/errors.ts";
import type {
  ActivityDetail,
  ActivityEntry,
  ActivityPage,
  PurgeOutcome,
  UndoOutcome,
} from "../../../common/protocol/activity.ts";
import { counted } from "../../../common/wording.ts";
import { inSlices } from "../../async/slices.ts";
import { describeDifference } from "../../text/diff/describe.ts";
import type { Access } from "../access.ts";
import type { CommitScheduler } from "../git/commit-scheduler.ts";
import type { Origin, Writer } from "../write/writer.ts";
import type { ChangeLog } from "./change-log.ts";
import { type ChangeFilter, changeId, type LoggedFile } from "./change-reader.ts";
import { asText, type FileEvent, fileEvents, planUndo, type UndoTarget, undoTarget } from "./undo.ts";
import { lineage, loggedLineage } from "./versions.ts";

export interface ActivityQuery extends ChangeFilter {
  /** An earlier page's `next`. */
  before?: string | undefined;
  limit?: number | undefined;
}

const PAGE = 50;
const LISTED_FILES = 5;
const MAX_DIFF_LINES = 2000;
/** A filter that matches little reads the log this many ids at a time, so that other calls get their turn. */
const WINDOW = 500;

function numberOf(id: string): number {
  const digits = /^(?:change-)?(\d{1,15})$/i.exec(id.trim())?.[1];
  if (digits) return Number(digits);
  throw new HiveError(
    "INVALID_REQUEST",
    `'${id}' is no id of a change, such as change-12. \`hive activity\` lists them.`,
  );
}

/** The part of a change that a caller may see. */
interface Seen {
  change: LoggedFile;
  events: FileEvent[];
  /** The change also touched files that are hidden from this caller. */
  partly: boolean;
}

export class Activity {
  /** Calls the listener after each new entry and each purge. Returns the way to stop listening. */
  readonly onChange: (listener: () => void) => () => void;
  private readonly changeLog: ChangeLog;

  constructor(private readonly parts: { writer: Writer; commits: CommitScheduler; isShared(path: string): boolean }) {
    this.changeLog = parts.writer.changeLog;
    this.onChange = this.changeLog.listeners.add;
  }

  async list({ before, limit = PAGE, ...filter }: ActivityQuery, access: Access): Promise<ActivityPage> {
    const { changeLog } = this;
    const changes: ActivityEntry[] = [];
    const [first, last] = changeLog.read((log) => log.idRange()) ?? [1, 0];
    const start = Math.min(before ? numberOf(before) : Number.POSITIVE_INFINITY, last + 1);
    // One entry more than the limit shows that there is a next page. The zero after each window is a place to pause.
    function* candidates() {
      for (let until = start; until > first; until -= WINDOW) {
        for (const id of [...changeLog.read((log) => log.idsBetween(until - WINDOW, until, filter)), 0]) {
          if (changes.length > limit) return;
          yield id;
        }
      }
    }
    const { path } = filter;
    const isAsked = (name?: string) => !path || name === path || name?.startsWith(`${path}/`);
    await inSlices(candidates(), (id) => {
      const seen = this.seen(id, access);
      const asked = new Set(seen?.events.filter((event) => isAsked(event.path) || isAsked(event.from)));
      // The filter may have matched a hidden file only. The files that it asked for come first, so that they are named.
      if (seen && asked.size > 0)
        changes.push(this.entry({ ...seen, events: [...new Set([...asked, ...seen.events])] }));
    });
    const next = changes.splice(limit).length > 0 ? (changes.at(-1)?.id ?? null) : null;
    return { changes, next, retention: changeLog.retention() };
  }

  /** One change with all its files and their diffs. */
  async show(id: string, access: Access): Promise<ActivityDetail> {
    const seen = this.require(id, access);
    const diffs: ActivityDetail["diffs"] = [];
    await inSlices(seen.events, (event) => diffs.push({ path: event.path, diff: this.diff(event) }));
    return { ...this.entry(seen, Number.POSITIVE_INFINITY), diffs };
  }

  /** Takes back all of one change and keeps later ones, or else changes nothing and says what stands in the way. */
  async undo(typed: string, origin: Origin): Promise<UndoOutcome> {
    const { writer, commits } = this.parts;
    const { changeLog } = this;
    const { change, events, partly } = this.require(typed, origin.access);
    const id = changeId(change.id);
    if (partly) throw new HiveError("FORBIDDEN", `Cannot undo ${id}: the access policy does not allow all of it.`);
    const targets: UndoTarget[] = [];
    await inSlices(events, (event) => targets.push(undoTarget(changeLog, change.id, event)));
    const paths = [...new Set(targets.flatMap(({ now, from }) => (from === undefined ? [now] : [now, from])))];
    const done = await writer.change(paths, origin, async (current) => {
      const earlier = changeLog.read((log) => log.undoneBy(change.id));
      if (earlier !== undefined) {
        const undo = changeId(earlier);
        throw new HiveError("INVALID_REQUEST", `${id} is already undone. To have it again, undo ${undo}.`);
      }
      const byPath = new Map(paths.map((path, index) => [path, current[index]]));
      const { files, changed, obstacles } = await planUndo(changeLog, targets, byPath);
      const outcome: UndoOutcome =
        obstacles.length > 0 ? { undone: false, id, obstacles } : { undone: true, id, change: null, files: changed };
      const subject = `undo ${id}`;
      return {
        files: outcome.undone ? files : [],
        subject,
        reply: JSON.stringify(outcome),
        undoes: change.id,
        outcome,
      };
    });
    if (!done.outcome.undone || !done.changeId) return done.outcome;
    await commits.commitNow(paths, origin.signal ?? new AbortController().signal, origin.access);
    return { ...done.outcome, change: done.changeId };
  }

  /** Erases every logged text of the note, under all the names that it has had. The note itself stays. */
  async purge(typed: string, origin: Origin): Promise<PurgeOutcome> {
    const { writer, commits, isShared } = this.parts;
    const { changeLog } = this;
    const { access } = origin;
    access.requireWritable(typed);
    const latest = changeLog.read((log) => log.latest(typed));
    const moves = latest?.movedTo ? changeLog.read((log) => log.laterMoves(latest.path, latest.id - 1)) : [];
    const path = moves.at(-1)?.to ?? typed;
    access.requireWritable(path, typed);
    const rows = () => loggedLineage(changeLog, path, access);
    const names = [...new Set([path, ...rows().map((row) => row.path)])];
    // A plan that changes no file still holds back every other change to these names.
    const { purged, exists } = await writer.change(names, origin, ([present]) => ({
      files: [],
      subject: "",
      reply: "",
      purged: changeLog.purge(rows),
      exists: present !== undefined,
    }));
    const log = commits.queries.log(origin.signal);
    const revisions = log ? await lineage(log, path, access, "--all").catch(() => undefined) : [];
    const holding = revisions?.filter(({ removed }) => !removed);
    const held = holding?.map(({ commit, path }) => ({ hash: commit.hash, at: commit.time, path })) ?? null;
    return { path, purged, exists, commits: held, shared: names.some(isShared) };
  }

  /** A file is hidden by its name at the time, and by each name that it was moved to later. */
  private seen(id: number, access: Access): Seen | undefined {
    const all = this.changeLog.read((log) => log.ofChange(id));
    const isVisible = ({ path }: LoggedFile) =>
      access.canSee(path) &&
      this.changeLog.read((log) => log.laterMoves(path, id - 1)).every(({ to }) => access.canSee(to));
    const rows = access.hidesAny ? all.filter(isVisible) : all;
    const [change] = rows;
    return change && { change, events: fileEvents(rows), partly: rows.length < all.length };
  }

  private require(id: string, access: Access): Seen {
    const seen = this.seen(numberOf(id), access);
    if (seen && seen.change.via !== "found") return seen;
    const cause = seen
      ? `${id} is a text of ${seen.change.path} that Hive kept, not a change that it made. vault_history shows and restores it.`
      : `The change log has no ${id}. \`hive activity\` lists what it holds.`;
    throw new HiveError("NOT_FOUND", cause);
  }

  private entry({ change, events, partly }: Seen, listed = LISTED_FILES): ActivityEntry {
    const undoneBy = this.changeLog.read((log) => log.undoneBy(change.id));
    return {
      id: changeId(change.id),
      at: new Date(change.at).toISOString(),
      author: change.author,
      via: change.via === "found" ? "tool" : change.via,
      // The subject is free text, which may name the hidden files.
      summary: partly ? `change ${counted(events.length, "file")}` : change.subject,
      files: events.slice(0, listed).map(({ path, action, from }) => ({ path, action, ...(from && { from }) })),
      fileCount: events.length,
      undoes: change.undoes === null ? null : changeId(change.undoes),
      undoneBy: undoneBy === undefined ? null : changeId(undoneBy),
    };
  }

  private diff({ before, after, action }: FileEvent): string {
    const [old, current] = [before, after].map((id) =>
      id === null ? Buffer.alloc(0) : this.changeLog.read((log) => log.text(id)),
    );
    if (!old || !current) return "The change log no longer holds this text.";
    if (old.equals(current)) return action === "moved" ? "The content is the same." : "The file is empty.";
    const [from, to] = [asText(old), asText(current)];
    if (!from || !to) return `Not text: ${counted(old.length, "byte")} before, ${current.length} after.`;
    return describeDifference(from.text, to.text, MAX_DIFF_LINES) || "Only the encoding differs.";
  }
}
