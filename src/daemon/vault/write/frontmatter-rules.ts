/** The rules for a note's frontmatter when it is created or changed. */
import { basename } from "node:path";
import { HiveError } from "../../../common/errors.ts";
import { localDate } from "../../../common/time.ts";
import { noteProperties } from "../../text/frontmatter/properties.ts";
import {
  type Frontmatter,
  generateFrontmatter,
  mayWriteOwnHeader,
  readFrontmatter,
} from "../../text/frontmatter/read.ts";
import { lineEnding, withLineEnding } from "../../text/lines.ts";
import { isNote } from "../walk.ts";

const REQUIRED_FIELDS = ["id", "type", "status"];

function refuseBroken(header: Frontmatter | undefined): void {
  if (!header?.problem) return;
  const { line, message } = header.problem;
  throw new HiveError(
    "BAD_FRONTMATTER",
    `Nothing was written: the frontmatter would be broken at line ${line}: ${message}`,
  );
}

/** A link or a stray space would make a second note beside the one that was meant. */
export function requirePlainName(path: string): void {
  if (!/\[\[|\.md(#.*|\s+)\.md$|(^|\/)\s[^/]*$/i.test(path)) return;
  throw new HiveError(
    "INVALID_REQUEST",
    `'${path}' was not created. Give the path without [[ ]] or spaces at its ends, and any #heading as heading.`,
  );
}

/** A new file's text and type. A note gets frontmatter unless it brings its own. */
export function composeNew(
  path: string,
  content: string,
  docType: string,
  maxBytes: number,
): { text: string; type: string } {
  if (!isNote(path)) return { text: content, type: docType || "file" };
  const header = readFrontmatter(content, maxBytes);
  refuseBroken(header);
  if (!header) {
    const type = docType || "note";
    if (mayWriteOwnHeader(content)) return { text: content, type };
    const generated = generateFrontmatter({ id: basename(path).slice(0, -".md".length), type, created: localDate() });
    return { text: withLineEnding(generated, lineEnding(content)) + content, type };
  }
  const { type } = noteProperties(content, header);
  if (type && docType && type !== docType) {
    const cure = "Leave doc_type out, or make them agree.";
    throw new HiveError(
      "INVALID_REQUEST",
      `doc_type '${docType}' contradicts the frontmatter's type '${type}'. ${cure}`,
    );
  }
  return { text: content, type: type || docType || "note" };
}

/** An edit may leave broken frontmatter as it found it, but may not break any. */
export function requireSoundFrontmatter(path: string, before: string, after: string, maxBytes: number): void {
  if (!isNote(path)) return;
  const old = readFrontmatter(before, maxBytes);
  if (old && (old.problem || after.startsWith(before.slice(0, old.bodyStart)))) return;
  refuseBroken(readFrontmatter(after, maxBytes));
}

/** A whole replacement must bring frontmatter where the note had it, with the required fields that it had. */
export function requireKeptFrontmatter(path: string, before: string, after: string, maxBytes: number): void {
  const old = isNote(path) ? readFrontmatter(before, maxBytes) : undefined;
  if (!old || after.startsWith(before.slice(0, old.bodyStart))) return;
  const next = readFrontmatter(after, maxBytes);
  refuseBroken(next);
  const has = (header: Frontmatter, field: string) =>
    Object.keys(header.data).some((key) => key.toLowerCase() === field);
  const lost = next ? REQUIRED_FIELDS.filter((field) => has(old, field) && !has(next, field)) : [];
  if (next && lost.length === 0) return;
  const lack = next
    ? `its frontmatter would lose ${lost.join(", ")}`
    : "it has frontmatter and the new content has none";
  throw new HiveError(
    "BAD_FRONTMATTER",
    `${path} was not replaced: ${lack}. Include it, or use heading or vault_patch.`,
  );
}
