import picomatch from "picomatch";
import { HiveError } from "../../common/errors.ts";
import type { AccessRules } from "../../common/protocol/daemon.ts";
import { plainMarks } from "../text/characters.ts";
import { originalOf } from "./conflict-copy.ts";

// Windows ignores a final dot or space, and knows .git by its short name too.
const RESERVED = /(?:^|\/)(?:\.git|git~1|\.obsidian[^/]*|\.trash|\.hive-[\w-]+\.tmp)[. ]*(?:\/|$)/i;

/** True for what is never served or written: git's and Obsidian's own folders, and the writer's temporary files. */
export function isReserved(path: string): boolean {
  return RESERVED.test(path);
}

/** Matches a path that a glob names, or that lies in a folder that a glob names. */
function matcher(globs: readonly string[], nocase: boolean): (path: string) => boolean {
  // A glob that hides matches every spelling that finds a note. One that allows matches only its own spelling.
  const spell = (text: string) => (nocase ? plainMarks(text.normalize("NFC")) : text.normalize("NFC"));
  const patterns = globs
    .map((glob) =>
      spell(glob)
        .replaceAll("\\", "/")
        .replace(/^(\.?\/)+|\/+$/g, ""),
    )
    .filter(Boolean)
    .flatMap((glob) => [glob, `${glob}/**`]);
  // `s` lets a wildcard cross a line break in a file name.
  const matches = picomatch(patterns, { dot: true, nonegate: true, flags: nocase ? "is" : "s" });
  // A name such as "Notes (old)" is also taken as it stands, whatever it means as a glob.
  const fold = (text: string) => (nocase ? text.toLowerCase() : text);
  const literals = patterns.map((pattern) => fold(`${pattern}/`));
  return (path) => {
    const composed = spell(path);
    const folded = fold(`${composed}/`);
    return matches(composed) || literals.some((literal) => folded.startsWith(literal));
  };
}

/** Who may see and change which vault paths. Each layer of rules can only take away. */
export class Access {
  /** Plain data, from which a worker thread can build the same policy. */
  readonly layers: readonly AccessRules[];
  readonly readOnly: boolean;
  /** False when `canSee` refuses reserved paths only, so that work on indexed notes can skip it. */
  readonly hidesAny: boolean;
  private readonly hidden: (path: string) => boolean;
  private readonly writable: ((path: string) => boolean)[];

  constructor(layers: readonly AccessRules[]) {
    this.layers = layers.map(({ readOnly, hiddenPaths, writablePaths }) => ({ readOnly, hiddenPaths, writablePaths }));
    const hiddenPaths = layers.flatMap((layer) => layer.hiddenPaths);
    this.readOnly = layers.some((layer) => layer.readOnly);
    this.hidesAny = hiddenPaths.length > 0;
    // People name a note as Obsidian shows it, without `.md`.
    this.hidden = matcher([...hiddenPaths, ...hiddenPaths.map((glob) => `${glob}.md`)], true);
    this.writable = layers
      .filter((layer) => layer.writablePaths.length > 0)
      .map((layer) => matcher(layer.writablePaths, false));
  }

  narrowedBy(rules: AccessRules | undefined): Access {
    const narrows = rules && (rules.readOnly || rules.hiddenPaths.length > 0 || rules.writablePaths.length > 0);
    return narrows ? new Access([...this.layers, rules]) : this;
  }

  canSee(path: string): boolean {
    if (isReserved(path)) return false;
    if (!this.hidesAny || path === "") return true;
    // A conflict copy holds a text of its note, so it is hidden with it.
    const original = originalOf(path);
    return !this.hidden(path) && (original === path || !this.hidden(original));
  }

  canWrite(path: string): boolean {
    return !this.readOnly && this.canSee(path) && this.writable.every((matches) => matches(path));
  }

  requireWritable(path: string, label = path): void {
    if (this.canWrite(path)) return;
    const allowed = this.layers.filter((layer) => layer.writablePaths.length > 0);
    let reason = `only ${allowed.map((layer) => layer.writablePaths.join(", ")).join(" and within that ")} can be changed (HIVE_WRITABLE_PATHS)`;
    if (!this.canSee(path)) reason = "the access policy does not allow that path";
    if (this.readOnly) reason = "Hive is read-only (HIVE_READ_ONLY)";
    throw new HiveError("FORBIDDEN", `Cannot change ${label}: ${reason}.`);
  }
}
