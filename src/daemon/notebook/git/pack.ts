/** Git packs, version 2. Deltas are read but never written, as slivingdoc 0.1.6 refuses a pack that has one. */
import { constants } from "node:buffer";
import { createHash } from "node:crypto";
import { setImmediate } from "node:timers/promises";
import { promisify } from "node:util";
import { deflate, deflateSync, inflateSync } from "node:zlib";
import { damaged, type GitObject, makeObject, type ObjectId, pastLimit } from "./objects.ts";

/** Reads part of a pack from front to back, and refuses to pass its end. */
class ByteReader {
  private readonly bytes: Buffer;
  at = 0;

  constructor(bytes: Buffer) {
    this.bytes = bytes;
  }

  get done(): boolean {
    return this.at === this.bytes.length;
  }

  byte(): number {
    const byte = this.bytes[this.at++];
    if (byte === undefined) throw damaged("a pack is cut short");
    return byte;
  }

  take(length: number): Buffer {
    if (this.at + length > this.bytes.length) throw damaged("a pack is cut short");
    this.at += length;
    return this.bytes.subarray(this.at - length, this.at);
  }

  /** What is left, without moving on. */
  rest(): Buffer {
    return this.bytes.subarray(this.at);
  }

  /** Seven bits a byte, lowest first. */
  size(): number {
    let size = 0;
    for (let shift = 0; shift < 49; shift += 7) {
      const byte = this.byte();
      size += (byte & 0x7f) * 2 ** shift;
      if (byte < 0x80) return size;
    }
    throw damaged("a size in a pack is out of range");
  }

  /** How far back a delta's base is: seven bits a byte, highest first, each further byte adding one. */
  distance(): number {
    let distance = -1;
    for (let length = 0; length < 7; length++) {
      const byte = this.byte();
      distance = (distance + 1) * 0x80 + (byte & 0x7f);
      if (byte < 0x80) return distance;
    }
    throw damaged("an offset in a pack is out of range");
  }
}

/** Builds an object from a git delta. `admit` sees its size before memory is taken, and throws to refuse it. */
export function applyDelta(base: Buffer, delta: Buffer, validate: (size: number) => void): Buffer {
  const misfit = () => damaged("a delta in a pack does not fit its base");
  const reader = new ByteReader(delta);
  if (reader.size() !== base.length) throw misfit();
  const size = reader.size();
  validate(size);
  const result = Buffer.allocUnsafe(size);
  let filled = 0;
  while (!reader.done) {
    const instruction = reader.byte();
    const copies = instruction >= 0x80;
    const start = copies ? sparseNumber(reader, instruction & 0x0f) : 0;
    const length = copies ? sparseNumber(reader, (instruction >> 4) & 0x07) || 0x10000 : instruction;
    const source = copies ? base : reader.take(length);
    if (length === 0 || start + length > source.length || filled + length > size) throw misfit();
    filled += source.copy(result, filled, start, start + length);
  }
  if (filled !== size) throw misfit();
  return result;
}

/** A little-endian number of which only the bytes flagged in `present` are stored. */
function sparseNumber(reader: ByteReader, present: number): number {
  let value = 0;
  for (let place = 0; place < 4; place++) if (present & (1 << place)) value += reader.byte() * 256 ** place;
  return value;
}

interface ReadOptions {
  /** For all objects together, unpacked. */
  maxBytes: number;
  /** For one file. A commit or a folder's listing may be larger. */
  maxObjectBytes: number;
  /** Finds a delta's base outside the pack. */
  base?: (id: ObjectId) => GitObject | undefined;
}

/** An object's id, or its offset in the pack. */
type Address = ObjectId | number;

interface Delta {
  offset: number;
  data: Buffer;
}

const SIGNATURE = Buffer.from("PACK\0\0\0\x02", "latin1");
const HEADER_BYTES = 12;
const SHA1_BYTES = 20;
const TYPES = ["commit", "tree", "blob"] as const;
const OFS_DELTA = 6;
const REF_DELTA = 7;
/** Even an empty object takes about this much memory, which bounds how many a pack may hold. */
const OBJECT_OVERHEAD = 256;
const SLICE_BYTES = 256 * 1024;
const TURN_MS = 8;

/** An object that is given twice is written once. */
export async function writePack(objects: Iterable<GitObject>): Promise<Buffer> {
  const pause = pacer();
  const written = new Set<ObjectId>();
  const header = Buffer.concat([SIGNATURE], HEADER_BYTES);
  const pieces: Buffer[] = [header];
  for (const { id, type, body } of objects) {
    if (written.has(id)) continue;
    written.add(id);
    // zlib's result keeps its whole chunk alive, so a small object gets a small one.
    const options = { level: 1, chunkSize: Math.min(body.length + 64, SLICE_BYTES) };
    const packed = body.length > SLICE_BYTES ? await promisify(deflate)(body, options) : deflateSync(body, options);
    pieces.push(entryHeader(TYPES.indexOf(type) + 1, body.length), packed);
    await pause();
  }
  header.writeUInt32BE(written.size, SIGNATURE.length);
  return Buffer.concat([...pieces, await checksum(pieces, pause)]);
}

