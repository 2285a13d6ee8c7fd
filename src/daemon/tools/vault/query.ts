import * as z from "zod";
import { HiveError } from "../../../common/errors.ts";
import { counted } from "../../../common/wording.ts";
import { isPdf } from "../../search/pdf/pdf-reader.ts";
import type { SearchIndex } from "../../search/search-index.ts";
import { formatMeta, noteProperties } from "../../text/frontmatter/properties.ts";
import { readFrontmatter } from "../../text/frontmatter/read.ts";
import { isCanvas } from "../../text/markdown/canvas-links.ts";
import { findHeading, scanOutline } from "../../text/markdown/outline.ts";
import { requireNotFolder } from "../../vault/vault.ts";
import { optionalText, projectParameter, type Services } from "../parts.ts";
import { NOTICE_BYTES, withinBudget } from "../pipeline/reply-budget.ts";
import { type Call, defineTool, type Picture, type Reply, type Tool } from "../tool.ts";
import { cardList, cardsOf, isPicture, partsText, readPicture } from "./attachments.ts";
import { dailyParameter, existingDaily } from "./daily.ts";
import { versionText } from "./edit-note.ts";
import { historyList } from "./history.ts";
import { locateByName } from "./note-by-name.ts";
import { page } from "./paging.ts";

const RELATED_NOTES = 5;

/** The headings that lie between two offsets. */
function outlineText(text: string, start: number, end: number): string {
  const headings = scanOutline(text).filter((heading) => heading.start >= start && heading.start < end);
  const lines = headings.map(
    ({ level, text, line, endLine }) => `${"#".repeat(level)} ${text} (lines ${line}-${endLine})`,
  );
  return lines.join("\n") || "The note has no headings.";
}

function linkList(title: string, links: { label: string; line: number }[], budget: number): string {
  const lines = new Map<string, Set<number>>();
  for (const { label, line } of links) lines.set(label, (lines.get(label) ?? new Set()).add(line));
  const items = [...lines].map(([label, at]) => `- ${label} (line ${[...at].slice(0, 5).join(", ")})`);
  return withinBudget([`## ${title} (${items.length})`, ...items].join("\n"), budget);
}

async function linksText(index: SearchIndex, path: string, { access, signal }: Call, budget: number): Promise<string> {
  const backlinks = await index.backlinks(path, access, signal);
  const outgoing = await index.outgoing(path, access, signal);
  const back = backlinks.map(({ path, line }) => ({ label: path, line }));
  const out = outgoing.map(({ path, target, anchor, line }) => {
    const place = anchor ? `#${anchor}` : "";
    return { label: path === undefined ? `${target}${place} [broken]` : path + place, line };
  });
  const linked = new Set([...backlinks, ...outgoing].map((link) => link.path));
  const near = (await index.related(path, access, signal))
    .filter((other) => !linked.has(other))
    .slice(0, RELATED_NOTES);
  const related = near.length > 0 ? [["## Related notes", ...near.map((other) => `- ${other}`)].join("\n")] : [];
  const partial = index.status().indexing ? ["The vault is still being indexed, so links may be missing."] : [];
  const share = (budget - Buffer.byteLength(related.join())) / 2;
  return [linkList("Backlinks", back, share), linkList("Outgoing links", out, share), ...related, ...partial].join(
    "\n\n",
  );
}

const MAX_PATHS = 50;
/** A note is left for another call rather than shown in less room than this. */
const SMALLEST_SHARE = 1000;
/** For the line above each of several notes, apart from its path. */
const ITEM_FRAME_BYTES = 48;

const input = {
  project: projectParameter,
  section: z.string().default("context").describe("context, tasks, roadmap or lessons."),
  path: optionalText("Overrides section."),
  paths: z.array(z.string().min(1)).max(MAX_PATHS).default([]),
  daily: dailyParameter,
  heading: optionalText("Only under this heading, or 'A > B'."),
  offset: z.int().min(0).default(0).describe("Lines to skip."),
  column: z.int().min(0).default(0).describe("Characters to skip too, when a reply says so."),
  max_lines: z.int().default(0).describe("0 means all."),
  include_metadata: z.boolean().default(false).describe("Start with type, status, tags and date."),
  include_links: z.boolean().default(false).describe("Add links and related notes."),
  outline: z.boolean().default(false).describe("Only the headings, with their lines."),
  history: z.boolean().default(false).describe("Only list its versions."),
};
type Query = z.output<z.ZodObject<typeof input>>;

