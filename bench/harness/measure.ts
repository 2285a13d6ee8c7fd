import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { errorCode } from "../../src/common/errors.ts";

const MS_PER_TICK = 10;
const PAUSE_MS = 5;

/** In milliseconds. */
export async function timed(action: () => unknown): Promise<number> {
  const start = performance.now();
  await action();
  return performance.now() - start;
}

/** The times of `call`, made again and again until `work` ends. */
export async function sampleDuring(work: Promise<unknown>, call: () => Promise<unknown>): Promise<number[]> {
  let isDone = false;
  const times: number[] = [];
  async function sample(): Promise<void> {
    for (; !isDone; await sleep(PAUSE_MS)) times.push(await timed(call));
  }
  const watched = work.finally(() => {
    isDone = true;
  });
  await Promise.all([watched, sample()]);
  return times;
}

/** By nearest rank. NaN without samples, which meets no target. */
export function percentile(samples: readonly number[], percent: number): number {
  const sorted = samples.toSorted((a, b) => a - b);
  return sorted[Math.max(0, Math.ceil((sorted.length * percent) / 100) - 1)] ?? Number.NaN;
}

export function median(samples: readonly number[]): number {
  return percentile(samples, 50);
}

export function mean(samples: readonly number[]): number {
  return samples.reduce((sum, sample) => sum + sample, 0) / samples.length;
}

/** The resident set of a process, in MB of 1,024 KB. */
export function residentMegabytes(pid: number | undefined): number {
  return Number(execFileSync("ps", ["-o", "rss=", "-p", String(pid)], { encoding: "utf8" })) / 1024;
}

/** The most that a process has had resident since it started. Only Linux says. */
export function peakMegabytes(pid: number | undefined): number {
  return Number(/^VmHWM:\s*(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1]) / 1024;
}

/** Sums `count` fields from field 14 of a `stat` file in proc(5). Field 2, the name, may hold spaces. */
function statMs(folder: string, count: number): number {
  const stat = readFileSync(`${folder}/stat`, "utf8");
  const fromThird = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
  return fromThird.slice(11, 11 + count).reduce((sum, ticks) => sum + Number(ticks), 0) * MS_PER_TICK;
}

/** The processor time of every thread of a process, and of its children that have ended. Linux only. */
export function processorMs(pid: number | undefined): number {
  return statMs(`/proc/${pid}`, 4);
}

/** The processor time of the busiest thread, which is the least time that the work takes with cores to spare. */
export function busiestThreadMs(pid: number | undefined): number {
  const times = readdirSync(`/proc/${pid}/task`).map((thread) => {
    try {
      return statMs(`/proc/${pid}/task/${thread}`, 2);
    } catch (error) {
      // A thread can end between the listing and the read.
      if (errorCode(error) === "ENOENT" || errorCode(error) === "ESRCH") return 0;
      throw error;
    }
  });
  return Math.max(...times);
}
