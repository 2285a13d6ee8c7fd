/** A text as one replacement in an earlier text, so that a small edit is small to store. */

export interface Delta {
  /** Where the replacement starts, in bytes. */
  at: number;
  /** How many bytes of the earlier text it takes out. */
  removed: number;
  inserted: Buffer;
}

const BLOCK_BYTES = 1024;

function commonStart(a: Buffer, b: Buffer, most: number): number {
  let length = 0;
  for (let end = BLOCK_BYTES; end <= most && a.compare(b, length, end, length, end) === 0; end += BLOCK_BYTES) {
    length = end;
  }
  while (length < most && a[length] === b[length]) length++;
  return length;
}

function commonEnd(a: Buffer, b: Buffer, most: number): number {
  const block = (bytes: Buffer, skipped: number) =>
    bytes.subarray(bytes.length - skipped - BLOCK_BYTES, bytes.length - skipped);
  let length = 0;
  while (length + BLOCK_BYTES <= most && block(a, length).equals(block(b, length))) length += BLOCK_BYTES;
  while (length < most && a[a.length - 1 - length] === b[b.length - 1 - length]) length++;
  return length;
}

export function deltaBetween(earlier: Buffer, later: Buffer): Delta {
  const shorter = Math.min(earlier.length, later.length);
  const at = commonStart(earlier, later, shorter);
  const kept = commonEnd(earlier, later, shorter - at);
  return { at, removed: earlier.length - at - kept, inserted: later.subarray(at, later.length - kept) };
}

/**
 * Builds a text from its deltas, newest first, down to one that inserts a whole text. It traces each stretch back
 * to the delta that inserted it, so no text in between is built, and each byte is copied once.
 */
export function applyDeltas(size: number, deltas: Iterable<Delta>): Buffer {
  const result = Buffer.alloc(size);
  /** Stretches of the text at this step, each with its place in the result. */
  let wanted = [{ from: 0, to: size, place: 0 }];
  for (const { at, removed, inserted } of deltas) {
    const end = at + inserted.length;
    const shift = removed - inserted.length;
    const earlier: typeof wanted = [];
    for (const { from, to, place } of wanted) {
      const [first, last] = [Math.max(from, at), Math.max(from, end)];
      if (from < at) earlier.push({ from, to: Math.min(to, at), place });
      if (first < Math.min(to, end)) inserted.copy(result, place + first - from, first - at, Math.min(to, end) - at);
      if (last < to) earlier.push({ from: last + shift, to: to + shift, place: place + last - from });
    }
    wanted = earlier;
    if (wanted.length === 0) break;
  }
  return result;
}
