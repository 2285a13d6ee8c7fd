/** Reading a note and extracting from it: all of indexing that needs no database, so any thread can do it. */

import type { Stats } from "node:fs";
import { sep } from "node:path";
import { errorMessage } from "../../../common/errors.ts";
import { isSettled, stampOf } from "../../storage/file-stamp.ts";
import type { IndexOptions } from "../schema.ts";
import type { Extract } from "./extract.ts";
import { fileTypeOf } from "./file-types.ts";

export interface Reading {
  path: string;
  /** Empty when another edit could leave the same stamp. */
  stamp: string;
  modified: number;
  content: Extract | "unchanged" | { problem: string; passing: boolean };
}

export function readNote(options: IndexOptions, path: string, stats: Stats, indexed?: Buffer): Reading {
  const seen = { path, stamp: isSettled(stats, Date.now()) ? stampOf(stats) : "", modified: stats.mtimeMs };
  const type = fileTypeOf(options, path);
  if (!type) return { ...seen, content: "unchanged" };
  const source = type.load(options.root + sep + path, stats, options);
  if ("problem" in source) return { ...seen, content: source };
  if (indexed?.equals(source.bytes)) return { ...seen, content: "unchanged" };
  try {
    return { ...seen, content: type.extract(path, source, options) };
  } catch (error) {
    return { ...seen, content: { problem: `it cannot be parsed (${errorMessage(error)})`, passing: false } };
  }
}
