import { setImmediate } from "node:timers/promises";
import * as z from "zod";
import { HiveError } from "../../../common/errors.ts";
import { counted } from "../../../common/wording.ts";
import { inSlices } from "../../async/slices.ts";
import { encodeNote } from "../../text/encoding.ts";
import { splitLines } from "../../text/lines.ts";
import { asNote, requireNoteSize, type VaultFile } from "../../vault/note.ts";
import { requireSoundFrontmatter } from "../../vault/write/frontmatter-rules.ts";
import type { FileChange } from "../../vault/write/writer.ts";
import { changeParameters, optionalText, type Services } from "../parts.ts";
import { NOTICE_BYTES } from "../pipeline/reply-budget.ts";
import { type Call, defineTool, type Tool } from "../tool.ts";
import { originOf } from "./edit-note.ts";
import { scanned } from "./move-links.ts";
import { stillUsing, unknownName } from "./rewrite-remarks.ts";
import { type RewriteRule, rewriteRule } from "./rewrite-rule.ts";
import { shorten } from "./search-reply.ts";

type Parts = Pick<Services, "settings" | "vault" | "writer" | "commits" | "index" | "selects" | "documents">;

interface Rewritten extends FileChange {
  before: VaultFile;
  after: Buffer;
  places: number;
}

const PREVIEWED_NOTES = 50;
const NAMED_NOTES = 10;
const CONTEXT_CHARACTERS = 40;

const undoHint = (id: string) => `To take it back: hive undo ${id}`;

function named(items: string[]): string {
  return (
    items.slice(0, NAMED_NOTES).join(", ") +
    (items.length > NAMED_NOTES ? ` and ${items.length - NAMED_NOTES} more` : "")
  );
}

function extent(files: Rewritten[]): string {
  return `${counted(
    files.reduce((sum, { places }) => sum + places, 0),
    "place",
  )} in ${counted(files.length, "note")}`;
}

/** Undefined when the rule leaves the note as it is. */
function rewritten({ settings }: Parts, rule: RewriteRule, before: VaultFile): Rewritten | undefined {
  const note = asNote(before);
  const { text, places } = rule.apply(note.text);
  if (text === note.text) return undefined;
  requireSoundFrontmatter(note.path, note.text, text, settings.maxFrontmatterBytes);
  const after = encodeNote(text, note.form);
  requireNoteSize("the result", after.length, settings.maxNoteBytes);
  return { path: note.path, before, after, places };
}

/** Works out each note's change from its file. `obstacles` names the notes that need one and cannot have it. */
async function survey(
  parts: Parts,
  call: Call,
  rule: RewriteRule,
  paths: string[],
): Promise<{ files: Rewritten[]; obstacles: string[] }> {
  const files: Rewritten[] = [];
  const obstacles: string[] = [];
  for (const path of paths) {
    await setImmediate();
    call.signal.throwIfAborted();
    try {
      const note = await parts.vault.read(path);
      const file = note && rewritten(parts, rule, note);
      if (!file) continue;
      if (!call.access.readOnly && !call.access.canWrite(path)) obstacles.push(`${path} (outside HIVE_WRITABLE_PATHS)`);
      else if ((note.owner.mode & 0o222) === 0) obstacles.push(`${path} (marked read-only)`);
      else files.push(file);
    } catch (error) {
      if (!(error instanceof HiveError)) throw error;
      obstacles.push(`${path} (${error.message.replace(/^Nothing was written: |\.$/g, "")})`);
    }
  }
  return { files, obstacles };
}

/** The note, and the first of its lines that changes. */
function previewOf({ path, before, after, places }: Rewritten): string {
  const [old = [], fresh = []] = [before, { ...before, bytes: after }].map((file) => splitLines(asNote(file).text));
  const at = Math.max(
    0,
    old.findIndex((line, index) => line !== fresh[index]),
  );
  const [was = "", is = ""] = [old[at], fresh[at]];
  let column = 0;
  while (column < was.length && was[column] === is[column]) column++;
  const part = (line: string) =>
    shorten(
      line.slice(Math.max(0, column - CONTEXT_CHARACTERS)).replace(/^\p{Surrogate}/u, ""),
      3 * CONTEXT_CHARACTERS,
    );
  return `- ${path}:${at + 1}${places > 1 ? ` (${places} places)` : ""}: ${part(was)} → ${part(is)}`;
}

