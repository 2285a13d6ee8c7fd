/** Streams the conversations out of a transcript or an export. What a file holds tells whose it is, and not its name. */
import { createReadStream, existsSync, readFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { openPromise } from "yauzl";
import { errorMessage } from "../../common/errors.ts";
import { type Fields, isFields, parseJson } from "../../common/json.ts";
import type { ImportedConversation } from "../../common/protocol/import.ts";
import { LineSplitter } from "../relay/framing.ts";
import { EXPORT_READERS } from "../transcripts/exports.ts";
import { RECORD_READERS, type RecordReader } from "../transcripts/records.ts";
import { nameFrom, Transcript } from "../transcripts/transcript.ts";
import { jsonItems } from "./json-items.ts";
import { EXPORT_FILE, type Source } from "./sources.ts";

export interface Reading {
  /** The bytes of the largest record. */
  limit: number;
  skip(reason: string): void;
  /** A conversation in which the user said nothing is left out, but is no fault. */
  onEmpty(): void;
  onBytes(count: number): void;
}

type Chunks = AsyncIterable<Buffer> | Iterable<Buffer>;
type Found = AsyncGenerator<ImportedConversation>;

/** Offers each record to the readers of all these hosts, of which at most one makes sense of it. */
function readersFor(readers: Record<string, RecordReader>) {
  const now = new Date().toISOString();
  const all = Object.entries(readers).map(([host, read]) => ({ host, read, transcript: new Transcript(now) }));
  return {
    read(record: Fields): void {
      for (const { read, transcript } of all) read(record, transcript);
    },
    *found(reading: Reading, unknown: string): Generator<ImportedConversation> {
      const named = all.filter(({ transcript }) => transcript.session);
      const said = named.find(({ transcript }) => transcript.turns.length > 0);
      if (named.length === 0) return reading.skip(unknown);
      if (!said || said.transcript.delegated) return reading.onEmpty();
      const { session, cwd, title, turns } = said.transcript;
      yield { host: said.host, session, cwd, title, turns };
    },
  };
}

const decoder = new TextDecoder();
const SPACE = 0x20;

function recordIn(bytes: Buffer | undefined, { skip }: Reading): Fields | undefined {
  const record = bytes && parseJson(decoder.decode(bytes));
  if (isFields(record)) return record;
  skip(bytes ? "a record is not valid JSON" : "a record is cut short, or larger than HIVE_MAX_REQUEST_BYTES");
  return undefined;
}

/** A transcript is one conversation, with a record on each line. */
export async function* fromLines(chunks: Chunks, reading: Reading): Found {
  const readers = readersFor(RECORD_READERS);
  const splitter = new LineSplitter(reading.limit);
  function take(lines: ReturnType<LineSplitter["push"]>): void {
    for (const line of lines) {
      const bytes = Buffer.isBuffer(line) ? line : undefined;
      const record = bytes?.every((byte) => byte <= SPACE) ? undefined : recordIn(bytes, reading);
      if (record) readers.read(record);
    }
  }
  for await (const chunk of chunks) take(splitter.push(chunk));
  take(splitter.end());
  yield* readers.found(reading, "it is no transcript of a host that Hive knows");
}

/** An export is a list, with a conversation in each item. */
export async function* fromItems(chunks: Chunks, reading: Reading): Found {
  let isEmpty = true;
  for await (const bytes of jsonItems(chunks, reading.limit)) {
    isEmpty = false;
    const record = recordIn(bytes, reading);
    if (!record) continue;
    const readers = readersFor({ ...EXPORT_READERS, gemini: RECORD_READERS.gemini });
    readers.read(record);
    yield* readers.found(reading, "a record is no conversation of ChatGPT, Claude or Gemini");
  }
  if (isEmpty) reading.skip("it holds no conversation");
}

/** `ratio` is what a byte of the stream takes in the file. */
async function* reported(chunks: AsyncIterable<Buffer>, { onBytes }: Reading, ratio = 1): AsyncGenerator<Buffer> {
  for await (const chunk of chunks) {
    onBytes(chunk.length * ratio);
    yield chunk;
  }
}

async function* fromZip(file: string, reading: Reading): Found {
  const zip = await openPromise(file);
  let isExport = false;
  for await (const entry of zip.eachEntry()) {
    if (!EXPORT_FILE.test(basename(entry.fileName))) {
      reading.onBytes(entry.compressedSize);
      continue;
    }
    isExport = true;
    const chunks = await zip.openReadStreamPromise(entry);
    yield* fromItems(reported(chunks, reading, entry.compressedSize / entry.uncompressedSize), reading);
  }
  if (!isExport) reading.skip("it holds no conversations.json");
}

/** Gemini keeps a project's path beside the folders of its chats and its memory. Empty for any other file. */
export function geminiProject(file: string): string {
  const marker = join(dirname(dirname(file)), ".project_root");
  return existsSync(marker) ? readFileSync(marker, "utf8").trim() : "";
}

/** A file that cannot be read to its end is counted as skipped, and what came before the fault stays. */
export async function* conversationsIn({ file, kind }: Source, reading: Reading): Found {
  try {
    const parse = kind === "lines" ? fromLines : fromItems;
    const found = kind === "zip" ? fromZip(file, reading) : parse(reported(createReadStream(file), reading), reading);
    for await (const conversation of found) {
      const cwd = conversation.host === "gemini" ? geminiProject(file) : conversation.cwd;
      for (const turn of conversation.turns) turn.files = turn.files.map((name) => nameFrom(cwd, name));
      yield { ...conversation, cwd };
    }
  } catch (error) {
    reading.skip(`it cannot be read (${errorMessage(error)})`);
  }
}
