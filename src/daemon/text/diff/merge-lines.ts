/** Git's three-way merge of lines. Changes that overlap or touch conflict. */
import { diffLines, type Hunk, linesOf } from "./lines.ts";
import { type Effort, fullEffort } from "./myers.ts";

export type MergePart = { text: string } | { local: string; remote: string };

/** A stretch of the result: the same on both sides, settled in favour of one, or in conflict. */
type Region = { kind: "common" | "settled"; lines: string[] } | { kind: "conflict"; local: string[]; remote: string[] };

/** Conflicts with at most this many common lines between them are easier to read as one. */
const JOIN_WITHIN = 3;

/** Text parts are never empty or next to each other. A file too tangled to compare gets wider conflicts, and loses nothing. */
export function mergeLines(base: string, local: string, remote: string): MergePart[] {
  if (local === base || remote === base || local === remote) {
    const text = local === base ? remote : local;
    return text === "" ? [] : [{ text }];
  }
  const effort = fullEffort();
  const regions = align(linesOf(base), linesOf(local), linesOf(remote));
  return toParts(regions.flatMap((region) => narrow(region, effort)));
}

/** One side's changes, consumed from the top. */
class MergeSide {
  private readonly lines: string[];
  private readonly hunks: Hunk[];
  private index = 0;
  private taken = 0;
  private growth = 0;

  constructor(base: string[], lines: string[]) {
    this.lines = lines;
    this.hunks = diffLines(base, lines, fullEffort());
  }

  /** The base line at which the next change starts. */
  get nextStart(): number {
    return this.hunks[this.index]?.start ?? Number.POSITIVE_INFINITY;
  }

  /** Passes the changes that start by base line `end`, and returns how far they reach. */
  pass(end: number): number {
    let reach = end;
    for (let hunk = this.hunks[this.index]; hunk && hunk.start <= reach; hunk = this.hunks[++this.index]) {
      reach = Math.max(reach, hunk.end);
      this.growth = hunk.newEnd - hunk.end;
    }
    return reach;
  }

  /** This side's lines from the last call up to base line `end`. */
  take(end: number): string[] {
    const from = this.taken;
    this.taken = end + this.growth;
    return this.lines.slice(from, this.taken);
  }
}

function align(base: string[], localLines: string[], remoteLines: string[]): Region[] {
  const local = new MergeSide(base, localLines);
  const remote = new MergeSide(base, remoteLines);
  const regions: Region[] = [];
  for (;;) {
    const start = Math.min(local.nextStart, remote.nextStart);
    remote.take(Math.min(start, base.length));
    regions.push({ kind: "common", lines: local.take(Math.min(start, base.length)) });
    if (start > base.length) return regions;
    const [localStart, remoteStart] = [local.nextStart, remote.nextStart];
    let end = start;
    while (Math.min(local.nextStart, remote.nextStart) <= end) end = remote.pass(local.pass(end));
    const sides = { local: local.take(end), remote: remote.take(end) };
    if (localStart > end) regions.push({ kind: "settled", lines: sides.remote });
    else if (remoteStart > end) regions.push({ kind: "settled", lines: sides.local });
    else regions.push({ kind: "conflict", ...sides });
  }
}

/** Moves the lines that both sides of a conflict have out of it. */
function narrow(region: Region, effort: Effort): Region[] {
  if (region.kind !== "conflict") return [region];
  const { local, remote } = region;
  const regions: Region[] = [];
  let at = 0;
  for (const { start, end, newStart, newEnd } of diffLines(local, remote, effort)) {
    regions.push({ kind: "common", lines: local.slice(at, start) });
    regions.push({ kind: "conflict", local: local.slice(start, end), remote: remote.slice(newStart, newEnd) });
    at = end;
  }
  regions.push({ kind: "common", lines: local.slice(at) });
  return regions;
}

function toParts(regions: Region[]): MergePart[] {
  const parts: MergePart[] = [];
  let text = "";
  let distance = 0;
  for (const region of regions) {
    if (region.kind !== "conflict") {
      text += region.lines.join("");
      distance += region.kind === "common" ? region.lines.length : Number.POSITIVE_INFINITY;
      continue;
    }
    const [local, remote] = [region.local.join(""), region.remote.join("")];
    const last = parts.at(-1);
    if (last && "local" in last && distance <= JOIN_WITHIN) {
      last.local += text + local;
      last.remote += text + remote;
    } else {
      if (text !== "") parts.push({ text });
      parts.push({ local, remote });
    }
    text = "";
    distance = 0;
  }
  if (text !== "") parts.push({ text });
  return parts;
}
