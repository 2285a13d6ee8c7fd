/** Daily notes and templates, for vault_query and vault_write. */
import { errorCode, HiveError } from "../../../common/errors.ts";
import { localDate } from "../../../common/time.ts";
import { editKeys } from "../../text/frontmatter/edit-keys.ts";
import { readFrontmatter } from "../../text/frontmatter/read.ts";
import { findHeading } from "../../text/markdown/outline.ts";
import { appendToNote, appendUnderHeading } from "../../text/sections/under-heading.ts";
import { type DailyNote, dailyNote, fromTemplate } from "../../vault/templates.ts";
import type { Location, Vault } from "../../vault/vault.ts";
import { requireSoundFrontmatter } from "../../vault/write/frontmatter-rules.ts";
import { optionalText, type Services } from "../parts.ts";
import { type Call, defineTool, type Tool } from "../tool.ts";

export const dailyParameter = optionalText("Daily note: today, yesterday or a date.");

export function locateDaily(
  vault: Vault,
  args: { daily: string; path: string },
  { access }: Call,
): { daily: DailyNote; location: Location } {
  if (args.path) throw new HiveError("INVALID_REQUEST", "daily and path each name a note. Give only one.");
  const daily = dailyNote(vault.require(), args.daily);
  return { daily, location: vault.locate({ project: "", path: `./${daily.path}` }, access) };
}

/** The path by which to read a daily note. Reading never creates one. */
export function existingDaily(vault: Vault, args: { daily: string; path: string }, call: Call): string {
  const { daily, location } = locateDaily(vault, args, call);
  if (location.kind !== "absent") return `./${daily.path}`;
  throw new HiveError(
    "NOT_FOUND",
    `The daily note ${daily.path} does not exist yet. vault_write with daily creates it.`,
  );
}

/** For `hive today`, which shows the whole note, or else where it would be. */
export function dailyNoteTool({ vault }: Pick<Services, "vault">): Tool {
  return defineTool({
    name: "daily_note",
    toolset: "vault",
    effect: "read",
    commandOnly: true,
    description: "The path and text of a daily note.",
    input: { daily: dailyParameter },
    async run(args, call) {
      const { daily, location } = locateDaily(vault, { ...args, path: "" }, call);
      const note = location.kind === "file" ? await vault.read(location.path) : undefined;
      const path = note?.path ?? daily.path;
      return { texts: [path], structured: { path, date: localDate(daily.date), text: note?.text ?? null } };
    },
  });
}

/** What a new note starts as. A daily note whose usual template is missing starts empty, so that the entry is not lost. */
export async function startingText(
  { vault }: Pick<Services, "vault">,
  { access }: Call,
  path: string,
  asked: string,
  daily: DailyNote | undefined,
): Promise<{ text: string; remarks: string[] }> {
  const template = asked || daily?.template;
  try {
    return { text: template ? await fromTemplate(vault, template, path, access, daily) : "", remarks: [] };
  } catch (error) {
    if (asked || errorCode(error) !== "NOT_FOUND") throw error;
    return { text: "", remarks: ["The template that Obsidian's settings name for daily notes was not found."] };
  }
}

/** Frontmatter at the top of the content fills the template's properties. The rest is left to be placed. */
export function withProperties(
  path: string,
  template: string,
  content: string,
  maxBytes: number,
): { text: string; body: string } {
  requireSoundFrontmatter(path, "", content, maxBytes);
  const header = readFrontmatter(content, maxBytes);
  if (!header) return { text: template, body: content };
  return { text: editKeys(template, { set: header.data, unset: [] }, maxBytes), body: content.slice(header.bodyStart) };
}

/** Adds a heading that is missing, at the end of the note or, for "A > B", at the end of A. */
export function withHeading(text: string, reference: string): string {
  try {
    findHeading(text, reference);
    return text;
  } catch (error) {
    if (errorCode(error) !== "NOT_FOUND") throw error;
  }
  const steps = reference.replace(/\s+/g, " ").split(" > ").slice(-6);
  const title = steps.pop()?.trim() ?? "";
  const headed = (level: number) => `${/^#{1,6} /.test(title) ? "" : `${"#".repeat(Math.min(level, 6))} `}${title}\n`;
  if (steps.length === 0) return appendToNote(text, `${text === "" || /\n\r?\n$/.test(text) ? "" : "\n"}${headed(2)}`);
  const parent = steps.join(" > ");
  const withParent = withHeading(text, parent);
  return appendUnderHeading(withParent, parent, `\n${headed(findHeading(withParent, parent).level + 1)}`);
}
