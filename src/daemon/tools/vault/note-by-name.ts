/** Finds a note by its name alone, as a wikilink does. */
import { posix } from "node:path";
import { HiveError } from "../../../common/errors.ts";
import { inSlices } from "../../async/slices.ts";
import { foldLookalikes, foldName } from "../../text/characters.ts";
import type { Address, Location } from "../../vault/vault.ts";
import { walk } from "../../vault/walk.ts";
import type { Services } from "../parts.ts";
import type { Call } from "../tool.ts";

type Parts = Pick<Services, "vault" | "index">;

const WIKILINK = /^!?\[\[([^[\]|#]+)(?:#([^[\]|^]+))?(?:\|[^[\]]*)?\]\]$/;
const LISTED = 5;

export interface NamedNote {
  location: Location;
  /** The heading that a link named, or "". */
  heading: string;
}

/** The visible files whose path ends in `name`, with or without `.md`. */
async function filesNamed({ vault, index }: Parts, { access, signal }: Call, name: string): Promise<string[]> {
  const endings = [name, `${name}.md`].map((ending) => foldLookalikes(`/${ending}`));
  const fits = (path: string) => endings.some((ending) => foldLookalikes(`/${path}`).endsWith(ending));
  const { indexing, skipped } = index.status();
  // The index is quicker than the disk, but serves only if it is ready and the name has no quote that could be spelt otherwise.
  const plain = foldLookalikes(name) === foldName(name) && !/['"]/.test(name);
  if (plain && !indexing && skipped[0]?.path !== "") {
    return (await index.filesNamed(posix.basename(name), access, signal)).filter(fits);
  }
  const found: string[] = [];
  await inSlices(
    walk(vault.root),
    ({ kind, path }) => {
      if (kind === "file" && fits(path) && access.canSee(path)) found.push(path);
    },
    signal,
  );
  return found.sort();
}

function listed(paths: readonly string[]): string {
  return paths.slice(0, LISTED).join(", ") + (paths.length > LISTED ? ` and ${paths.length - LISTED} more` : "");
}

/** Like `vault.locate`. Without a project, a bare name or a `[[link]]` that finds nothing there leads to the one note of that name. */
export async function locateByName(parts: Parts, call: Call, address: Address): Promise<NamedNote> {
  const locate = (path: string) => parts.vault.locate({ ...address, path }, call.access);
  const literal = { location: locate(address.path), heading: "" };
  if (address.project || literal.location.kind !== "absent" || !literal.location.visible) return literal;
  const [, linked, heading = ""] = WIKILINK.exec(address.path.trim()) ?? [];
  if (!linked && /[\\/]/.test(address.path)) return literal;
  const name = linked?.trim() ?? address.path;
  const exact = linked ? locate(name) : undefined;
  if (exact?.kind === "file") return { location: exact, heading };

  const matches = await filesNamed(parts, call, name);
  if (linked && matches.length > 1) {
    throw new HiveError("AMBIGUOUS", `${address.path} fits ${listed(matches)}. Give one of them as path.`);
  }
  const only = matches.length === 1 ? locate(`./${matches[0]}`) : undefined;
  return only?.kind === "file" ? { location: only, heading } : literal;
}

/** A link finds a note at the top of the vault before any other of its name, so a new one there takes their links. */
export async function shadowWarnings(parts: Parts, call: Call, path: string): Promise<string[]> {
  const others = path.includes("/") ? [] : (await filesNamed(parts, call, path)).filter((other) => other !== path);
  if (others.length === 0) return [];
  const link = `[[${path.replace(/\.md$/i, "")}]]`;
  return [
    `Warning: ${link} now opens this new note, and no longer ${listed(others)}. If you meant that, give its path.`,
  ];
}
