/** Reads the sources one conversation at a time, and hands them to the daemon in batches. */
import { errorMessage } from "../../common/errors.ts";
import {
  type ContextOutcome,
  type ContextRefusal,
  IMPORT_CONTEXT_TOOL,
  IMPORT_TOOL,
  type ImportTally,
} from "../../common/protocol/import.ts";
import { maskSecrets } from "../../common/secrets.ts";
import { startOf } from "../../common/wording.ts";
import { readContext } from "./context.ts";
import { conversationsIn, type Reading } from "./conversations.ts";
import type { Source } from "./sources.ts";

const BATCH_BYTES = 2 * 1024 * 1024;
const BATCH_CONVERSATIONS = 200;
/** What a request takes beside its conversations. */
const ENVELOPE_BYTES = 512;
const CONTEXT_BYTES = 1024 * 1024;
const TITLES = 3;

export interface ImportReport extends ImportTally {
  preview: boolean;
  /** Conversations without a prompt of the user's, such as a subagent's. */
  empty: number;
  /** The times of the earliest and the latest turn that was read. */
  first: string;
  last: string;
  /** Those of the first conversations. */
  titles: string[];
  context: (ContextOutcome & { file: string })[];
  skipped: { file: string; reason: string; count: number }[];
}

interface Terms {
  preview: boolean;
  project: string | undefined;
  /** The largest request that the daemon takes. */
  limit: number;
  ask<Answer>(tool: string, args: Record<string, unknown>): Promise<Answer>;
  /** `share` is that of the bytes, from 0 to 1. */
  onProgress(share: number, conversations: number): void;
}

export async function importSources(sources: readonly Source[], terms: Terms): Promise<ImportReport> {
  const { preview, project, limit } = terms;
  const tally: ImportTally = { conversations: 0, turns: 0, known: 0, unrecorded: 0 };
  const report: ImportReport = {
    preview,
    ...tally,
    empty: 0,
    first: "",
    last: "",
    titles: [],
    context: [],
    skipped: [],
  };
  const total = sources.reduce((sum, { bytes }) => sum + bytes, 0);
  const progress = { bytes: 0, conversations: 0 };
  let batch: string[] = [];
  let batchBytes = 0;

  async function send(): Promise<void> {
    if (batch.length === 0) return;
    const added = await terms.ask<ImportTally>(IMPORT_TOOL, { conversations: `[${batch.join()}]`, project, preview });
    for (const key of ["conversations", "turns", "known", "unrecorded"] as const) report[key] += added[key];
    batch = [];
    batchBytes = 0;
  }

  async function importConversations(source: Source, reading: Reading): Promise<void> {
    for await (const conversation of conversationsIn(source, reading)) {
      const json = JSON.stringify(conversation);
      // The batch travels as a string, and so is quoted once more.
      const bytes = Buffer.byteLength(JSON.stringify(json)) + ENVELOPE_BYTES;
      if (bytes > limit) {
        reading.skip("a conversation is larger than HIVE_MAX_REQUEST_BYTES");
        continue;
      }
      if (batchBytes + bytes > Math.min(limit, BATCH_BYTES) || batch.length >= BATCH_CONVERSATIONS) await send();
      batch.push(json);
      batchBytes += bytes;
      progress.conversations++;
      for (const { time } of conversation.turns) {
        if (!report.first || time < report.first) report.first = time;
        if (time > report.last) report.last = time;
      }
      if (report.titles.length < TITLES) {
        const title = maskSecrets(conversation.title || (conversation.turns[0]?.prompt ?? ""));
        report.titles.push(`${conversation.host}: ${startOf(title.replace(/\s+/g, " "), 80)}`);
      }
    }
  }

  async function importContext(source: Source, reading: Reading): Promise<void> {
    if (source.bytes > CONTEXT_BYTES) return reading.skip("it is larger than 1 MiB, which no briefing could tell");
    const context = await readContext(source, reading).catch((error) => reading.skip(errorMessage(error)));
    if (!context) return;
    if (!context.text) return reading.skip("it is empty");
    const outcome = await terms.ask<ContextOutcome | ContextRefusal>(IMPORT_CONTEXT_TOOL, {
      ...context,
      project,
      preview,
    });
    if ("skipped" in outcome) reading.skip(outcome.skipped);
    else report.context.push({ file: source.file, ...outcome });
  }

  // Context may create a project, to which the conversations of its repository then belong.
  const isContext = ({ kind }: Source) => kind === "context" || kind === "memory";
  for (const source of [...sources.filter(isContext), ...sources.filter((other) => !isContext(other))]) {
    const reasons = new Map<string, number>();
    const reading: Reading = {
      limit,
      skip: (reason) => void reasons.set(reason, (reasons.get(reason) ?? 0) + 1),
      onEmpty: () => void report.empty++,
      onBytes(bytes) {
        progress.bytes += bytes;
        terms.onProgress(Math.min(1, progress.bytes / total), progress.conversations);
      },
    };
    await (isContext(source) ? importContext : importConversations)(source, reading);
    report.skipped.push(...[...reasons].map(([reason, count]) => ({ file: source.file, reason, count })));
  }
  await send();
  return report;
}
