/** The daemon's memory and open files over a run. */
import { existsSync, readdirSync } from "node:fs";
import { median, residentMegabytes } from "../harness/measure.ts";

export interface Sample {
  minute: number;
  megabytes: number;
  /** NaN on a system without /proc. */
  handles: number;
}

export function sample(pid: number | undefined): Sample {
  const folder = `/proc/${pid}/fd`;
  const handles = existsSync(folder) ? readdirSync(folder).length : Number.NaN;
  return { minute: performance.now() / 60_000, megabytes: residentMegabytes(pid), handles };
}

const PARTS = 5;

/** How far each figure may vary. Garbage and a git command under way make single samples differ by this much. */
const LEEWAY = {
  megabytes: (earlier: number) => earlier * 0.1,
  handles: () => 3,
};

/** Each figure must be level over the second half of a run, as the first is the warming up. */
export function judge(samples: readonly Sample[]): { figures: string[]; problems: string[] } {
  const [start, end] = [samples[0]?.minute ?? 0, samples.at(-1)?.minute ?? 0];
  const half = samples.filter(({ minute }) => minute >= (start + end) / 2);
  if (half.length < PARTS) {
    return { figures: [], problems: [`${samples.length} samples cannot show a trend. Soak for longer.`] };
  }
  const figures: string[] = [];
  const problems: string[] = [];
  for (const figure of ["megabytes", "handles"] as const) {
    const medians = Array.from({ length: PARTS }, (_, part) =>
      median(half.slice((part * half.length) / PARTS, ((part + 1) * half.length) / PARTS).map((each) => each[figure])),
    );
    const lowest = Math.min(...medians);
    const most = lowest + LEEWAY[figure](lowest);
    const isLevel = Math.max(...medians) <= most;
    const verdict = `${isLevel ? "Level" : "Not level"}: the highest may be ${Math.floor(most)}.`;
    const line = `The daemon's ${figure} over the last ${Math.round((end - start) / 2)} minutes, median of each fifth: ${medians.map(Math.round).join(", ")}. ${verdict}`;
    figures.push(Number.isNaN(lowest) ? `The daemon's ${figure} cannot be counted on this system.` : line);
    if (!isLevel && !Number.isNaN(lowest)) problems.push(`The daemon's ${figure} are not level.`);
  }
  return { figures, problems };
}
