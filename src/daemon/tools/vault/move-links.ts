/** The links that a move changes: which notes hold them, and how they read afterwards. */
import { posix } from "node:path";
import { setImmediate, setTimeout as sleep } from "node:timers/promises";
import { errorCode, HiveError } from "../../../common/errors.ts";
import { encodeNote } from "../../text/encoding.ts";
import { type Move, relink } from "../../text/markdown/relink.ts";
import { asNote, type Note, type VaultFile } from "../../vault/note.ts";
import { isNote } from "../../vault/walk.ts";
import { requireSoundFrontmatter } from "../../vault/write/frontmatter-rules.ts";
import type { Call } from "../tool.ts";
import type { VaultParts } from "./parts.ts";

const SCAN_PATIENCE_MS = 15_000;

/** Links can be missing during the first scan, and during the short one that follows a new folder. */
async function scanned(index: VaultParts["index"], signal: AbortSignal): Promise<void> {
  const until = Date.now() + SCAN_PATIENCE_MS;
  while (index.status().indexing) {
    if (Date.now() > until) {
      throw new HiveError(
        "BUSY",
        "Nothing was moved: the vault is still being scanned for links. Try again in a moment.",
      );
    }
    await sleep(20, undefined, { signal });
  }
}

/** The move as links see it, and the notes whose links it may change: also those that the new name could capture. */
export async function survey(
  parts: VaultParts,
  call: Call,
  from: string,
  to: string,
): Promise<{ move: Move; linkers: string[] }> {
  const { index } = parts;
  const { access, signal } = call;
  await scanned(index, signal);
  const before = await index.resolver(access, signal);
  const namesakes = await index.filesNamed(posix.basename(to).replace(/\.md$/i, ""), access, signal);
  const linkers = new Set<string>();
  for (const path of new Set([from, ...namesakes])) {
    for (const link of await index.backlinks(path, access, signal)) linkers.add(link.path);
  }
  linkers.delete(from);
  if (index.status().indexing) return survey(parts, call, from, to);
  return { move: { from, to, before, after: before.afterMove(from, to) }, linkers: [...linkers] };
}

/** An attachment, or a note that cannot be decoded, is never rewritten. */
function readableNote(file: VaultFile): Note | undefined {
  try {
    return isNote(file.path) ? asNote(file) : undefined;
  } catch (error) {
    if (errorCode(error) === "UNDECODABLE") return undefined;
    throw error;
  }
}

export function rewrite({ settings }: VaultParts, file: VaultFile, move: Move): { bytes: Buffer; count: number } {
  const note = readableNote(file);
  if (!note) return { bytes: file.bytes, count: 0 };
  const { text, count } = relink(note.text, file.path, move);
  if (count === 0) return { bytes: file.bytes, count };
  requireSoundFrontmatter(file.path, note.text, text, settings.maxFrontmatterBytes);
  return { bytes: encodeNote(text, note.form), count };
}

/** The surveyed notes that do need a change. */
export async function needingChange(parts: VaultParts, linkers: string[], move: Move): Promise<string[]> {
  const paths: string[] = [];
  for (const path of linkers) {
    const file = await parts.vault.peek(path);
    if (file && rewrite(parts, file, move).count > 0) paths.push(path);
    await setImmediate();
  }
  return paths;
}
