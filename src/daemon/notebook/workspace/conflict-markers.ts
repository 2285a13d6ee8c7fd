/** Writes, finds and settles the conflict blocks in a file. */
import type { MergePart } from "../../text/diff/merge-lines.ts";
import type { LineRange } from "../failure.ts";

const OPENER = "<<<<<<< local";
const DIVIDER = "=======";
const CLOSER = ">>>>>>> remote";

/** A merge as text. Every block has all three markers on lines of their own, even where a side is empty. */
export function withMarkers(parts: readonly MergePart[]): string {
  if (parts.every((part) => "text" in part)) return parts.map((part) => part.text).join("");
  const newline = usualNewline(parts.map((part) => ("text" in part ? part.text : part.local + part.remote)).join(""));
  const ended = (side: string) => (side === "" || side.endsWith("\n") ? side : side + newline);
  const block = (local: string, remote: string) =>
    OPENER + newline + ended(local) + DIVIDER + newline + ended(remote) + CLOSER + newline;
  return parts.map((part) => ("text" in part ? part.text : block(part.local, part.remote))).join("");
}

/** Each complete block, from opener to closer. A marker that is altered or out of order is plain text. */
export function findMarkerBlocks(text: string): LineRange[] {
  if (!text.includes(OPENER)) return [];
  const blocks: LineRange[] = [];
  // An editor may add a byte order mark when it saves a file that starts with a block.
  const lines = text.replace(/^\uFEFF/, "").split("\n");
  let awaited = OPENER;
  let start = 0;
  for (const [index, line] of lines.entries()) {
    if (line !== awaited && line !== `${awaited}\r`) continue;
    if (awaited === OPENER) {
      start = index + 1;
      awaited = DIVIDER;
    } else if (awaited === DIVIDER) {
      awaited = CLOSER;
    } else {
      blocks.push({ start, end: index + 1 });
      awaited = OPENER;
    }
  }
  return blocks;
}

function usualNewline(text: string): string {
  const crlf = text.split("\r\n").length - 1;
  const bare = text.split("\n").length - 1 - crlf;
  return crlf > 0 && crlf >= bare ? "\r\n" : "\n";
}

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
