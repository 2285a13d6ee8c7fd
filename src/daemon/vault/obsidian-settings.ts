import { readFileSync } from "node:fs";
import { join } from "node:path";
import { type Fields, parseFields } from "../../common/json.ts";

/** One of the JSON files in the vault's `.obsidian` folder. Any of them may be missing or broken, and then sets nothing. */
export function readObsidianSettings(root: string, file: string): Fields {
  try {
    return parseFields(new TextDecoder().decode(readFileSync(join(root, ".obsidian", file))));
  } catch {
    return {};
  }
}
