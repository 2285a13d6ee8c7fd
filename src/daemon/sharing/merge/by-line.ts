/**
 * A three-way merge of lines that is more lenient than git's: changes that only touch, and additions in one place, all
 * survive. Blank lines are not compared, as they would align text that has nothing in common.
 */
import { diffLines, type Hunk, linesOf } from "../../text/diff/lines.ts";
import { fullEffort } from "../../text/diff/myers.ts";
import { type AddedRow, holds, joinAdditions, type Row } from "./additions.ts";

/** The side that changed; remote where both did. */
export function changed<T>(base: T, local: T, remote: T): T {
  return remote === base ? local : remote;
}

/** The last row has no text, and carries the blank lines at the end. */
export function rowsOf(text: string): Row[] {
  const rows: Row[] = [];
  let lead = "";
  for (const line of linesOf(text)) {
    if (line.trim() === "") lead += line;
    else {
      rows.push({ lead, text: line });
      lead = "";
    }
  }
  return [...rows, { lead, text: "" }];
}

interface Change extends Hunk {
  rows: AddedRow[];
}

class Side {
  /** This side's row for each base row that it kept. */
  readonly kept: (Row | undefined)[] = [];
  private readonly changes = new Map<number, Change>();

  constructor(base: Row[], text: string) {
    const rows = rowsOf(text);
    const texts = (list: Row[]) => list.map((row) => row.text);
    let next = 0;
    for (const hunk of diffLines(texts(base), texts(rows), fullEffort())) {
      while (next < hunk.newStart) this.kept.push(rows[next++]);
      while (this.kept.length < hunk.end) this.kept.push(undefined);
      const added = rows.slice(hunk.newStart, hunk.newEnd).map((row) => ({ ...row, place: hunk.start + hunk.end }));
      this.changes.set(hunk.start, { ...hunk, rows: added });
      next = hunk.newEnd;
    }
    while (next < rows.length) this.kept.push(rows[next++]);
  }

  changesIn(from: number, to: number): Change[] {
    return Array.from({ length: to - from + 1 }, (_, at) => this.changes.get(from + at) ?? []).flat();
  }
}

/** Both rewrote the same lines, and differently. An edit beats a delete. */
function clash(local: Change, remote: Change): boolean {
  const overlap = Math.min(local.end, remote.end) - Math.max(local.start, remote.start);
  if (overlap <= 0 || holds(local.rows, remote.rows) || holds(remote.rows, local.rows)) return false;
  return !holds(local.rows.slice(0, overlap), remote.rows.slice(0, overlap)) || local.rows.length < overlap;
}

/** Texts are empty or end in a line break. Undefined on a conflict. */
export function mergeByLine(base: string, local: string, remote: string): string | undefined {
  if (local === base || remote === base || local === remote) return changed(base, local, remote);
  const rows = rowsOf(base);
  const [ours, theirs] = [new Side(rows, local), new Side(rows, remote)];
  let merged = "";
  let from = 0;
  for (const [at, row] of rows.entries()) {
    const [our, their] = [ours.kept[at], theirs.kept[at]];
    if (!our || !their) continue;
    const [mine, others] = [ours.changesIn(from, at), theirs.changesIn(from, at)];
    if (mine.some((one) => others.some((other) => clash(one, other)))) return undefined;
    const lead = changed(row.lead, our.lead, their.lead);
    const added = (changes: Change[]) => changes.flatMap((change) => change.rows);
    const top = mine[0]?.newStart === 0 ? mine[0].rows[0] : undefined;
    for (const addition of joinAdditions(added(mine), added(others))) {
      // A paragraph that opened the text needs a gap once another stands above it.
      const gap = addition === top && merged !== "" && our.lead === their.lead ? lead : "";
      merged += (addition.lead || gap) + addition.text;
    }
    merged += lead + row.text;
    from = at + 1;
  }
  return merged;
}
