/** Settles the conflict blocks in a file in favour of one side. */
import { findMarkerBlocks } from "./conflict-markers.ts";

export type Side = "local" | "remote";

const isBlank = (text: string) => text === "\n" || text === "\r\n";

/** `received` is the notebook's version of the file. Null stands for no file, there and in the result. */
export function keepSide(text: string, side: Side, received: string | null): string | null {
  const lines = text.split(/(?<=\n)/);
  let kept = "";
  let next = 0;
  for (const { start, end } of findMarkerBlocks(text)) {
    const inner = lines.slice(start, end - 1);
    const dividers = inner.flatMap((line, index) => (/^=======\r?\n$/.test(line) ? [index] : []));
    // A heading's underline can look like the divider. The true one is followed by the notebook's text.
    const after = (index: number) => inner.slice(index + 1).join("");
    const divider = dividers.find((index) => (received ?? "").includes(after(index).trimEnd())) ?? dividers[0] ?? 0;
    const chosen = side === "local" ? inner.slice(0, divider).join("") : after(divider);
    const isWholeFile = start === 1 && end === lines.length;
    if (isWholeFile && isBlank(chosen) && (side === "local" || received === null)) return null;
    kept += lines.slice(next, start - 1).join("") + chosen;
    next = end;
  }
  kept += lines.slice(next).join("");
  // A last line without an ending gained one inside the block.
  const gainedEnding = received && !received.endsWith("\n") && kept.replace(/\r?\n$/, "") === received;
  return gainedEnding ? received : kept;
}