export async function readPack(bytes: Buffer, options: ReadOptions): Promise<GitObject[]> {
  const pause = pacer();
  const content = bytes.subarray(0, -SHA1_BYTES);
  const reader = new ByteReader(content);
  if (!reader.take(SIGNATURE.length).equals(SIGNATURE)) throw damaged("a pack is not a git pack of version 2");
  const count = reader.take(4).readUInt32BE();
  if (!(await checksum([content], pause)).equals(bytes.subarray(-SHA1_BYTES))) {
    throw damaged("a pack is cut short or does not match its checksum");
  }
  if (count > Math.max(1024, options.maxBytes / OBJECT_OVERHEAD)) {
    throw pastLimit("more objects in a pack", "HIVE_MAX_NOTEBOOK_BYTES");
  }

  const validate = allowance(options);
  const validateDelta = allowance(options);
  const found: [offset: number, object: GitObject][] = [];
  const waiting = new Map<Address, Delta[]>();
  for (let index = 0; index < count; index++) {
    const offset = reader.at;
    const first = reader.byte();
    const size = (first & 0x0f) + (first >= 0x80 ? reader.size() * 16 : 0);
    const code = (first >> 4) & 0x07;
    const type = TYPES[code - 1];
    if (type) {
      validate(size, type);
      found.push([offset, makeObject(type, inflateNext(reader, size))]);
    } else if (code === OFS_DELTA || code === REF_DELTA) {
      const base = code === OFS_DELTA ? offset - reader.distance() : reader.take(SHA1_BYTES).toString("hex");
      validateDelta(size);
      const siblings = waiting.get(base) ?? [];
      siblings.push({ offset, data: inflateNext(reader, size) });
      waiting.set(base, siblings);
    } else {
      throw damaged("a pack holds a tag or an object of unknown kind");
    }
    await pause();
  }
  if (!reader.done) throw damaged("a pack has bytes after its last object");

  // Each object releases the deltas that wait for it, so chains of any length and order need no recursion.
  const release = async (address: Address, { type, body }: GitObject) => {
    for (const { offset, data } of waiting.get(address) ?? []) {
      const rebuilt = applyDelta(body, data, (size) => validate(size, type));
      found.push([offset, makeObject(type, rebuilt)]);
      await pause();
    }
    waiting.delete(address);
  };
  let settled = 0;
  const settle = async () => {
    for (let next = found[settled]; next && waiting.size > 0; next = found[++settled]) {
      const [offset, object] = next;
      await release(offset, object);
      await release(object.id, object);
    }
  };
  await settle();
  for (const address of waiting.keys()) {
    const outside = typeof address === "string" ? options.base?.(address) : undefined;
    if (outside) await release(address, outside).then(settle);
  }
  if (waiting.size > 0) throw damaged("the base of a delta in a pack is missing");
  return found.map(([, object]) => object);
}

/** Adds up sizes, and throws at the first that passes a limit. */
function allowance({ maxBytes, maxObjectBytes }: ReadOptions): (size: number, type?: GitObject["type"]) => void {
  let total = 0;
  return (size, type) => {
    total += size;
    if (type === "blob" && size > maxObjectBytes) throw pastLimit("a larger file", "HIVE_MAX_NOTEBOOK_FILE_BYTES");
    if (total > maxBytes) throw pastLimit("a larger pack", "HIVE_MAX_NOTEBOOK_BYTES");
    if (size > constants.MAX_STRING_LENGTH) throw damaged("an object in a pack is too large to read");
  };
}

/** Stops at the declared size, however much the stream holds. */
function inflateNext(reader: ByteReader, size: number): Buffer {
  let result: unknown;
  try {
    result = inflateSync(reader.rest(), { info: true, maxOutputLength: size + 1, chunkSize: Math.max(64, size + 1) });
  } catch (error) {
    throw damaged("an object in a pack does not unpack to its declared size", error);
  }
  // Node's types leave out what `info` returns. It is the one way to learn where the stream ends.
  const { buffer, engine } = result as { buffer: Buffer; engine: { bytesWritten: number } };
  if (buffer.length !== size) throw damaged("an object in a pack does not unpack to its declared size");
  reader.take(engine.bytesWritten);
  return buffer;
}

function entryHeader(code: number, size: number): Buffer {
  const bytes: number[] = [];
  let byte = (code << 4) | (size & 0x0f);
  for (let rest = size >>> 4; rest > 0; rest >>>= 7) {
    bytes.push(byte | 0x80);
    byte = rest & 0x7f;
  }
  return Buffer.from([...bytes, byte]);
}

async function checksum(pieces: Buffer[], pause: () => Promise<void>): Promise<Buffer> {
  const hash = createHash("sha1");
  for (const piece of pieces) {
    for (let at = 0; at < piece.length; at += SLICE_BYTES) {
      hash.update(piece.subarray(at, at + SLICE_BYTES));
      await pause();
    }
  }
  return hash.digest();
}

/** Gives the event loop a turn whenever the work has held it for a while. */
function pacer(): () => Promise<void> {
  let since = performance.now();
  return async () => {
    if (performance.now() - since < TURN_MS) return;
    await setImmediate();
    since = performance.now();
  };
}
