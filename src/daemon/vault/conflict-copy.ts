const MARK = /\.conflict-[0-9a-f]{8}(?=(?:\.[^./]*)?$)/;
const FOLDER_MARK = /(?<=^|\/)conflict-[0-9a-f]{8}\/([^/]+)$/;
/** A file's name has at most 255 bytes. */
const LONGEST_MARKABLE_BYTES = 255 - ".conflict-00000000".length;

/** The copy of such a note keeps the whole name, by which a policy knows it, and its folder carries the mark. */
export function isTooLongToMark(name: string): boolean {
  return Buffer.byteLength(name) > LONGEST_MARKABLE_BYTES;
}

/** The note that a conflict copy stands beside. Any other path comes back as it is. */
export function originalOf(path: string): string {
  return path.replace(FOLDER_MARK, (marked, name: string) => (isTooLongToMark(name) ? name : marked)).replace(MARK, "");
}
