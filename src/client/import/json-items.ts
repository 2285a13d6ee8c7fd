/**
 * Cuts a JSON array of any size into its objects, without parsing them. A streaming parser would stop at the first
 * fault, and would hold an object of any size, where an import must skip both and go on.
 */
const [QUOTE, BACKSLASH, OPENING, CLOSING] = Buffer.from('"\\{}');

/** Yields the bytes of each outermost object, or undefined for one that is past `limit` or never ends. */
export async function* jsonItems(
  chunks: AsyncIterable<Buffer> | Iterable<Buffer>,
  limit: number,
): AsyncGenerator<Buffer | undefined> {
  let pieces: Buffer[] = [];
  let bytes = 0;
  let depth = 0;
  let inString = false;
  let escaped = false;
  const keep = (piece: Buffer) => {
    bytes += piece.length;
    if (bytes <= limit) pieces.push(piece);
  };
  for await (const chunk of chunks) {
    let start = 0;
    for (let at = 0; at < chunk.length; at++) {
      const byte = chunk[at];
      if (escaped) escaped = false;
      else if (inString) {
        escaped = byte === BACKSLASH;
        inString = byte !== QUOTE;
      } else if (byte === QUOTE) inString = true;
      else if (byte === OPENING) {
        if (depth++ === 0) start = at;
      } else if (byte === CLOSING && depth > 0 && --depth === 0) {
        keep(chunk.subarray(start, at + 1));
        yield bytes <= limit ? Buffer.concat(pieces) : undefined;
        pieces = [];
        bytes = 0;
      }
    }
    if (depth > 0) keep(chunk.subarray(start));
  }
  if (depth > 0) yield undefined;
}
