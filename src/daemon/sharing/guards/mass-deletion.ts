/** Tells deletions that look like an accident from ordinary ones. A note that is emptied is as lost as one that is gone. */
import { DAY_MS } from "../../../common/time.ts";
import type { Tree } from "../../notebook/git/tree.ts";
import { isConflictCopy } from "../../vault/conflict-copy.ts";
import type { Loss, PauseQuestion, SharingSide } from "../database.ts";
import type { FolderScan } from "../local-folder.ts";
import type { FolderParts } from "../parts.ts";
import { EMPTY, hasText } from "../plain-text.ts";

/** Losses add up for this long: a runaway program is caught, and tidying over days is not. */
const DRAIN_MS = DAY_MS;
/** Fewer than this are never "most", unless they leave nothing. */
const FEWEST = 3;

/** Recorded deletions are kept while sharing is paused, so the pause cannot time out. */
export function recentLosses({ database }: FolderParts): Loss[] {
  if (!database.facts.question) database.forgetLosses(Date.now() - DRAIN_MS);
  return database.losses().filter(({ path }) => !hasText(database.bases.get(path)?.local));
}

/** What one side has lost and the other still has. A file that moved is not lost, nor is a conflict copy. */
function tally(side: SharingSide, parts: FolderParts, scan: FolderScan, tree: Tree) {
  const { bases } = parts.database;
  const theirs = new Map(tree.files(parts.folder));
  const [here, there] = side === "local" ? [scan.files, theirs] : [theirs, scan.files];
  const earlier = recentLosses(parts);
  const counted = new Set(earlier.map(({ path }) => path));
  const held = [...bases].filter(([path]) => !scan.isHeld(path) && !isConflictCopy(path) && !counted.has(path));
  const arrived = new Map<string, number>();
  for (const [path, id] of here) if (!bases.has(path)) arrived.set(id, (arrived.get(id) ?? 0) + 1);
  const lost: string[] = [];
  for (const [path, base] of held) {
    const isEmptied = here.get(path) === EMPTY && base.local !== EMPTY && hasText(there.get(path));
    if (!isEmptied && (here.has(path) || !there.has(path))) continue;
    const moves = arrived.get(base[side]) ?? 0;
    if (moves > 0) arrived.set(base[side], moves - 1);
    else lost.push(path);
  }
  const tookText = lost.some((path) => hasText(bases.get(path)?.local));
  const isBare = here.size === 0 || (tookText && ![...here.values()].some(hasText));
  return { lost, earlier, held: held.length, isBare };
}

export function lossQuestion(
  side: SharingSide,
  parts: FolderParts,
  scan: FolderScan,
  tree: Tree,
): PauseQuestion | undefined {
  const { lost, earlier, held, isBare } = tally(side, parts, scan, tree);
  if (lost.length === 0) return undefined;
  // Measured from the folder at its fullest, so that short-lived notes do not add up.
  const total = earlier.reduce((most, loss) => Math.max(most, loss.held), held);
  const count = lost.length + Math.min(earlier.length, total - held);
  if (!isBare && (count < FEWEST || count * 2 <= total)) return undefined;
  const [where, other] = side === "local" ? ["this vault", "for everybody"] : ["the notebook", "here too"];
  const text = `${count} of the ${total} files in ${parts.folder} are empty or gone from ${where}. Restore them, or accept that ${other}?`;
  return { about: side, text };
}

/** Keeps the texts of losses that are about to be let through, in case the rest of the folder follows. */
export function noteLosses(side: SharingSide, parts: FolderParts, scan: FolderScan, tree: Tree): void {
  const { lost, held } = tally(side, parts, scan, tree);
  parts.database.addLosses(lost, held);
}
