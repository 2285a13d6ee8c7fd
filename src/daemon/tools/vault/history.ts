import * as z from "zod";
import { HiveError } from "../../../common/errors.ts";
import { retentionText } from "../../../common/protocol/activity.ts";
import { describeDifference } from "../../text/diff/describe.ts";
import { decodeNote } from "../../text/encoding.ts";
import type { VaultFile } from "../../vault/note.ts";
import { type Address, type Location, requireNotFolder } from "../../vault/vault.ts";
import { changeId } from "../../vault/versions/change-reader.ts";
import { digestOf } from "../../vault/versions/stored-texts.ts";
import { type Version, versionsOf } from "../../vault/versions/versions.ts";
import { changeParameters, optionalText, projectParameter, type Services } from "../parts.ts";
import { type Call, defineTool, type Tool } from "../tool.ts";
import { changeConfirmed, originOf, requireChangeable } from "./edit-note.ts";
import { page } from "./paging.ts";

type Sources = Pick<Services, "settings" | "vault" | "writer" | "commits">;
type Parts = Sources & Pick<Services, "editor">;

const LISTED = 30;
const MAX_DIFF_LINES = 20_000;
const MIN_ID_LENGTH = 4;

const isCommit = ({ source }: Version) => source === "git";
const shortId = (version: Version) => (isCommit(version) ? version.id.slice(0, 8) : version.id);

export function historyTool(parts: Parts): Tool {
  return defineTool({
    name: "vault_history",
    toolset: "vault",
    effect: "write",
    description: "List a file's versions and who made each; show, diff or restore one, also after a delete.",
    input: {
      project: projectParameter,
      path: z.string().min(1),
      action: z.enum(["list", "show", "diff", "restore"]).optional().describe("Default: list, or show with version."),
      version: optionalText("An id from the list. Default: the newest."),
      offset: z.number().int().min(0).default(0),
      column: z.number().int().min(0).default(0),
      idempotency_key: changeParameters.idempotency_key,
    },
    aliases: { revision: "version", hash: "version", mode: "action" },
    onlyReads: ({ action }) => action !== "restore",
    async run(args, call) {
      const { location, versions } = await findVersions(parts, args, call);
      const action = args.action ?? (args.version ? "show" : "list");
      if (action === "list") return list(parts, location, versions, args.offset);
      const version = await pick(parts, location, versions, args.version);
      if (action === "restore") return restore(parts, call, location, versions, version);
      const text = action === "show" ? await textOf(version, location) : await diff(location, versions, version);
      return page(text, { ...args, maxLines: 0, budget: call.budget }).shown;
    },
  });
}

/** The list of a file's versions, for a tool that hosts run without asking. */
export async function historyList(parts: Sources, args: Address & { offset: number }, call: Call): Promise<string> {
  const { location, versions } = await findVersions(parts, args, call);
  return list(parts, location, versions, args.offset);
}

async function findVersions(parts: Sources, address: Address, { access, signal }: Call) {
  const location = parts.vault.locate(address, access);
  requireNotFolder(location);
  const readings = location.visible ? [location] : [];
  // A name that finds nothing on disk gains `.md`, which a deleted attachment never had.
  if (location.visible && location.kind === "absent" && !/\.md$/i.test(address.path)) {
    const bare = (name: string) => name.replace(/\.md$/, "");
    const other = { ...location, path: bare(location.path), spelt: bare(location.spelt), label: bare(location.label) };
    if (other.path !== location.path && access.canSee(other.path) && access.canSee(other.spelt)) readings.push(other);
  }
  for (const reading of readings) {
    const versions = await versionsOf(parts, reading.path, access, signal);
    if (versions.length > 0 || reading.kind === "file") return { location: reading, versions };
  }
  throw await parts.vault.notFound(location, access);
}

function list({ writer }: Sources, { path, kind }: Location, all: Version[], offset: number): string {
  const versions = all.filter(({ listed }) => listed);
  const bounds = retentionText(writer.changeLog.retention());
  if (versions.length === 0) return `${path} has no earlier versions in git or in the change log. ${bounds}`;
  const lines = versions.slice(offset, offset + LISTED).map((version) => {
    const time = `${new Date(version.at).toISOString().slice(0, 16)}Z`;
    return `- ${shortId(version)} ${time} ${version.author}: ${version.event}`;
  });
  if (offset + LISTED < versions.length) lines.push(`Continue with offset=${offset + LISTED}.`);
  else if (!versions.every(isCommit)) lines.push(bounds);
  const state = kind === "absent" ? ' (absent now; vault_history with action="restore" brings it back)' : "";
  return [`Versions of ${path}${state}, newest first:`, ...lines].join("\n");
}

