/** What the notebook tools answer. Each list is cut to its share of `budget`; the totals count everything. */

import { errorMessage } from "../../../common/errors.ts";
import { storeName } from "../../../common/instance.ts";
import type { PartsStatus } from "../../../common/protocol/daemon.ts";
import type { Settings } from "../../../common/settings/load.ts";
import { counted } from "../../../common/wording.ts";
import type { FileAtFault } from "../../notebook/failure.ts";
import type { Notebook } from "../../notebook/notebook.ts";
import { fittingLength } from "../pipeline/reply-budget.ts";
import type { Reply } from "../tool.ts";

/** The longest start of `items` whose JSON fits in `bytes`, and how many that leaves out. */
export function fitting<Item>(items: readonly Item[], bytes: number): { kept: Item[]; omitted: number } {
  let used = 0;
  const cut = items.findIndex((item) => {
    used += Buffer.byteLength(JSON.stringify(item)) + 1;
    return used > bytes;
  });
  const kept = cut < 0 ? [...items] : items.slice(0, cut);
  return { kept, omitted: items.length - kept.length };
}

export function more(omitted: number): string[] {
  return omitted > 0 ? [`  and ${omitted} more (HIVE_MAX_REPLY_BYTES)`] : [];
}

export function faultLine({ path, ranges }: FileAtFault): string {
  const where = ranges.map(({ start, end }) => `${start}-${end}`).join(", ");
  return `  ${path}${where && `: lines ${where}`}`;
}

function skippedLine({ path, reason }: { path: string; reason: string }): string {
  return `  ${path}: ${reason}`;
}

type Result = Awaited<ReturnType<Notebook["pull"]>>;
type Status = Awaited<ReturnType<Notebook["status"]>>;
type Entry = Awaited<ReturnType<Notebook["remote"]["log"]>>[number];

/** Left for the fields beside the lists. */
const FRAME_BYTES = 512;

function section<Item>(title: string, list: { kept: Item[]; omitted: number }, line: (item: Item) => string): string[] {
  return list.kept.length + list.omitted > 0 ? [`${title}:`, ...list.kept.map(line), ...more(list.omitted)] : [];
}

/**
 * The first text is the folder alone, and the rest goes in a second one. A host shows the texts or the fields, so each
 * has all of it. A command prints the fields itself, and gets only the remarks as text.
 */
export function changeReply(
  { path, generation, files, saved, skipped = [] }: Result,
  budget: number,
  isCommand = false,
): Reply {
  const left = fitting(skipped, budget / 8);
  const { kept, omitted } = fitting(files, budget - FRAME_BYTES - Buffer.byteLength(JSON.stringify([path, left])));
  const remarks = [
    ...(saved ? [`The discarded text is saved in ${saved}`] : []),
    ...section("Skipped", left, skippedLine),
    ...(omitted > 0 ? [`${omitted} of the ${files.length} changed files are not listed (HIVE_MAX_REPLY_BYTES).`] : []),
  ];
  const summary = `Generation ${generation}, ${counted(files.length, "file")} changed.`;
  const facts = [summary, ...kept.map(({ path, insertions, deletions }) => `  ${path}  +${insertions} -${deletions}`)];
  const lines = isCommand ? remarks : [...facts, ...remarks];
  return {
    texts: lines.length > 0 ? [path, lines.join("\n")] : [path],
    structured: {
      code: "OK",
      path,
      generation,
      filesChanged: files.length,
      insertions: files.reduce((sum, file) => sum + file.insertions, 0),
      deletions: files.reduce((sum, file) => sum + file.deletions, 0),
      files: kept,
      ...(omitted > 0 && { filesOmitted: omitted }),
      ...(saved && { saved }),
      ...(skipped.length > 0 && { skipped: left.kept }),
    },
  };
}

function standing({ pulled, generation, remoteGeneration, behind }: Status): string {
  if (!pulled) return "Not pulled yet. Pull before you commit.";
  if (behind === null) return `Generation ${generation}. How far behind is unknown.`;
  if (behind === 0) return `Generation ${generation}, up to date.`;
  return `Generation ${generation}, behind generation ${remoteGeneration} by ${counted(behind, "file")}. Pull to catch up.`;
}

export function statusReply(status: Status, budget: number): Reply {
  const room = budget - FRAME_BYTES;
  const changes = fitting(status.changes, room / 2);
  const conflicts = fitting(status.conflicts, room / 4);
  const skipped = fitting(status.skipped, room / 8);
  const filesOmitted = changes.omitted + conflicts.omitted + skipped.omitted;
  const lines = [
    status.path,
    standing(status),
    ...(status.problem ? [`Problem: ${status.problem}`] : []),
    ...section("Open conflicts", conflicts, faultLine),
    ...section("Local changes", changes, ({ kind, path }) => `  ${kind.padEnd(7)}  ${path}`),
    ...(status.changes.length === 0 ? ["No local changes."] : []),
    ...section("Skipped", skipped, skippedLine),
  ];
  const lists = { changes: changes.kept, conflicts: conflicts.kept, skipped: skipped.kept };
  return {
    texts: [lines.join("\n")],
    structured: {
      code: "OK",
      summary: standing(status),
      ...status,
      ...lists,
      ...(filesOmitted > 0 && { filesOmitted }),
    },
  };
}

function kindOf({ before, after }: Entry["changes"][number]): string {
  if (before === undefined) return "added";
  return after === undefined ? "deleted" : "changed";
}

export function logReply(entries: readonly Entry[], budget: number): Reply {
  // One long message or wide commit must not push out the others.
  const share = Math.max(128, Math.min(budget / 4, budget / (2 * entries.length) - 128));
  const all = entries.map(({ author, time, message, generation, changes }) => {
    const { kept, omitted } = fitting(
      changes.map((change) => ({ path: change.path, kind: kindOf(change) })),
      share,
    );
    const length = fittingLength(message, share);
    return {
      generation,
      author,
      // Another writer may have recorded a time that no date can hold.
      time: new Date(time * 1000).toJSON()?.replace(".000", "") ?? "unknown",
      message: length < message.length ? `${message.slice(0, length)}…` : message,
      files: kept,
      ...(omitted > 0 && { filesOmitted: omitted }),
    };
  });
  const { kept: commits, omitted } = fitting(all, budget - FRAME_BYTES);
  const blocks = commits.map(({ generation, author, time, message, files, filesOmitted = 0 }) =>
    [
      `${time}  ${author}${generation === undefined ? "" : `  generation ${generation}`}`,
      ...message
        .trimEnd()
        .split(/\r\n?|\n/)
        .map((line) => `    ${line}`),
      ...files.map(({ kind, path }) => `  ${kind.padEnd(7)}  ${path}`),
      ...more(filesOmitted),
    ].join("\n"),
  );
  if (omitted > 0) blocks.push(`${omitted} older commits are not listed (HIVE_MAX_REPLY_BYTES).`);
  return {
    texts: [blocks.join("\n\n") || "The notebook has no commits yet."],
    structured: { code: "OK", commits, ...(omitted > 0 && { commitsOmitted: omitted }) },
  };
}

/** The notebook's part of /status. It never throws, as no relay can attach to a daemon that gives no status. */
export function notebookStatus(settings: Settings, notebook: Notebook): PartsStatus["notebook"] {
  const place = { store: storeName(settings), workspace_root: settings.workspaceRoot };
  try {
    const { problem, requests } = notebook.remote;
    return { ...place, problem, requests };
  } catch (error) {
    return { ...place, problem: errorMessage(error), requests: {} };
  }
}
