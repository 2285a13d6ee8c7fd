/** What a note's frontmatter says about its health: what it lacks, and when it was last looked after. */

import type { NoteProperties } from "../../text/frontmatter/properties.ts";
import type { Frontmatter } from "../../text/frontmatter/read.ts";

export interface Flaw {
  severity: "error" | "warning";
  message: string;
  /** It is about Hive's own keys, which only the notes in Hive's project folders must have. */
  ownKeys?: true;
}

const REQUIRED = ["id", "type", "status"];
const DATES = ["created", "updated", "last_updated"];
const FINISHED = /^(?:completed|done|accepted|deprecated|archived)$/i;
/** Assistants keep their own memory files here, in formats of their own. */
const EXEMPT = /(?:^|\/)memor(?:y|ies)\//i;

/** The day with which a value starts, if the calendar has it. */
function dayOf(value: string): number | undefined {
  const day = /^\d{4}-\d\d-\d\d(?!\d)/.exec(value)?.[0] ?? "";
  const time = Date.parse(day);
  return Number.isFinite(time) && new Date(time).toISOString().startsWith(day) ? time : undefined;
}

/** The time from which a note ages. Null leaves it to the file's time. A finished note never ages. */
export function agesFrom({ status, updated, created }: NoteProperties): number | null {
  return FINISHED.test(status) ? Number.MAX_SAFE_INTEGER : (dayOf(updated) ?? dayOf(created) ?? null);
}

export function frontmatterFlaws(path: string, frontmatter: Frontmatter | undefined): Flaw[] {
  const exempt = EXEMPT.test(path);
  if (!frontmatter) return exempt ? [] : [{ severity: "error", message: "Missing frontmatter", ownKeys: true }];
  const { data, problem } = frontmatter;
  if (problem) {
    const message = `Invalid frontmatter (line ${problem.line}): ${problem.message}`;
    return exempt ? [] : [{ severity: "error", message }];
  }
  const values = new Map(Object.entries(data).map(([key, value]) => [key.toLowerCase(), value ?? ""]));
  const missing = exempt ? [] : REQUIRED.filter((key) => (values.get(key) ?? "") === "");
  const flaws: Flaw[] = [];
  if (missing.length > 0)
    flaws.push({ severity: "error", message: `Missing required fields: ${missing.join(", ")}`, ownKeys: true });
  for (const key of DATES) {
    const value = values.get(key) ?? "";
    // To YAML a template's `{{date}}` is a mapping.
    if (value === "" || typeof value === "object" || /\{\{|<%/.test(String(value))) continue;
    if (dayOf(String(value)) !== undefined) continue;
    flaws.push({
      severity: "warning",
      message: `Bad date in ${key}: '${String(value).slice(0, 60)}' (use YYYY-MM-DD)`,
    });
  }
  return flaws;
}
