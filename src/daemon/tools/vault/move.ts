import { readdirSync } from "node:fs";
import { join, posix } from "node:path";
import { setImmediate, setTimeout as sleep } from "node:timers/promises";
import * as z from "zod";
import { errorCode, HiveError } from "../../../common/errors.ts";
import { counted } from "../../../common/wording.ts";
import { finishInSlices } from "../../async/slices.ts";
import { foldLookalikes, foldName } from "../../text/characters.ts";
import { encodeNote } from "../../text/encoding.ts";
import { isCanvas } from "../../text/markdown/canvas-links.ts";
import { type Move, relink } from "../../text/markdown/relink.ts";
import { moveSubject } from "../../vault/git/message.ts";
import { checkNewName } from "../../vault/new-name.ts";
import { asNote, type Note, type VaultFile } from "../../vault/note.ts";
import { namesOtherFile, parentOf } from "../../vault/paths.ts";
import type { Location } from "../../vault/vault.ts";
import { childPath, isNote } from "../../vault/walk.ts";
import { requireSoundFrontmatter } from "../../vault/write/frontmatter-rules.ts";
import type { FileChange } from "../../vault/write/writer.ts";
import { changeParameters, projectParameter, type Services } from "../parts.ts";
import { type Call, defineTool, type Tool } from "../tool.ts";
import { originOf, requireChangeable } from "./edit-note.ts";

type Parts = Pick<Services, "settings" | "vault" | "writer" | "commits" | "index">;

const SCAN_PATIENCE_MS = 15_000;

