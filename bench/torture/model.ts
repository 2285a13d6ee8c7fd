/** What the clients were told, and therefore what the files must hold. */
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";

export const KINDS = ["vault", "shared", "document", "notebook", "incoming", "suggestion", "turn", "rewrite"] as const;
export type Kind = (typeof KINDS)[number];

export interface Write {
  kind: Kind;
  path: string;
  /** In no other write, and left alone by a stemmer. */
  word: string;
  line: string;
  acknowledged: boolean;
  /** A suggestion that the note must never hold. */
  rejected?: boolean;
}

const WRITES_PER_PAGE = 1000;
export const HEADING = "# Log";

/** A number as a word of fixed length, so that no word begins with another. */
export function spell(prefix: string, number: number): string {
  return (
    prefix +
    String(number)
      .padStart(7, "0")
      .replace(/\d/g, (digit) => "bcfhjkmpvz".charAt(Number(digit)))
  );
}

export class Model {
  readonly writes: Write[] = [];
  /** What clients saw for themselves, and no fault excuses. */
  readonly violations: string[] = [];
  /** The kills that fell between the renames of one change. */
  halfMade = 0;
  /** How often `editor.db` was destroyed, which alone holds the open suggestions. */
  editorLosses = 0;

  /** Files turn over, so that they are also created, and a long run does not only measure ever larger ones. */
  get page(): number {
    return Math.floor(this.writes.length / WRITES_PER_PAGE);
  }

  issue(kind: Kind, path: string, length: number): Write {
    const word = spell("wq", this.writes.length);
    const write = { kind, path, word, line: `${word} ${"naïve 蜂 ".repeat(length)}end`, acknowledged: false };
    this.writes.push(write);
    return write;
  }

  /** How the files below `root` differ from the writes of these kinds. Files that are `behind` may lack lines. */
  differences(root: string, kinds: readonly Kind[], { behind = false } = {}): string[] {
    const byPath = new Map<string, Write[]>();
    for (const write of this.writes.filter(({ kind }) => kinds.includes(kind))) {
      const writes = byPath.get(write.path) ?? [];
      writes.push(write);
      byPath.set(write.path, writes);
    }
    return [...byPath].flatMap(([path, writes]) => {
      const file = join(root, path);
      const text = existsSync(file) ? readFileSync(file, "utf8") : "";
      return compare(text, writes, behind).map((fault) => `${file}: ${fault}`);
    });
  }
}

function compare(text: string, writes: readonly Write[], behind: boolean): string[] {
  const counts = new Map<string, number>();
  for (const line of text.replace(/^---\n.*?\n---\n/s, "").split("\n")) {
    if (line !== "" && line !== HEADING) counts.set(line, (counts.get(line) ?? 0) + 1);
  }
  const faults: string[] = [];
  for (const { line, word, acknowledged, rejected } of writes) {
    const count = counts.get(line) ?? 0;
    if (count > 1) faults.push(`${word} is there ${count} times`);
    if (count > 0 && rejected) faults.push(`${word} was not accepted, and is there`);
    if (count === 0 && acknowledged && !rejected && !behind) faults.push(`${word} was acknowledged, and is missing`);
    counts.delete(line);
  }
  return [...faults, ...[...counts.keys()].map((line) => `nobody wrote ${JSON.stringify(line.slice(0, 80))}`)];
}
