/** What a workspace neither publishes nor receives. */
import { lstatSync, readFileSync } from "node:fs";
import { join } from "node:path";
import ignore from "ignore";
import { NotebookError } from "../failure.ts";

export const STAGING_FOLDER = ".hive-staging";
export const DISCARDED_FOLDER = ".hive-discarded";

const IGNORE_FILE = ".hiveignore";
const MAX_IGNORE_BYTES = 256 * 1024;
const LITTER =
  /(?:^|\/)(?:\.DS_Store|Thumbs\.db|desktop\.ini|\._[^/]*|\.[^/]*\.sw[a-px]|[^/]*~|\.#[^/]*|#[^/]*#|\.~lock\.[^/]*#|\.nfs[0-9a-f]{8,}|\.hive-(?:staging|discarded))(?:\/|$)/i;

/** A folder's path ends in a slash. */
export type Ignores = (path: string) => boolean;

export function readIgnoreFile(folder: string): string {
  const file = join(folder, IGNORE_FILE);
  const stats = lstatSync(file, { throwIfNoEntry: false });
  if (!stats?.isFile()) return "";
  if (stats.size > MAX_IGNORE_BYTES) {
    throw new NotebookError("INVALID_REQUEST", `${IGNORE_FILE} is larger than ${MAX_IGNORE_BYTES} bytes. Shorten it.`, {
      files: [{ path: IGNORE_FILE, ranges: [] }],
    });
  }
  return readFileSync(file, "utf8").replace(/^\uFEFF/, "");
}

export function ignoresOf(text: string): Ignores {
  if (text === "") return (path) => LITTER.test(path);
  const listed = ignore({ allowRelativePaths: true }).add(text.normalize("NFC"));
  return (path) => LITTER.test(path) || listed.ignores(path);
}