/** Links can be missing during the first scan, and during the short one that follows a new folder. */
async function scanned(index: Services["index"], signal: AbortSignal): Promise<void> {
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
async function survey(parts: Parts, call: Call, from: string, to: string): Promise<{ move: Move; linkers: string[] }> {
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

/** The surveyed notes that do need a change. */
async function needingChange(parts: Parts, linkers: string[], move: Move): Promise<string[]> {
  const paths: string[] = [];
  for (const path of linkers) {
    const file = await parts.vault.peek(path);
    if (file && (await rewrite(parts, file, move)).count > 0) paths.push(path);
    await setImmediate();
  }
  return paths;
}

export function taken(path: string): HiveError {
  return new HiveError(
    "ALREADY_EXISTS",
    `Nothing was moved: ${path} already exists. Choose another name, or delete it first.`,
  );
}

/** In "Flow.excalidraw.md" the inner ending is part of the note's name, and links spell it without `.md`. */
function endsAlike(stem: string, typed: string): boolean {
  const ending = foldName(posix.extname(stem));
  return ending !== "" && ending === foldName(posix.extname(typed));
}

export function destination(
  { vault }: Pick<Services, "vault">,
  call: Call,
  source: Location,
  args: { project: string; to: string },
): string {
  const locate = (path: string) => vault.locate({ project: args.project, path }, call.access);
  const name = posix.basename(source.path);
  let typed = args.to.replaceAll("\\", "/");
  const first = locate(typed);
  if (first.kind === "folder") typed = join(vault.root, first.spelt, name);
  else if (typed.endsWith("/")) typed += name;
  else if (!isNote(name) && !namesOtherFile(typed) && !foldName(typed).endsWith(foldName(posix.extname(name)))) {
    typed += posix.extname(name);
  } else if (isNote(name) && !isNote(typed) && endsAlike(name.slice(0, -".md".length), typed)) typed += ".md";
  const target = locate(typed);
  requireChangeable(target, call);
  const typedName = posix.basename(typed.replaceAll("\\", "/")).normalize("NFC");
  let { path } = target;
  if (target.kind === "file") {
    const respelt = [typedName, typedName + posix.extname(name)].find(
      (other) => foldLookalikes(other) === foldLookalikes(name),
    );
    if (path !== source.path) throw taken(target.label);
    if (!respelt || respelt === name) throw new HiveError("INVALID_REQUEST", `${source.label} is already there.`);
    path = childPath(parentOf(path), respelt);
    // A name that finds nothing on disk gains `.md`, which an attachment must not.
  } else if (!isNote(name) && !isNote(typedName)) path = path.replace(/\.md$/, "");
  call.access.requireWritable(path);
  return path;
}

const NAMED = 20;
const ATTEMPTS = 4;

export function moveTool(parts: Parts): Tool {
  return defineTool({
    name: "vault_move",
    toolset: "vault",
    effect: "write",
    description: "Move or rename a note or attachment, and rewrite the links to it, in one commit.",
    input: {
      project: projectParameter,
      path: z.string().min(1),
      to: z.string().min(1).describe("Read like path. A folder keeps the name."),
      idempotency_key: changeParameters.idempotency_key,
    },
    aliases: { from: "path", source: "path", old_path: "path", destination: "to", new_path: "to", target: "to" },
    async run(args, call) {
      const source = await parts.vault.locateFile(args, call.access);
      requireChangeable(source, call);
      if (parts.vault.isSymlink(source)) {
        throw new HiveError(
          "INVALID_REQUEST",
          `${source.label} is a symlink to ${source.path}. Name that file to move it.`,
        );
      }
      const to = destination(parts, call, source, args);
      for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
        const reply = await tryMove(parts, call, source, to);
        if (reply) return reply;
      }
      throw new HiveError("BUSY", `Nothing was moved: new links to ${source.label} keep appearing. Try again.`);
    },
  });
}

function named(paths: readonly string[]): string {
  return paths.slice(0, NAMED).join(", ") + (paths.length > NAMED ? ` and ${paths.length - NAMED} more` : "");
}

/** Resolves to nothing, with nothing changed, if another note gained a link while the move waited for its turn. */
async function tryMove(parts: Parts, call: Call, source: Location, to: string): Promise<string | undefined> {
  const { vault, writer, commits } = parts;
  const from = source.path;
  const first = await survey(parts, call, from, to);
  const linking = await needingChange(parts, first.linkers, first.move);
  const locked = linking.filter((path) => !call.access.canWrite(path));
  if (locked.length > 0) {
    const cause = `links would have to change in ${named(locked)}, which you may not write (HIVE_WRITABLE_PATHS)`;
    throw new HiveError("FORBIDDEN", `Nothing was moved: ${cause}. Ask the user to move it.`);
  }

  const warnings = checkNewName(vault.root, to);
  if (isNote(from) && !isNote(to))
    warnings.push(`Warning: without .md, ${to} is no longer a note, and is not searched.`);
  const paths = [from, to, ...linking];
  const subject = moveSubject(from, to);
  const done = await writer.change(paths, originOf(call), async ([moved, occupant, ...notes]) => {
    if (!moved) throw await vault.notFound(source, call.access);
    const oneFile = occupant !== undefined && foldName(from) === foldName(to) && !isListed(vault.root, to);
    if (occupant && !oneFile) throw taken(to);
    const { move, linkers } = await survey(parts, call, from, to);
    const planned = new Set(linking);
    const late = await needingChange(
      parts,
      linkers.filter((path) => !planned.has(path)),
      move,
    );
    if (late.length > 0) return { files: [], subject, reply: "" };

    const own = await rewrite(parts, moved, move);
    const rewritten: FileChange[] = [];
    let count = own.count;
    for (const before of notes.filter((note) => note !== undefined)) {
      const { bytes, count: links } = await rewrite(parts, before, move);
      if (links > 0) rewritten.push({ path: before.path, before, after: bytes });
      count += links;
      await setImmediate();
    }
    const holders = [...(own.count > 0 ? [to] : []), ...rewritten.map(({ path }) => path)];
    const rewrote = count > 0 ? [`Rewrote ${counted(count, "link")} in ${named(holders)}.`] : [];
    const links = [...rewrote, ...warnings].map((line) => `\n${line}`).join("");
    const summary = `Moved ${from} to ${to}.`;
    const files: FileChange[] = oneFile
      ? [{ path: from, before: moved, after: own.bytes }, ...rewritten]
      : [
          { path: to, before: undefined, after: own.bytes, owner: moved.owner, movedFrom: from },
          ...rewritten,
          { path: from, before: moved, after: undefined },
        ];
    return { files, subject, reply: summary + links, summary, links, oneFile };
  });
  if (!done.summary) return undefined;
  if (done.oneFile) await writer.respell(from, to, originOf(call));
  return done.summary + (await commits.commitNow(paths, call.signal, call.access)) + done.links;
}

/** False for a name that opens a file only because the disk ignores letter case. */
function isListed(root: string, path: string): boolean {
  return readdirSync(join(root, parentOf(path))).includes(posix.basename(path));
}
