/** Reads the JSON files in which Obsidian and its plugins keep their settings. */
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { HiveError } from "../../common/errors.ts";
import { type Fields, fieldsOf, isFields, parseJson } from "../../common/json.ts";

const USUAL_FOLDER = ".obsidian";

/** Obsidian lets the user give the folder any other name that starts with a dot. */
function settingsFolder(root: string): string {
  if (existsSync(join(root, USUAL_FOLDER))) return USUAL_FOLDER;
  const isSettings = (name: string) => name.startsWith(".") && existsSync(join(root, name, "core-plugins.json"));
  return readdirSync(root).sort().find(isSettings) ?? USUAL_FOLDER;
}

/** Undefined for a file that is missing. */
function readFile(root: string, file: string): { path: string; text: string } | undefined {
  try {
    const path = `${settingsFolder(root)}/${file}`;
    return { path, text: new TextDecoder().decode(readFileSync(join(root, path))) };
  } catch {
    return undefined;
  }
}

/** A file that is missing or broken sets nothing. */
export function readObsidianSettings(root: string, file: string): Fields {
  return fieldsOf(parseJson(readFile(root, file)?.text ?? ""));
}

/** For settings that say where to write. A broken file is refused, since the defaults would lead to the wrong place. */
export function requireObsidianSettings(root: string, file: string): Fields {
  const found = readFile(root, file);
  if (!found?.text.trim()) return {};
  const settings = parseJson(found.text);
  if (isFields(settings)) return settings;
  throw new HiveError(
    "UNDECODABLE",
    `Obsidian's settings in ${found.path} are not valid JSON. Correct the file, or save the settings again in Obsidian.`,
  );
}
