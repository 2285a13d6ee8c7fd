/** The shapes that the blocks of the health report share. */

type Value = string | number | boolean | null | object;

/** Kept free for a block's heading and for the line that says what was left out. */
const RESERVE_BYTES = 600;

/** A file's name may hold a line break, which must not start a line of the report. */
export function withoutControls(text: string): string {
  return text.replace(/\p{Cc}+/gu, " ");
}

export function block(title: string, fields: Record<string, Value>, more: readonly string[] = []): string {
  const lines = Object.entries(fields).map(
    ([name, value]) => `- ${name}: ${typeof value === "string" ? value : JSON.stringify(value)}`,
  );
  return [`## ${title}`, ...lines, ...more].map(withoutControls).join("\n");
}

/** As many of the first items as fit in `room` bytes. */
export function fitting(items: readonly string[], room: number): string[] {
  let left = room - RESERVE_BYTES;
  return items.filter((item) => {
    left -= Buffer.byteLength(item) + 2;
    return left >= 0;
  });
}
