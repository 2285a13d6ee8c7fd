/** Tells deletions that look like an accident from ordinary ones. A note that is emptied is as lost as one that is gone. */
import { DAY_MS } from "../../../common/time.ts";
import { isConflictCopy } from "../../vault/conflict-copy.ts";
import type { FolderParts } from "../parts.ts";
import { EMPTY, hasText } from "../plain-text.ts";
import { Receiver } from "../receive.ts";
import type { LocalChange, Loss, SharingSide } from "../records.ts";
import type { Finding, NoteAtStake, Sides } from "./pause.ts";

/** Losses add up for this long: a runaway program is caught, and tidying over days is not. */
const DRAIN_MS = DAY_MS;
/** Fewer than this are never "most", unless they leave nothing. */
const FEWEST = 3;

interface Losses {
  /** What one side has lost and the other still has. */
  notes: (NoteAtStake & LocalChange)[];
  /** How many files the folder had before. */
  held: number;
  /** Set if they are too many to let through unasked. */
  question: string | undefined;
}

/** Recorded deletions are kept while sharing is paused, so the pause cannot time out. */
function recentLosses({ database }: FolderParts): Loss[] {
  if (!database.facts.question) database.forgetLosses(Date.now() - DRAIN_MS);
  return database.losses().filter(({ path }) => !hasText(database.bases.get(path)?.local));
}

/** A file that moved is not lost, nor is a conflict copy, nor what was removed through this Hive or is `answered` for. */
export function lossesIn(
  side: SharingSide,
  parts: FolderParts,
  { scan, head }: Sides,
  answered: ReadonlySet<string> = new Set(),
): Losses {
  const { bases, seen, facts } = parts.database;
  const theirs = new Map(head.tree.files(parts.folder));
  const [here, there] = side === "local" ? [scan.files, theirs] : [theirs, scan.files];
  const earlier = recentLosses(parts);
  const counted = new Set(earlier.map(({ path }) => path));
  const held = [...bases].filter(([path]) => !scan.isHeld(path) && !isConflictCopy(path) && !counted.has(path));
  const arrived = new Map<string, number>();
  for (const [path, id] of here) if (!bases.has(path)) arrived.set(id, (arrived.get(id) ?? 0) + 1);

  const notes: Losses["notes"] = [];
  const left: (string | undefined)[] = [];
  for (const [path, base] of held) {
    const id = here.get(path);
    // In the vault a loss counts even if Hive has written to that path since.
    const isGone = side === "local" ? seen.get(path)?.lost && id !== base.local : !hasText(id) && id !== base.remote;
    const isLost = isGone && !answered.has(path) && (id === undefined ? there.has(path) : hasText(there.get(path)));
    const moves = id === undefined ? (arrived.get(base[side]) ?? 0) : 0;
    if (moves > 0) arrived.set(base[side], moves - 1);
    if (isLost && moves === 0) {
      notes.push(id === EMPTY ? { path, change: "emptied", text: "" } : { path, change: "missing", text: null });
    } else if (id !== undefined || moves > 0) left.push(id ?? base[side]);
  }
  // A new note in the vault may have been written onto an empty mount point, so it does not count as what is left.
  const rest = side === "local" ? left : [...here.values()];
  const tookText = notes.some(({ path }) => hasText(bases.get(path)?.local));
  const isBare = rest.length === 0 || (tookText && !rest.some(hasText));
  // Measured from the folder at its fullest, so that short-lived notes do not add up.
  const total = earlier.reduce((most, loss) => Math.max(most, loss.held), held.length);
  const count = notes.length + Math.min(earlier.length, total - held.length);
  const isAsked = side === "remote" && facts.question?.about === side;
  const isTooMany = notes.length > 0 && (isAsked || isBare || (count >= FEWEST && count * 2 > total));
  const [where, other] = side === "local" ? ["this vault", "for everybody"] : ["the notebook", "here too"];
  const question = `${count} of the ${total} files in ${parts.folder} are empty or gone from ${where}. Restore them, or accept that ${other}?`;
  return { notes, held: held.length, question: isTooMany ? question : undefined };
}

/** Writes back the day's first losses, which had reached both sides before the pause. */
export async function bringBackLosses(parts: FolderParts, { scan, head }: Sides, signal: AbortSignal): Promise<void> {
  const { database, author } = parts;
  const receiver = new Receiver(parts, scan, signal);
  for (const { path } of recentLosses(parts)) {
    const text = database.lostText(path);
    const [here, there] = [scan.files.get(path), head.tree.get(path)];
    if (text === undefined || scan.isHeld(path) || hasText(here) || hasText(there)) continue;
    // The text is written over what the vault has, and then sent over what the notebook has.
    database.advance([{ path, text: here === EMPTY ? "" : null }]);
    if ((await receiver.take(path, text, author)) !== "written") continue;
    database.advance([{ path, text: there === EMPTY ? "" : null }]);
  }
  database.forgetLosses();
}

export function lostInNotebook(
  parts: FolderParts,
  sides: Sides,
  answered: ReadonlySet<string>,
  signal: AbortSignal,
): Finding | undefined {
  const { notes, question } = lossesIn("remote", parts, sides, answered);
  if (!question) return undefined;
  return {
    reason: "lost-in-notebook",
    text: question,
    notes,
    restore() {
      parts.database.advance(notes);
      return bringBackLosses(parts, sides, signal);
    },
    accept: () => parts.database.forgetLosses(),
  };
}

/** Keeps the texts of losses that are about to be let through, in case the rest of the folder follows. */
export function noteLosses(side: SharingSide, parts: FolderParts, sides: Sides, answered: ReadonlySet<string>): void {
  const { notes, held } = lossesIn(side, parts, sides, answered);
  parts.database.addLosses(
    notes.map(({ path }) => path),
    held,
  );
}
