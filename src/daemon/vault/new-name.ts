/** What is wrong with a name that a file is about to get. */
import { existsSync } from "node:fs";
import { join } from "node:path";
import { HiveError } from "../../common/errors.ts";
import { isGenerated, isNote, isUnscanned } from "./walk.ts";

const DEVICE = /^(?:con|prn|aux|nul|conin\$|conout\$|(?:com|lpt)[\d¹²³]) *(?:\.|$)/i;

function marksIn(name: string, marks: RegExp): string {
  return [...new Set(name.match(marks))].join(" ");
}

function windowsFault(name: string): string | undefined {
  const marks = marksIn(name, /[<>:"|?*]/g);
  if (marks) return `Windows and Android refuse a name with ${marks}`;
  if (DEVICE.test(name)) return "Windows keeps that name for a device";
  return /[. ]$/.test(name) ? "Windows refuses a name that ends in a dot or a space" : undefined;
}

/** The folders that do not exist yet, and the file's own name. Older names were somebody else's choice. */
function newNames(root: string, path: string): string[] {
  const names = path.split("/");
  return names.filter((_, at) => at === names.length - 1 || !existsSync(join(root, ...names.slice(0, at + 1))));
}

/**
 * Sentences for the reply, on what the name will not work with. A name that this system cannot hold is refused:
 * Windows would take "a: b.md" for a hidden stream of the file "a". A folder's path ends with a slash.
 */
export function checkNewName(root: string, path: string, platform: NodeJS.Platform = process.platform): string[] {
  const warnings: string[] = [];
  const holdsNotes = isNote(path) || path.endsWith("/");
  for (const name of newNames(root, path)) {
    const fault = windowsFault(name);
    if (fault && platform === "win32") {
      throw new HiveError("INVALID_REQUEST", `'${name}' cannot be used: ${fault}. Choose another name.`);
    }
    const marks = marksIn(name, /[#^[\]|]/g);
    const faults = [
      fault && `${fault}, so it will not sync or be shared everywhere`,
      marks && `a link cannot spell ${marks}`,
      name.startsWith(".") && holdsNotes && "Obsidian hides a name that starts with a dot",
    ].filter(Boolean);
    if (faults.length > 0)
      warnings.push(`Warning about the name '${name}': ${faults.join("; ")}. vault_move renames it.`);
  }
  if (holdsNotes && (isUnscanned(path) || isGenerated(root, path))) {
    warnings.push(`Warning: ${path} is in a hidden or generated folder, so it is not searched, linked or shared.`);
  }
  return warnings;
}
