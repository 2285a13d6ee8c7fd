/** Where the vault's own settings put templates and daily notes, and what a note starts as. */
import { posix } from "node:path";
import moment from "moment";
import { HiveError } from "../../common/errors.ts";
import { type Fields, fieldsOf } from "../../common/json.ts";
import { inSlices } from "../async/slices.ts";
import { didYouMean } from "../text/matching/did-you-mean.ts";
import { fillTemplate, formatMoment, type TemplateValues } from "../text/template.ts";
import type { Access } from "./access.ts";
import { readObsidianSettings, requireObsidianSettings } from "./obsidian-settings.ts";
import type { Location, Vault } from "./vault.ts";
import { childPath, isNote, walk } from "./walk.ts";

export interface DailyNote {
  /** From the top of the vault. */
  path: string;
  /** The day, at the present time of day. */
  date: Date;
  format: string;
  /** "" without one. */
  template: string;
}

const DAY_FORMAT = "YYYY-MM-DD";
const DAYS_FROM_TODAY = new Map(Object.entries({ today: 0, true: 0, yesterday: -1, tomorrow: 1 }));

const setting = (value: unknown) => (typeof value === "string" ? value.trim().replace(/^\/+|\/+$/g, "") : "");

/** Of the core plugin, or else of Templater. "" when neither names one. */
export function templateFolder(root: string): string {
  const core = setting(readObsidianSettings(root, "templates.json").folder);
  return core || setting(readObsidianSettings(root, "plugins/templater-obsidian/data.json").templates_folder);
}

/** The Periodic Notes plugin takes over daily notes where it is told to. It has kept its settings in two forms. */
function dailySettings(root: string): Fields {
  const { daily, calendarSets, activeCalendarSet } = requireObsidianSettings(root, "plugins/periodic-notes/data.json");
  const sets = [calendarSets].flat().map(fieldsOf);
  const periodic = fieldsOf((sets.find(({ id }) => id === activeCalendarSet) ?? sets[0])?.day ?? daily);
  return periodic.enabled ? periodic : requireObsidianSettings(root, "daily-notes.json");
}

function dayOf(written: string, now: Date): Date {
  const word = written.trim().toLowerCase();
  const offset = DAYS_FROM_TODAY.get(word);
  const day = offset === undefined ? moment(word, DAY_FORMAT, true) : moment(now).add(offset, "days");
  if (day.isValid())
    return day.set({ hour: now.getHours(), minute: now.getMinutes(), second: now.getSeconds() }).toDate();
  throw new HiveError(
    "INVALID_REQUEST",
    `'${written.slice(0, 40)}' is no day. Give today, yesterday, tomorrow or a date such as 2026-01-31.`,
  );
}

export function dailyNote(root: string, day: string, now = new Date()): DailyNote {
  const settings = dailySettings(root);
  const format = setting(settings.format) || DAY_FORMAT;
  const date = dayOf(day, now);
  const path = childPath(setting(settings.folder), `${formatMoment(date, format).replace(/\.md$/i, "")}.md`);
  return { path, date, format, template: setting(settings.template ?? settings.templatePath) };
}

/** A name is looked for in the templates' folder, there also with " Template" after it, and then as a path. */
function locateTemplate(vault: Vault, name: string, access: Access): Location {
  const inFolder = childPath(templateFolder(vault.root), name);
  const locate = (path: string) => vault.locate({ project: "", path: `./${path}` }, access);
  return [inFolder, `${inFolder} Template`, name].map(locate).find(({ kind }) => kind === "file") ?? locate(inFolder);
}

async function missingTemplate(vault: Vault, name: string, access: Access): Promise<HiveError> {
  const folder = templateFolder(vault.root);
  const names: string[] = [];
  await inSlices(folder && access.canSee(folder) ? walk(vault.root, folder) : [], ({ path }) => {
    if (isNote(path) && access.canSee(path))
      names.push(path.slice(folder.length + 1).replace(/(?: Template)?\.md$/i, ""));
  });
  const cure =
    names.length > 0
      ? `${didYouMean(name, names)} vault_list with path ${folder} lists the templates.`
      : " Give the path of a note to use as one.";
  return new HiveError("NOT_FOUND", `The template '${name.slice(0, 200)}' was not found.${cure}`);
}

/** The filled template for a new note at `path`. Throws NOT_FOUND, with the nearest names, for one that the caller cannot see. */
export async function fromTemplate(
  vault: Vault,
  name: string,
  path: string,
  access: Access,
  daily?: DailyNote,
): Promise<string> {
  const location = locateTemplate(vault, name.replace(/^\[\[(.*)\]\]$/, "$1"), access);
  const template = location.kind === "file" ? await vault.read(location.path) : undefined;
  if (!template) throw await missingTemplate(vault, name, access);
  const { dateFormat, timeFormat } = readObsidianSettings(vault.root, "templates.json");
  const values: TemplateValues = {
    title: posix.basename(path).replace(/\.md$/i, ""),
    date: daily?.date ?? new Date(),
    dateFormat: setting(dateFormat) || DAY_FORMAT,
    timeFormat: setting(timeFormat) || "HH:mm",
    dayFormat: posix.basename(daily?.format ?? DAY_FORMAT),
  };
  return fillTemplate(template.text, values);
}
