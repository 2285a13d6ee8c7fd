/** service.json: the launcher prefix, which outlives an install, and what else it takes to write the definition again. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { errorMessage, HiveError, isAbsent } from "../common/errors.ts";
import type { Settings } from "../common/settings/load.ts";
import { writeDefinition } from "./supervisors/definition.ts";

export interface ServiceRecord {
  exec_prefix: string[];
  /** The paths that the definition names. Node and the launcher are the last two. */
  pinned: string[];
  enabled: boolean;
}

export const recordFile = (settings: Settings) => join(settings.configDir, "service.json");

function words(value: unknown = []): string[] {
  if (Array.isArray(value) && value.every((word) => typeof word === "string")) return value;
  throw new Error("expected a list of strings");
}

export function readRecord(settings: Settings): ServiceRecord {
  const file = recordFile(settings);
  try {
    const { exec_prefix, pinned, enabled } = JSON.parse(readFileSync(file, "utf8").replace(/^\ufeff/, ""));
    return { exec_prefix: words(exec_prefix ?? []), pinned: words(pinned), enabled: enabled !== false };
  } catch (error) {
    if (isAbsent(error)) return { exec_prefix: [], pinned: [], enabled: true };
    throw new HiveError(
      "SERVICE_FAILED",
      `Cannot read ${file}: ${errorMessage(error)}. Run \`hive service install\` with --exec-prefix or --no-exec-prefix.`,
    );
  }
}

export function writeRecord(settings: Settings, record: ServiceRecord): void {
  writeDefinition(recordFile(settings), `${JSON.stringify(record, null, 2)}\n`);
}