async function preview(
  rule: RewriteRule,
  files: Rewritten[],
  remarks: string[],
  { budget, signal }: Call,
): Promise<string> {
  const head = `Preview: ${rule.action}, ${extent(files)}. Nothing was changed; repeat with apply=true.`;
  const lines: string[] = [];
  let free = budget - NOTICE_BYTES - Buffer.byteLength([head, ...remarks].join("\n"));
  const show = (file: Rewritten) => {
    const line = previewOf(file);
    free -= Buffer.byteLength(line) + 1;
    if (free >= 0) lines.push(line);
  };
  await inSlices(files.slice(0, PREVIEWED_NOTES), show, signal);
  if (lines.length < files.length) lines.push(`… and ${counted(files.length - lines.length, "more note")}.`);
  return [head, ...remarks, ...lines].join("\n");
}

export function rewriteTool(parts: Parts): Tool {
  const { settings, writer, commits, index, selects } = parts;
  return defineTool({
    name: "vault_rewrite",
    toolset: "vault",
    effect: "write",
    description:
      "Replace text, or rename a tag (nested ones too) or a property, in many notes: all or none. Previews unless apply=true.",
    input: {
      find: optionalText("Exact text."),
      tag: z.string().default(""),
      property: z.string().default(""),
      replace: z.string().describe("The new text or name."),
      where: optionalText("Picks the notes, as in vault_select. Default: all."),
      apply: z.boolean().default(false),
      idempotency_key: changeParameters.idempotency_key,
    },
    aliases: { to: "replace", filter: "where" },
    onlyReads: ({ apply }) => !apply,
    async run(args, call) {
      const { access, signal } = call;
      const rule = rewriteRule(args, settings);
      await parts.documents.flushNotes();
      await scanned(index, signal);
      const picked = await selects.notesWhere(args.where, rule.mayChange, access, signal);
      if (picked.partial)
        throw new HiveError("BUSY", "Nothing was changed: the vault is being scanned. Try again in a moment.");
      const { files, obstacles } = await survey(parts, call, rule, picked.paths);
      const using = await stillUsing(parts, call, rule);
      const blocked = `${counted(obstacles.length, "note")} cannot be changed: ${named(obstacles)}. Mend that, or narrow where.`;
      const remarks = [
        ...picked.notices,
        ...(picked.unread.length > 0
          ? [`Left out, because they cannot be read as text: ${named(picked.unread)}.`]
          : []),
        ...(using.length > 0
          ? [`These bases, canvases or query blocks hold it too, and stay as they are: ${named(using)}.`]
          : []),
      ];
      if (obstacles.length > 0 && args.apply) throw new HiveError("INVALID_REQUEST", `Nothing was changed. ${blocked}`);
      if (obstacles.length > 0) remarks.unshift(`Applying would be refused, since ${blocked}`);
      else if (files.length === 0)
        return [`No note needs a change to ${rule.action}.${await unknownName(parts, call, rule)}`, ...remarks].join(
          "\n",
        );
      if (!args.apply) return preview(rule, files, remarks, call);

      const paths = files.map(({ path }) => path);
      const done = await writer.change(paths, originOf(call), async (current) => {
        const planned: Rewritten[] = [];
        const replan = ([at, file]: [number, VaultFile | undefined]) => {
          const known = files[at];
          const change =
            file &&
            (file.version === known?.before.version ? { ...known, before: file } : rewritten(parts, rule, file));
          if (change) planned.push(change);
        };
        await inSlices(current.entries(), replan, signal);
        const summary = `Changed ${extent(planned)}: ${rule.action}.`;
        return {
          files: planned,
          subject: `${rule.action} in ${counted(planned.length, "note")}`,
          summary,
          reply: [summary, ...remarks].join("\n"),
          replyWithId: (id: string) => [summary, undoHint(id), ...remarks].join("\n"),
        };
      });
      const undo = done.changeId ? [undoHint(done.changeId)] : [];
      return [done.summary + (await commits.commitNow(paths, signal, access)), ...undo, ...remarks].join("\n");
    },
  });
}
