/** The steps that all tools that change a note share, before and after the edit itself. */

import { HiveError } from "../../../common/errors.ts";
import { decodeNote, encodeNote, PLAIN_FORM } from "../../text/encoding.ts";
import { withLineEnding } from "../../text/lines.ts";
import { asNote, type Note, type VaultFile, versionOf } from "../../vault/note.ts";
import { type Location, requireNotFolder } from "../../vault/vault.ts";
import { requireSoundFrontmatter } from "../../vault/write/frontmatter-rules.ts";
import type { Done, Origin, Plan } from "../../vault/write/writer.ts";
import { suggestToNote } from "../editor/suggest-note.ts";
import type { Services } from "../parts.ts";
import { NOTICE_BYTES } from "../pipeline/reply-budget.ts";
import type { Call, Reply } from "../tool.ts";

type EditParts = Pick<Services, "settings" | "writer" | "editor" | "commits" | "readTracker">;

/** Thrown to leave the writer's queue, so that other saves go on while the person is being asked. */
class Unconfirmed extends Error {
  readonly ask: () => Promise<void>;

  constructor(ask: () => Promise<void>) {
    super();
    this.ask = ask;
  }
}

/** Like `writer.change` for one file. A plan that replaces all of it calls `confirm` first, and may be run again. */
export async function changeConfirmed<P extends Plan>(
  { writer, editor }: Pick<Services, "writer" | "editor">,
  path: string,
  origin: Origin & { signal: AbortSignal },
  plan: (before: VaultFile | undefined, confirm: (after: Uint8Array, reason: string) => void) => Promise<P>,
): Promise<Done<P>> {
  let confirmed: string | undefined;
  const attempt = () =>
    writer.change([path], origin, ([before]) =>
      plan(before, (after, reason) => {
        if (confirmed !== undefined) {
          if (before?.version === confirmed) return;
          throw new HiveError(
            "STALE",
            `Nothing was written: ${path} changed while the person was being asked. Read it again, then retry.`,
          );
        }
        const document = editor.shown(path);
        if (!document || !before || before.bytes.equals(after)) return;
        // The writer will refuse the change, whatever the person answers.
        if (origin.via === "tool" && editor.documents.takesOnlySuggestions(path)) return;
        const proposed = withLineEnding(decodeNote(Buffer.from(after), path).text, "\n");
        throw new Unconfirmed(async () => {
          await editor.confirm(document, { agent: origin.author, reason, propose: () => proposed }, origin.signal);
          confirmed = before.version;
        });
      }),
    );
  try {
    return await attempt();
  } catch (error) {
    if (!(error instanceof Unconfirmed)) throw error;
    await error.ask();
    return attempt();
  }
}

const UNCHANGED = " (unchanged: nothing was written or committed)";

export interface Terms {
  commit?: boolean | undefined;
  if_version?: string;
}

export interface Edit {
  text: string;
  /** The reply, without the part about git. */
  summary: string;
  subject: string;
  /** Lines that follow it, such as warnings. */
  remarks?: string[];
  /** The caller supplied all of the text, so it has seen all of it. */
  whole?: boolean;
}

export function versionText(version: string): string {
  return `version: ${version}`;
}

/** Takes a version alone, or the whole item that held it. */
export function expectedVersion({ if_version = "" }: Terms): string {
  return if_version.trim().replace(/^version:\s*/, "");
}

/** The note is longer than a reply, and the caller has read only a part of it. */
export function wasCut(readTracker: Services["readTracker"], call: Call, note: Note): boolean {
  return Buffer.byteLength(note.text) > call.budget - NOTICE_BYTES && readTracker.knowsPart(call.caller.id, note);
}

export function originOf(call: Call, held = false): Origin & { signal: AbortSignal } {
  const via = call.caller.isCommand ? "command" : "tool";
  return { author: call.caller.name, via, access: call.access, receipt: call.receipt, signal: call.signal, held };
}

export function requireChangeable(location: Location, call: Call): void {
  call.access.requireWritable(location.path, location.label);
  call.access.requireWritable(location.spelt, location.label);
  requireNotFolder(location);
}

/** Applies `edit` to the note's current text, in the writer's queue. `edit` gets undefined where there is no note. */
export async function editNote(
  { settings, writer, editor, commits, readTracker }: EditParts,
  call: Call,
  location: Location,
  terms: Terms,
  edit: (note: Note | undefined) => Edit | Promise<Edit>,
): Promise<Reply> {
  requireChangeable(location, call);
  const { path } = location;
  const held = terms.commit === false;
  const expected = expectedVersion(terms);

  const done = await changeConfirmed({ writer, editor }, path, originOf(call, held), async (before, confirm) => {
    const note = before && asNote(before);
    if (expected && note) readTracker.requireVersion(note, expected);
    if (expected && !note)
      throw new HiveError("STALE", `Nothing was written: ${path} no longer exists. Leave if_version out to create it.`);
    const { text, summary, subject, whole, remarks = [] } = await edit(note);
    if (note) requireSoundFrontmatter(path, note.text, text, settings.maxFrontmatterBytes);
    const after = encodeNote(text, note?.form ?? PLAIN_FORM);
    if (note && !call.caller.isCommand && editor.documents.takesOnlySuggestions(path)) {
      return { files: [], subject, reply: "", suggestion: { before: note.text, after: text } };
    }
    if (whole) confirm(after, "replace the whole note");
    const saved = { path, text, version: versionOf(after) };
    const known = whole || !note || expected !== "" || readTracker.knowsAll(call.caller.id, note);
    // A version shows that the caller has seen the text, so an edit made without reading it returns none.
    const extra = known ? [versionText(saved.version)] : [];
    const unchanged = before?.bytes.equals(after) ?? false;
    const tail = remarks.map((remark) => `\n${remark}`).join("");
    const reply = {
      texts: [summary + (unchanged ? UNCHANGED : commits.pendingSuffix(held, call.access)) + tail, ...extra],
    };
    const seen = known ? saved : undefined;
    const cut = expected !== "" && !whole && note !== undefined && wasCut(readTracker, call, note);
    return { files: [{ path, before, after }], subject, reply, summary, tail, extra, seen, cut, unchanged };
  });

  if (done.suggestion) return suggestToNote(editor, call, path, done.suggestion.before, done.suggestion.after);
  if (done.seen) readTracker.record(call.caller.id, done.seen, done.cut ? [0, 0] : undefined);
  // An edit that changed nothing is not committed: a commit takes the whole file, so it would hold only changes that
  // were held back.
  if (!terms.commit || done.unchanged) return done.reply;
  return {
    texts: [done.summary + (await commits.commitNow([path], call.signal, call.access)) + done.tail, ...done.extra],
  };
}
