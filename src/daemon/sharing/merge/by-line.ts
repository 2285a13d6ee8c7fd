/**
 * A three-way merge of lines that is more lenient than git's: changes that only touch, and additions in one place, all
 * survive. Blank lines are not compared, as they would align text that has nothing in common.
 */
import { diffLines, type Hunk, linesOf } from "../../text/diff/lines.ts";
import { fullEffort } from "../../text/diff/myers.ts";

/** A line that is not blank, with the blank lines above it. */
export interface Row {
  lead: string;
  text: string;
}

export interface AddedRow extends Row {
  /** Orders additions that lie beside each other in the base, but not in the same place. */
  place: number;
}

/** Rows that make sense only together: a line and what is indented below it, or a fenced block. */
interface Item {
  rows: AddedRow[];
  text: string;
  /** The added heading that it stands under, or "". */
  section: string;
  place: number;
}

const HEADING = /^#{1,6}[ \t]/;
const FENCE = /^[ \t]*(`{3,}(?=[^`]*$)|~{3,})/;
const WORDY = /[\p{L}\p{N}]/u;

/** Whether `whole` has all rows of `part`, in their order. */
export function holds(whole: readonly Row[], part: readonly Row[]): boolean {
  let found = 0;
  for (const { text } of whole) if (text === part[found]?.text) found++;
  return found === part.length;
}

/** Whether `text` has all lines of `earlier` that are not blank, in their order. */
export function keepsLines(text: string, earlier: string): boolean {
  return holds(rowsOf(`${text}\n`), rowsOf(`${earlier}\n`));
}

function itemsOf(rows: readonly AddedRow[]): Item[] {
  const items: Item[] = [];
  let section = "";
  let fence: string | undefined;
  for (const row of rows) {
    const last = items.at(-1);
    const nested = /^[ \t]/.test(row.text) && last && !/^[ \t]/.test(last.text);
    if (last && (fence || nested)) {
      last.rows.push(row);
      last.text += row.text;
    } else {
      if (HEADING.test(row.text)) section = row.text;
      items.push({ rows: [row], text: row.text, section, place: row.place });
    }
    if (!fence) fence = FENCE.exec(row.text)?.[1];
    else if (row.text.trimStart().startsWith(fence)) fence = undefined;
  }
  return items;
}

/** For each local item, the index of its remote twin. The same line under two different headings is two additions. */
function twinsOf(local: readonly Item[], remote: readonly Item[]): (number | undefined)[] {
  const free = new Map<string, number[]>();
  for (const [at, { text }] of remote.entries()) {
    if (!free.get(text)?.push(at)) free.set(text, [at]);
  }
  const isShared = (item: Item | undefined) => item !== undefined && free.has(item.text);
  return local.map(({ text, section }, index) => {
    // A rule or a bracket belongs to the text around it.
    if (!WORDY.test(text) && !isShared(local[index + 1] ?? local[index - 1])) return undefined;
    const candidates = free.get(text) ?? [];
    const at = candidates.findIndex((other) => !section || [section, ""].includes(remote[other]?.section ?? ""));
    return at < 0 ? undefined : candidates.splice(at, 1)[0];
  });
}

function joinAdditions(local: readonly AddedRow[], remote: readonly AddedRow[]): readonly Row[] {
  if (holds(remote, local)) return remote;
  if (holds(local, remote)) return local;
  const [ours, theirs] = [itemsOf(local), itemsOf(remote)];
  const twins = twinsOf(ours, theirs);
  const sectionEnds = new Map(theirs.map(({ section }, at) => [section, at + 1]));
  const joined: Item[] = [];
  let taken = 0;
  let ahead = 0;
  const takeUpTo = (end: number) => {
    for (const item of theirs.slice(taken, end)) joined.push(item);
    taken = Math.max(taken, end);
  };
  for (const [index, item] of ours.entries()) {
    const twin = twins[index];
    if (twin !== undefined) {
      takeUpTo(twin + 1);
      continue;
    }
    // An addition stays in its section, and above the next line that both sides added.
    while (ahead < twins.length && (ahead < index || (twins[ahead] ?? -1) < taken)) ahead++;
    const sectionEnd = (item.section && sectionEnds.get(item.section)) || theirs.length;
    const limit = Math.min(sectionEnd, twins[ahead] ?? theirs.length);
    let end = taken;
    while (end < limit && (theirs[end]?.place ?? 0) <= item.place) end++;
    takeUpTo(end);
    joined.push(item);
  }
  takeUpTo(theirs.length);
  return joined.flatMap(({ rows }) => rows);
}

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

class LineEdits {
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
  const [ours, theirs] = [new LineEdits(rows, local), new LineEdits(rows, remote)];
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
