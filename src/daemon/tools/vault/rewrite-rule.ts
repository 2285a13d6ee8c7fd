/** What vault_rewrite's parameters ask to be done to each note. */
import { HiveError } from "../../../common/errors.ts";
import type { Settings } from "../../../common/settings/load.ts";
import type { IndexedFile } from "../../search/structured/indexed-file.ts";
import { hasTag } from "../../search/structured/language/compare.ts";
import { foldName } from "../../text/characters.ts";
import { withLineEnding } from "../../text/lines.ts";
import { applyEverywhere } from "../../text/matching/patch.ts";
import { isTagName, type Renamed, renameProperty, renameTag } from "../../text/rename.ts";
import { shorten } from "./search-reply.ts";

export interface RewriteRule {
  /** "rename the tag #a to #b". */
  action: string;
  renames?: { from: "tags" | "properties"; name: string };
  /** Whether a text that the rule does not change, such as a query, holds what is replaced. */
  isUsedIn(text: string): boolean;
  /** Tells from the index whether a note is worth reading. */
  mayChange(file: IndexedFile): boolean;
  apply(text: string): Renamed;
}

const MAX_NAME_LENGTH = 200;

function invalid(message: string): HiveError {
  return new HiveError("INVALID_REQUEST", message);
}

function holdsName(name: string): (text: string) => boolean {
  const spelt = foldName(name).replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  const whole = new RegExp(`(?<![\\p{L}\\p{N}_/-])${spelt}(?![\\p{L}\\p{N}_-])`, "u");
  return (text) => whole.test(foldName(text));
}

function textRule(find: string, replace: string, { maxNoteBytes }: Settings): RewriteRule {
  const sought = withLineEnding(find, "\n");
  const holds = (text: string) => (sought.includes("\n") ? withLineEnding(text, "\n") : text).includes(sought);
  return {
    action: `replace "${shorten(find, 40)}" with "${shorten(replace, 40)}"`,
    isUsedIn: holds,
    mayChange: (file) => holds(file.text()),
    apply: (text) => (holds(text) ? applyEverywhere(text, [{ find, replace }], maxNoteBytes) : { text, places: 0 }),
  };
}

function tagRule(tag: string, replace: string, { maxFrontmatterBytes }: Settings): RewriteRule {
  const [from = "", to = ""] = [tag, replace].map((name) => name.trim().replace(/^#|\/$/g, ""));
  if (from === "") throw invalid("tag is empty. Give the tag to rename.");
  if (to.length > MAX_NAME_LENGTH || !isTagName(to) || /^(?:-|null)$/i.test(to)) {
    throw invalid(`'${shorten(replace, 40)}' cannot be a tag. Use letters, digits, _, - and /, and not digits alone.`);
  }
  return {
    action: `rename the tag #${shorten(from, 60)} to #${to}`,
    renames: { from: "tags", name: from },
    isUsedIn: holdsName(from),
    mayChange: ({ tags }) => hasTag(tags, from),
    apply: (text) => renameTag(text, from, to, maxFrontmatterBytes),
  };
}

function propertyRule(property: string, replace: string, { maxFrontmatterBytes }: Settings): RewriteRule {
  const [from, to] = [property.trim(), replace.trim()];
  if (to === "" || to.length > MAX_NAME_LENGTH || /[\p{Cc}:[\]()]/u.test(to)) {
    throw invalid(`'${shorten(replace, 40)}' cannot be a property's name. Give one without colons or brackets.`);
  }
  return {
    action: `rename the property ${shorten(from, 60)} to ${to}`,
    renames: { from: "properties", name: from },
    isUsedIn: holdsName(from),
    mayChange: ({ properties }) => properties.values.has(foldName(from)),
    apply: (text) => renameProperty(text, from, to, maxFrontmatterBytes),
  };
}

export function rewriteRule(
  args: { find: string; tag: string; property: string; replace: string },
  settings: Settings,
): RewriteRule {
  const { find, tag, property, replace } = args;
  if ([find, tag, property].filter(Boolean).length !== 1) throw invalid("Give exactly one of find, tag and property.");
  if (Math.max(tag.length, property.length) > MAX_NAME_LENGTH)
    throw invalid(`A name has at most ${MAX_NAME_LENGTH} characters. To replace a longer text, give it as find.`);
  if (find) return textRule(find, replace, settings);
  return tag ? tagRule(tag, replace, settings) : propertyRule(property, replace, settings);
}
