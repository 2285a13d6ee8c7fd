import { readdirSync } from "node:fs";
import { join, posix } from "node:path";
import { setImmediate } from "node:timers/promises";
import * as z from "zod";
import { HiveError } from "../../../common/errors.ts";
import { counted } from "../../../common/wording.ts";
import { moveSubject } from "../../vault/git/message.ts";
import { foldName, parentOf } from "../../vault/paths.ts";
import type { Location } from "../../vault/vault.ts";
import type { FileChange } from "../../vault/write/writer.ts";
import { type Call, defineTool, type Tool } from "../tool.ts";
import { originOf, requireChangeable } from "./edit-note.ts";
import { destination, taken } from "./move-destination.ts";
import { needingChange, rewrite, survey } from "./move-links.ts";
import { changeParameters, projectParameter, type VaultParts } from "./parts.ts";

const NAMED = 20;
const ATTEMPTS = 4;

export function moveTool(parts: VaultParts): Tool {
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
async function tryMove(parts: VaultParts, call: Call, source: Location, to: string): Promise<string | undefined> {
  const { vault, writer, history } = parts;
  const from = source.path;
  const first = await survey(parts, call, from, to);
  const linking = await needingChange(parts, first.linkers, first.move);
  const locked = linking.filter((path) => !call.access.canWrite(path));
  if (locked.length > 0) {
    const cause = `links would have to change in ${named(locked)}, which you may not write (HIVE_WRITABLE_PATHS)`;
    throw new HiveError("FORBIDDEN", `Nothing was moved: ${cause}. Ask the user to move it.`);
  }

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

    const own = rewrite(parts, moved, move);
    const rewritten: FileChange[] = [];
    let count = own.count;
    for (const before of notes.filter((note) => note !== undefined)) {
      const { bytes, count: links } = rewrite(parts, before, move);
      if (links > 0) rewritten.push({ path: before.path, before, after: bytes });
      count += links;
      await setImmediate();
    }
    const holders = [...(own.count > 0 ? [to] : []), ...rewritten.map(({ path }) => path)];
    const links = count > 0 ? `\nRewrote ${counted(count, "link")} in ${named(holders)}.` : "";
    const summary = `Moved ${from} to ${to}.`;
    const files: FileChange[] = oneFile
      ? [{ path: from, before: moved, after: own.bytes }, ...rewritten]
      : [
          { path: to, before: undefined, after: own.bytes, owner: moved.owner },
          ...rewritten,
          { path: from, before: moved, after: undefined },
        ];
    return { files, subject, reply: summary + links, summary, links, oneFile };
  });
  if (!done.summary) return undefined;
  if (done.oneFile) await writer.respell(from, to, originOf(call));
  return done.summary + (await history.commitNow(paths, call.signal, call.access)) + done.links;
}

/** False for a name that opens a file only because the disk ignores letter case. */
function isListed(root: string, path: string): boolean {
  return readdirSync(join(root, parentOf(path))).includes(posix.basename(path));
}
