/** Finds the notes and canvases whose links a move changes, and rewrites them. */
import { posix } from "node:path";
import { setImmediate, setTimeout as sleep } from "node:timers/promises";
import { errorCode, HiveError } from "../../../common/errors.ts";
import { finishInSlices } from "../../async/slices.ts";
import { encodeNote } from "../../text/encoding.ts";
import { isCanvas } from "../../text/markdown/canvas-links.ts";
import { type Move, relink } from "../../text/markdown/relink.ts";
import { asNote, type Note, type VaultFile } from "../../vault/note.ts";
import { isNote } from "../../vault/walk.ts";
import { requireSoundFrontmatter } from "../../vault/write/frontmatter-rules.ts";
import type { Services } from "../parts.ts";
import type { Call } from "../tool.ts";
import type { Relocation } from "./move-paths.ts";

type Parts = Pick<Services, "settings" | "vault" | "index">;

const SCAN_PATIENCE_MS = 15_000;

/** Links can be missing during the first scan, and during the short one that follows a new folder. */
export async function scanned(index: Services["index"], signal: AbortSignal): Promise<void> {
  const until = Date.now() + SCAN_PATIENCE_MS;
  while (index.status().indexing) {
    if (Date.now() > until) {
      throw new HiveError("BUSY", "Nothing was changed: the vault is still being scanned. Try again in a moment.");
    }
    await sleep(20, undefined, { signal });
  }
}

/** The move as links see it, and the notes whose links it may change: also those that a new name could capture. */
export async function survey(parts: Parts, call: Call, what: Relocation): Promise<{ move: Move; linkers: string[] }> {
  const { index } = parts;
  const { access, signal } = call;
  await scanned(index, signal);
  const before = await index.resolver(access, signal);
  const targets = new Set(what.files.map(({ from }) => from));
  for (const name of new Set(what.files.map(({ to }) => posix.basename(to).replace(/\.md$/i, "")))) {
    for (const namesake of await index.filesNamed(name, access, signal)) targets.add(namesake);
    await setImmediate();
  }
  // A canvas that is no valid JSON has no links in the index, but they can still be rewritten.
  const unindexed = index.status().skipped.filter(({ path }) => isCanvas(path) && access.canSee(path));
  const linkers = new Set(unindexed.map(({ path }) => path));
  for (const path of targets) {
    for (const link of await index.backlinks(path, access, signal)) linkers.add(link.path);
    await setImmediate();
  }
  if (index.status().indexing) return survey(parts, call, what);
  const moved = new Map(what.files.map(({ from, to }) => [from.normalize("NFC"), to]));
  const folder = what.isFolder ? what.from : undefined;
  return { move: { moved, to: what.to, folder, before, after: before.afterMove(moved) }, linkers: [...linkers] };
}

/** An attachment, or a note that cannot be decoded, is never rewritten. */
function readableNote(file: VaultFile): Note | undefined {
  try {
    return isNote(file.path) || isCanvas(file.path) ? asNote(file) : undefined;
  } catch (error) {
    if (errorCode(error) === "UNDECODABLE") return undefined;
    throw error;
  }
}

export async function rewrite(
  { settings }: Pick<Services, "settings">,
  file: VaultFile,
  move: Move,
): Promise<{ bytes: Buffer; count: number }> {
  const note = readableNote(file);
  if (!note) return { bytes: file.bytes, count: 0 };
  const { text, count } = await finishInSlices(relink(note.text, file.path, move));
  if (count === 0) return { bytes: file.bytes, count };
  requireSoundFrontmatter(file.path, note.text, text, settings.maxFrontmatterBytes);
  return { bytes: encodeNote(text, note.form), count };
}

/** Of the files that stay where they are, those that do need a change, and those too large or locked to tell. */
export async function needingChange(parts: Parts, candidates: readonly string[], move: Move) {
  const linking: string[] = [];
  const unread: string[] = [];
  for (const path of candidates.filter((path) => !move.moved.has(path.normalize("NFC")))) {
    const file = await parts.vault.peek(path).catch((error: unknown) => {
      if (!isCanvas(path)) throw error;
      unread.push(path);
    });
    if (file && (await rewrite(parts, file, move)).count > 0) linking.push(path);
    await setImmediate();
  }
  return { linking, unread };
}