/** Only one of the file's own versions can be named, which keeps every other commit and path out of reach. */
async function pick(parts: Parts, location: Location, versions: Version[], typed: string): Promise<Version> {
  const { label } = location;
  const id = typed.trim().toLowerCase();
  const fits = (version: Version) =>
    version.id === id ||
    version.alias === id ||
    (isCommit(version) && id.length >= MIN_ID_LENGTH && version.id.startsWith(id));
  const [version, rival] = id ? versions.filter(fits) : [await newest(parts, location, versions)];
  if (rival) throw new HiveError("AMBIGUOUS", `Several versions of ${label} start with ${id}. Give more of the id.`);
  if (version) return version;
  throw new HiveError(
    "NOT_FOUND",
    `${label} has no version${id && ` '${id}'`}. Leave action and version out to list them.`,
  );
}

/** An absent file's last text. For a present one its last commit, or without one the text before the present one. */
async function newest({ vault }: Parts, { path, kind }: Location, versions: Version[]): Promise<Version | undefined> {
  // Unlisted versions count too: without them, an older text that git never took would pass for the last.
  const [first, second] = versions;
  if (kind === "absent") {
    // Git's record of a deletion holds the last committed text, and the log's the text that really went.
    const isStale = first?.removed && isCommit(first) && second && !isCommit(second) && second.digest !== first.digest;
    return isStale ? second : first;
  }
  const commit = versions.find(isCommit);
  const file = commit ? undefined : await vault.peek(path);
  const present = file && digestOf(file.bytes);
  return commit ?? versions.find(({ digest }) => digest !== present) ?? first;
}

async function textOf(version: Version, { label }: Location): Promise<string> {
  return decodeNote(await version.bytes(), `version ${shortId(version)} of ${label}`).text;
}

/** What a logged change did to the text that it found, or what a commit changed in the one before it. */
async function diff(location: Location, versions: Version[], version: Version): Promise<string> {
  const text = await textOf(version, location);
  const earlier = versions.slice(versions.indexOf(version) + 1).find((older) => isCommit(older) || !isCommit(version));
  let before = "";
  if (version.previous) before = decodeNote(version.previous(), location.label).text;
  else if (earlier && !version.event.startsWith("created")) before = await textOf(earlier, location);
  const [old, current] = version.removed ? [text, ""] : [before, text];
  return describeDifference(old, current, MAX_DIFF_LINES) || `Version ${shortId(version)} changed no text.`;
}

/**
 * Where git converts line endings, a commit does not say which the note had. The change log does if it saw that text.
 * Otherwise the note keeps those that it has, and an absent one gets those of a checkout.
 */
async function bytesToRestore(parts: Parts, call: Call, versions: Version[], version: Version) {
  const bytes = await version.bytes();
  const converts = isCommit(version) && (await parts.commits.queries.log(call.signal)?.convertsLineEndings());
  if (!converts || bytes.includes(0) || bytes.includes("\r")) return () => bytes;
  const logged = await versions.find((other) => !isCommit(other) && other.digest === digestOf(bytes))?.bytes();
  const converted = Buffer.from(bytes.toString("latin1").replaceAll("\n", "\r\n"), "latin1");
  return (present: VaultFile | undefined) => logged ?? (present?.bytes.includes("\r\n") === false ? bytes : converted);
}

async function restore(parts: Parts, call: Call, location: Location, versions: Version[], version: Version) {
  requireChangeable(location, call);
  const { path, label } = location;
  const bytesFor = await bytesToRestore(parts, call, versions, version);
  const subject = `restore ${label} to ${shortId(version)}`;
  const done = await changeConfirmed(parts, path, originOf(call), async (before, confirm) => {
    const after = bytesFor(before);
    if (before?.bytes.equals(after)) {
      return { files: [], subject, reply: `${label} already equals version ${shortId(version)}.` };
    }
    confirm(after, `restore version ${shortId(version)}`);
    const reply = `Restored ${label} to version ${shortId(version)}.`;
    return { files: [{ path, before, after, owner: version.owner }], subject, reply, before };
  });
  if (!done.changeId) return done.reply;
  const suffix = await parts.commits.commitNow([path], call.signal, call.access);
  const replaced = done.before && digestOf(done.before.bytes);
  if (!replaced || versions.some((other) => isCommit(other) && other.digest === replaced)) return done.reply + suffix;
  const kept = parts.writer.changeLog.read((reader) => reader.ofPath(path)).find(({ digest }) => digest === replaced);
  if (!kept) return done.reply + suffix;
  const days = parts.settings.historyDays;
  return `${done.reply}${suffix}\nThe text that it replaced was not in git. It is kept for ${days} days as version ${changeId(kept.id)}.`;
}