export function queryTool(
  parts: Pick<
    Services,
    "settings" | "vault" | "index" | "readTracker" | "lessons" | "sectionUsage" | "writer" | "commits"
  >,
): Tool {
  const { settings, vault, index, readTracker, lessons, sectionUsage } = parts;

  function metadata(text: string): string {
    const properties = noteProperties(text, readFrontmatter(text, settings.maxFrontmatterBytes));
    return `**Metadata:** ${formatMeta(properties)}`;
  }

  /** Undefined for a note, and for a canvas that is read as the JSON that a write would take. */
  async function readAttachment(
    path: string,
    args: Query,
    call: Call,
    pictures: Picture[],
  ): Promise<[text: string, about: string] | undefined> {
    if (isPicture(path)) {
      const used = pictures.reduce((sum, { bytes }) => sum + bytes.length, 0);
      const { picture, version } = await readPicture(parts, path, used);
      pictures.push(picture);
      return [`Picture ${pictures.length}: ${path}`, versionText(version)];
    }
    const canvas = isCanvas(path) && (args.heading || args.outline) ? await vault.read(path) : undefined;
    const all = isPdf(path) ? await index.pdfPages(path, call.signal) : canvas && cardsOf(path, canvas.text);
    if (!all) return undefined;
    if ("problem" in all) throw new HiveError("UNDECODABLE", `${path} cannot be read: ${all.problem}.`);
    const { shown } = page(partsText(all, args.heading, args.outline), {
      ...args,
      maxLines: args.max_lines,
      budget: call.budget,
    });
    return [shown, counted(all.length, canvas ? "card" : "page")];
  }

  /** The text, its version, and its links if they were asked for. A picture is added to `pictures`. */
  async function readOne(args: Query, call: Call, pictures: Picture[]): Promise<string[]> {
    const address = { ...args, section: args.section || "context" };
    if (args.history) return [await historyList(parts, address, call)];
    const named = await locateByName({ vault, index }, call, address);
    const { location } = named;
    const heading = args.heading || named.heading;
    requireNotFolder(location);
    if (location.kind !== "file") throw await vault.notFound(location, call.access);
    const links = args.include_links ? [await linksText(index, location.path, call, call.budget / 3)] : [];
    const rest = { ...call, budget: call.budget - Buffer.byteLength(links.join("")) };
    const attachment = await readAttachment(location.path, { ...args, heading }, rest, pictures);
    if (attachment) return [...attachment, ...links];
    const note = await vault.read(location.path);
    if (!note) throw await vault.notFound(location, call.access);

    const { start, end } = heading ? findHeading(note.text, heading) : { start: 0, end: note.text.length };
    // The page gets what the rest leaves, so that nothing that counts as read is cut off afterwards.
    const lead = args.include_metadata ? `${withinBudget(metadata(note.text), call.budget / 4)}\n\n` : "";
    const budget = rest.budget - Buffer.byteLength(lead);
    const wanted = args.outline ? outlineText(note.text, start, end) : note.text.slice(start, end);
    const { shown, span } = page(wanted, { ...args, maxLines: args.max_lines, budget });
    if (!args.outline) {
      const seen = [start + span[0], start + span[1]] as const;
      readTracker.record(call.caller.id, note, seen);
      lessons.shown(note, seen);
      sectionUsage.read(note.path);
    }
    const cards = isCanvas(note.path) ? cardList(note.text, budget - Buffer.byteLength(shown)) : [];
    return [lead + shown, versionText(note.version), ...links, ...cards];
  }

  /** One item for each note. They share the reply, and a short one leaves its room to those after it. */
  async function readSeveral(args: Query, call: Call): Promise<Reply> {
    if (args.offset > 0 || args.column > 0) {
      throw new HiveError(
        "INVALID_REQUEST",
        "offset and column go with one path, not with paths. Read that note alone.",
      );
    }
    const paths = [...new Set([args.path, ...args.paths].filter(Boolean))];
    const texts: string[] = [];
    const pictures: Picture[] = [];
    let room = call.budget - NOTICE_BYTES;
    let failures = 0;
    for (const [at, path] of paths.entries()) {
      if (room < SMALLEST_SHARE && at > 0) {
        texts.push(`The reply is full. Ask again for the last ${counted(paths.length - at, "path")}.`);
        break;
      }
      const share = Math.min(room, Math.max(room / (paths.length - at), SMALLEST_SHARE));
      const budget = Math.floor(share) - ITEM_FRAME_BYTES;
      let item: string;
      try {
        const own = { ...call, budget: budget - Buffer.byteLength(path) };
        const [text, version, ...links] = await readOne({ ...args, path }, own, pictures);
        item = [`=== ${path} (${version ?? "history"}) ===\n${text}`, ...links].join("\n\n");
      } catch (error) {
        if (!(error instanceof HiveError) || call.signal.aborted) throw error;
        failures++;
        item = withinBudget(`=== ${path} (not read) ===\n${error.message}`, budget);
      }
      texts.push(item);
      room -= Buffer.byteLength(item) + "\n\n".length;
    }
    return { texts, pictures, isError: failures === paths.length };
  }

  return defineTool({
    name: "vault_query",
    toolset: "vault",
    effect: "read",
    description:
      "Read a note or one heading of it, a PDF (heading: page 3), a canvas or a picture. The second item is its version, for if_version.",
    input,
    aliases: {
      identifier: "path",
      limit: "max_lines",
      links: "include_links",
      backlinks: "include_links",
      outline_only: "outline",
    },
    async run(asked, call) {
      const args = asked.daily ? { ...asked, project: "", path: existingDaily(vault, asked, call) } : asked;
      if (args.paths.length > 0) return readSeveral(args, call);
      if (!args.project && !args.path) {
        throw new HiveError(
          "INVALID_REQUEST",
          "Say what to read: give project or path. vault_list shows the projects.",
        );
      }
      const pictures: Picture[] = [];
      return { texts: await readOne(args, call, pictures), pictures };
    },
  });
}
