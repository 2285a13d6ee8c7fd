/** Runs literal and regex scans over the indexed text, where a runaway pattern can be ended. */
import { parentPort, workerData } from "node:worker_threads";
import { errorMessage } from "../../../common/errors.ts";
import { placeMarked } from "../../text/attachment-text.ts";
import { Access } from "../../vault/access.ts";
import { isNote } from "../../vault/walk.ts";
import { filterSql } from "../filter.ts";
import { clipLine, type ExcerptLine } from "../keyword/excerpt.ts";
import type { Hit } from "../ranking/notes.ts";
import { isDamage, openForReading } from "../schema.ts";
import type { ScanAnswer, ScanOrder } from "./scanner.ts";
import { SqliteGuard } from "./sqlite-guard.ts";

const LINES_A_NOTE = 5;
const LINE_BYTES = 200;
const CACHE_KIB = 512;

function matchingLines(text: string, pattern: RegExp, hasParts: boolean): Pick<Hit, "lines" | "moreLines"> {
  let place: string | undefined;
  const lines: ExcerptLine[] = [];
  let moreLines = 0;
  for (let start = 0, line = 1; start < text.length; line++) {
    const next = text.indexOf("\n", start);
    const end = next < 0 ? text.length : next;
    const content = text.slice(start, end);
    const marked = hasParts ? placeMarked(content) : undefined;
    place = marked ?? place;
    const match = !marked && pattern.exec(content);
    if (match && lines.length >= LINES_A_NOTE) moreLines++;
    else if (match)
      lines.push({ line, place, text: clipLine(content, match.index, match.index + match[0].length, LINE_BYTES) });
    start = end + 1;
  }
  return { lines, moreLines };
}

function scan({ file, pattern, literal, filter, layers, limit }: ScanOrder, guard: SqliteGuard): Hit[] {
  const access = new Access(layers);
  const { sql, values } = filterSql(filter);
  const db = guard.through(() => openForReading(file, CACHE_KIB));
  try {
    const notes = guard.through(() =>
      db
        .prepare<string[], { path: string; properties: string; text: string }>(
          `SELECT path, properties, text FROM files CROSS JOIN texts ON file = id WHERE 1 ${sql} ORDER BY path`,
        )
        .iterate(...values),
    );
    try {
      const hits: Hit[] = [];
      while (hits.length < limit) {
        const { done, value: note } = guard.through(() => notes.next());
        if (done) break;
        // A regex sees one line at a time, so only a literal can be ruled out on the whole text.
        if ((access.hidesAny && !access.canSee(note.path)) || (literal && !pattern.test(note.text))) continue;
        const matching = matchingLines(note.text, pattern, !isNote(note.path));
        if (matching.lines.length > 0)
          hits.push({ path: note.path, properties: JSON.parse(note.properties), ...matching });
      }
      return hits;
    } finally {
      guard.through(() => notes.return?.());
    }
  } finally {
    guard.through(() => db.close());
  }
}

parentPort?.on("message", (order: ScanOrder) => {
  let answer: ScanAnswer;
  try {
    answer = { hits: scan(order, new SqliteGuard(workerData)) };
  } catch (error) {
    answer = { failure: errorMessage(error), damaged: isDamage(error) };
  }
  parentPort?.postMessage(answer);
});
