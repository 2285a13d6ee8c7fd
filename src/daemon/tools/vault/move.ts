import { readdirSync } from "node:fs";
import { join, posix } from "node:path";
import { setImmediate } from "node:timers/promises";
import * as z from "zod";
import { HiveError } from "../../../common/errors.ts";
import { counted } from "../../../common/wording.ts";
import { foldName } from "../../text/characters.ts";
import type { Move } from "../../text/markdown/relink.ts";
import { moveSubject } from "../../vault/git/message.ts";
import { checkNewName } from "../../vault/new-name.ts";
import type { VaultFile } from "../../vault/note.ts";
import { parentOf } from "../../vault/paths.ts";
import { isNote } from "../../vault/walk.ts";
import type { FileChange } from "../../vault/write/writer.ts";
import { changeParameters, projectParameter, type Services } from "../parts.ts";
import { type Call, defineTool, type Tool } from "../tool.ts";
import { originOf } from "./edit-note.ts";
import { needingChange, rewrite, survey } from "./move-links.ts";
import { moveEmptyFolders, type Relocation, relocation, taken } from "./move-paths.ts";

type Parts = Pick<Services, "settings" | "vault" | "writer" | "commits" | "index" | "sharing" | "documents">;

const NAMED = 20;
const ATTEMPTS = 4;

export function moveTool(parts: Parts): Tool {
  return defineTool({
    name: "vault_move",
    toolset: "vault",
    effect: "write",
    description: "Move or rename a note, attachment or folder, and rewrite the links to it, in one commit.",
    input: {
      project: projectParameter,
      path: z.string().min(1),
      to: z.string().min(1).describe("Read like path. A folder keeps the name."),
      idempotency_key: changeParameters.idempotency_key,
    },
    aliases: { from: "path", source: "path", old_path: "path", destination: "to", new_path: "to", target: "to" },
    async run(args, call) {
      for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
        const source = parts.vault.locate(args, call.access);
        if (source.kind === "absent") throw await parts.vault.notFound(source, call.access);
        const reply = await tryMove(parts, call, await relocation(parts, call, source, args));
        if (reply) return reply;
      }
      throw new HiveError("BUSY", `Nothing was moved: ${args.path} or the links to it keep changing. Try again.`);
    },
  });
}

function named(paths: readonly string[]): string {
  return paths.slice(0, NAMED).join(", ") + (paths.length > NAMED ? ` and ${paths.length - NAMED} more` : "");
}

function nameWarnings(root: string, { from, to, isFolder }: Relocation): string[] {
  if (isFolder) return checkNewName(root, `${to}/`);
  const lost =
    isNote(from) && !isNote(to) ? [`Warning: without .md, ${to} is no longer a note, and is not searched.`] : [];
  return [...checkNewName(root, to), ...lost];
}

/** Each file's change, with the removals last, and where links were rewritten. Nothing if a file has gone. */
async function planFiles(
  parts: Parts,
  what: Relocation,
  linking: string[],
  move: Move,
  current: Map<string, VaultFile | undefined>,
) {
  const written: FileChange[] = [];
  const removed: FileChange[] = [];
  const holders: string[] = [];
  let links = 0;
  let respells = false;
  for (const { from, to } of [...what.files, ...linking.map((path) => ({ from: path, to: path }))]) {
    const before = current.get(from);
    if (!before) return undefined;
    const { bytes: after, count } = await rewrite(parts, before, move);
    links += count;
    if (count > 0) holders.push(to);
    if (from === to) written.push({ path: from, before, after });
    else if (!current.get(to)) {
      written.push({ path: to, before: undefined, after, owner: before.owner, movedFrom: from });
      removed.push({ path: from, before, after: undefined });
    } else if (!what.isFolder && foldName(from) === foldName(to) && !isListed(parts.vault.root, to)) {
      respells = true;
      written.push({ path: from, before, after });
    } else throw taken(to);
    await setImmediate();
  }
  return { files: [...written, ...removed], holders, links, respells };
}

/** Resolves to nothing, with nothing changed, if a file went or gained a link while the move waited for its turn. */
async function tryMove(parts: Parts, call: Call, what: Relocation): Promise<string | undefined> {
  const { vault, writer, commits } = parts;
  const { from, to } = what;
  const moving = what.files.flatMap((file) => [file.from, file.to]);
  for (const path of moving) call.access.requireWritable(path);
  const warnings = nameWarnings(vault.root, what);
  await parts.documents.flushNotes();
  const first = await survey(parts, call, what);
  const { linking, unread } = await needingChange(parts, first.linkers, first.move);
  const locked = linking.filter((path) => !call.access.canWrite(path));
  if (locked.length > 0) {
    const cause = `links would have to change in ${named(locked)}, which you may not write (HIVE_WRITABLE_PATHS)`;
    throw new HiveError("FORBIDDEN", `Nothing was moved: ${cause}. Ask the user to move it.`);
  }
  if (unread.length > 0)
    warnings.push(`Warning: ${named(unread)} cannot be read, so any links there stay as they are.`);

  const paths = [...moving, ...linking];
  const subject = moveSubject(from, to);
  const summary = `Moved ${from} to ${to}${what.isFolder ? ` (${counted(what.files.length, "file")})` : ""}.`;
  const done = await writer.change(paths, originOf(call), async (found) => {
    const { move, linkers } = await survey(parts, call, what);
    const planned = new Set(linking);
    const late = await needingChange(
      parts,
      linkers.filter((path) => !planned.has(path)),
      move,
    );
    const current = new Map(paths.map((path, at) => [path, found[at]]));
    const plan = late.linking.length === 0 ? await planFiles(parts, what, linking, move, current) : undefined;
    if (!plan) return { files: [], subject, reply: "", remarks: "", respells: false };
    const rewrote = plan.links > 0 ? [`Rewrote ${counted(plan.links, "link")} in ${named(plan.holders)}.`] : [];
    const remarks = [...rewrote, ...warnings].map((line) => `\n${line}`).join("");
    return { files: plan.files, subject, reply: summary + remarks, remarks, respells: plan.respells };
  });
  if (!done.reply) return undefined;
  if (done.respells) await writer.respell(from, to, originOf(call));
  moveEmptyFolders(vault.root, what);
  return summary + (await commits.commitNow(paths, call.signal, call.access)) + done.remarks;
}

/** False for a name that opens a file only because the disk ignores letter case. */
function isListed(root: string, path: string): boolean {
  return readdirSync(join(root, parentOf(path))).includes(posix.basename(path));
}
