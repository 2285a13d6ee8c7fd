/** Where the sections of an LF text can begin. The text is read in runs of lines, so that an edit rereads only a few. */
import { scanLines } from "../../../common/markdown/scanner.ts";

/** A heading's lines, or else a paragraph. Its offsets count from the start of its run. */
interface Head {
  from: number;
  to: number;
  heading: string | null;
  level: number;
}

/** Lines from one at which the scanner can resume. */
export interface Run {
  from: number;
  length: number;
  /** How far past `from` the search for a closing mark read. */
  reach: number;
  /** Whether a paragraph would begin on its first line. */
  afterBreak: boolean;
  heads: Head[];
}

const RUN_CHARACTERS = 1000;
/** A text that starts so gets its frontmatter from a closing line anywhere below. */
const MAY_OPEN_FRONTMATTER = /^\s*(?:---|<%)/;

/** `cutAt` names further lines at which a run should begin, if the scanner can resume there. */
export function* scanRuns(text: string, start?: Run, cutAt = (_offset: number) => false): Generator<Run, void> {
  let afterBreak = start?.afterBreak ?? true;
  let run: Run = { from: start?.from ?? 0, length: 0, reach: 0, afterBreak, heads: [] };
  let first = run.from === 0;
  if (first && MAY_OPEN_FRONTMATTER.test(text)) run.reach = Infinity;
  for (const line of scanLines(text, first ? undefined : { start: run.from, line: 2 })) {
    if (line.resumable && !first && line.start > run.from && (run.length > RUN_CHARACTERS || cutAt(line.start))) {
      yield run;
      run = { from: line.start, length: 0, reach: 0, afterBreak, heads: [] };
    }
    const [from, to] = [line.start - run.from, line.start + line.text.length - run.from];
    run.length = line.next - run.from;
    if (line.kind === "frontmatter") run.reach = 0;
    run.reach = Math.max(run.reach, line.reach - run.from);
    const isBreak = line.kind === "frontmatter" || (line.kind === "blank" && line.text.trim() === "");
    const last = run.heads.at(-1);
    if (line.heading?.text) {
      run.heads.push({
        from: line.heading.start - run.from,
        to,
        heading: line.heading.text,
        level: line.heading.level,
      });
    } else if (!isBreak && afterBreak && (line.resumable || first))
      run.heads.push({ from, to, heading: null, level: 0 });
    else if (!isBreak && last?.heading === null) last.to = to;
    afterBreak = isBreak;
    first &&= isBreak;
  }
  yield run;
}

/** `from` and `to` enclose all that changed, in the new text, which is longer than the old by `growth`. */
export function rescanRuns(old: Run[], text: string, from: number, to: number, growth: number): Run[] {
  const touched = old.findIndex((run) => run.from + Math.max(run.length, run.reach) >= from);
  // An edit to a run's first line can join it to the run above.
  const restart = Math.max(0, touched - 1);
  const runs = old.slice(0, restart);
  const later = new Map(
    old.flatMap((run, index) => (index > 0 && run.from + growth > to ? [[run.from + growth, index]] : [])),
  );
  for (const run of scanRuns(text, restart > 0 ? old[restart] : undefined, (offset) => later.has(offset))) {
    const same = later.get(run.from);
    if (same !== undefined && old[same]?.afterBreak === run.afterBreak) {
      return runs.concat(old.slice(same).map((kept) => ({ ...kept, from: kept.from + growth })));
    }
    runs.push(run);
  }
  return runs;
}
