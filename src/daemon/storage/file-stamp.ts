/** Tells from a file's stats whether it has changed. */
import type { Stats } from "node:fs";

/** Coarser than the clock of any file system: FAT counts in two seconds. */
const TICK_MS = 2100;

/** The search index stores this text, so a new format makes it read every note again. */
export function stampOf({ size, mtimeMs, ctimeMs, ino }: Stats): string {
  return `${size}:${mtimeMs}:${ctimeMs}:${ino}`;
}

/** False while another edit could still leave the same stamp. */
export function isSettled({ mtimeMs, ctimeMs }: Stats, now: number): boolean {
  return Math.abs(now - mtimeMs) > TICK_MS && Math.abs(now - ctimeMs) > TICK_MS;
}
