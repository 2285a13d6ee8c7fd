import * as z from "zod";
import { HiveError } from "../../../common/errors.ts";
import { describeDifference } from "../../text/diff/describe.ts";
import { decodeNote } from "../../text/encoding.ts";
import { type Address, type Location, requireNotFolder } from "../../vault/vault.ts";
import { TRASH_DAYS } from "../../vault/versions/trash.ts";
import { keepUnlessCommitted, type Version, versionsOf } from "../../vault/versions/versions.ts";
import { changeParameters, optionalText, projectParameter, type Services } from "../parts.ts";
import { type Call, defineTool, type Tool } from "../tool.ts";
import { changeConfirmed, originOf, requireChangeable } from "./edit-note.ts";
import { page } from "./paging.ts";

type Parts = Pick<Services, "settings" | "vault" | "writer" | "editor" | "commits" | "trash">;

const LISTED = 30;
const MAX_DIFF_LINES = 20_000;
const MIN_ID_LENGTH = 4;

const isCommit = ({ id }: Version) => !id.startsWith("trash-");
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
      if (action === "list") return list(location, versions, args.offset);
      const version = pick(location, versions, args.version);
      if (action === "restore") return restore(parts, call, location, version);
      const text = action === "show" ? await textOf(version, location) : await diff(location, versions, version);
      return page(text, { ...args, maxLines: 0, budget: call.budget }).shown;
    },
  });
}

async function findVersions(parts: Parts, address: Address, { access, signal }: Call) {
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

function list({ path, kind }: Location, versions: Version[], offset: number): string {
  if (versions.length === 0) return `${path} has no earlier versions: it is in no git commit and not in the trash.`;
  const lines = versions.slice(offset, offset + LISTED).map((version) => {
    const time = `${new Date(version.at).toISOString().slice(0, 16)}Z`;
    return `- ${shortId(version)} ${time} ${version.author}: ${version.event}`;
  });
  const more = offset + LISTED < versions.length ? [`Continue with offset=${offset + LISTED}.`] : [];
  const state = kind === "absent" ? ' (absent now; action="restore" brings it back)' : "";
  return [`Versions of ${path}${state}, newest first:`, ...lines, ...more].join("\n");
}

/** Only a listed version can be named, which keeps every other commit and path out of reach. */
function pick({ label, kind }: Location, versions: Version[], typed: string): Version {
  const id = typed.trim().toLowerCase();
  const fits = (version: Version) =>
    version.id === id || (isCommit(version) && id.length >= MIN_ID_LENGTH && version.id.startsWith(id));
  const [version, rival] = id ? versions.filter(fits) : [newest(versions, kind === "absent")];
  if (rival) throw new HiveError("AMBIGUOUS", `Several versions of ${label} start with ${id}. Give more of the id.`);
  if (version) return version;
  throw new HiveError(
    "NOT_FOUND",
    `${label} has no version${id && ` '${id}'`}. Leave action and version out to list them.`,
  );
}

/** Text that was trashed by a deletion is newer than what git knew of the file. What a restore replaced was not deleted. */
function newest(versions: Version[], absent: boolean): Version | undefined {
  const [first = versions[0], second] = versions.filter(({ replaced }) => !(absent && replaced));
  return first?.removed && second && !isCommit(second) ? second : first;
}

async function textOf(version: Version, { label }: Location): Promise<string> {
  return decodeNote(await version.bytes(), `version ${shortId(version)} of ${label}`).text;
}

/** What this version changed in the committed one before it. */
async function diff(location: Location, versions: Version[], version: Version): Promise<string> {
  const text = await textOf(version, location);
  const previous = versions.slice(versions.indexOf(version) + 1).find((older) => isCommit(older));
  const isNew = !previous || version.event === "created";
  const before = isNew ? "" : await textOf(previous, location);
  const [old, current] = version.removed ? [text, ""] : [before, text];
  return describeDifference(old, current, MAX_DIFF_LINES) || `Version ${shortId(version)} changed no text.`;
}

async function restore(parts: Parts, call: Call, location: Location, version: Version): Promise<string> {
  requireChangeable(location, call);
  const { path, label } = location;
  const after = await version.bytes();
  const subject = `restore ${label} to ${shortId(version)}`;
  const done = await changeConfirmed(parts, path, originOf(call), async (before, confirm) => {
    if (before?.bytes.equals(after)) {
      return { files: [], subject, reply: `${label} already equals version ${shortId(version)}.`, way: "" };
    }
    confirm(after, `restore version ${shortId(version)}`);
    const kept = before && (await keepUnlessCommitted(parts, before, call.caller.name, "replaced"));
    const way = kept
      ? `\nThe text that it replaced was not in git. It is kept for ${TRASH_DAYS} days as version ${kept}.`
      : "";
    const summary = `Restored ${label} to version ${shortId(version)}.`;
    return { files: [{ path, before, after, owner: version.owner }], subject, reply: summary + way, summary, way };
  });
  if (!done.summary) return done.reply;
  return done.summary + (await parts.commits.commitNow([path], call.signal, call.access)) + done.way;
}
