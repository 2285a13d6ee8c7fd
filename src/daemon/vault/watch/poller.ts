import { lstatSync } from "node:fs";
import { join } from "node:path";
import { isAbsent } from "../../../common/errors.ts";
import { inSlices } from "../../async/slices.ts";
import { walk } from "../walk.ts";

const FOLDER = -1;

/** Finds changes by comparing each file's times and size with the last look. */
export class Poller {
  private known = new Map<string, number>();

  constructor(private readonly root: string) {}

  /** What is new, changed or gone since the last call. */
  async changes(signal: AbortSignal): Promise<string[]> {
    const seen = new Map<string, number>();
    const unreadable: string[] = [];
    const changed: string[] = [];
    await inSlices(
      walk(this.root),
      ({ kind, path }) => {
        if (kind === "unreadable") return void unreadable.push(path && `${path}/`);
        const mark = kind === "folder" ? FOLDER : this.markOf(path);
        if (mark === undefined) return;
        seen.set(path, mark);
        if (this.known.get(path) !== mark) changed.push(path);
      },
      signal,
    );
    for (const [path, mark] of this.known) {
      if (seen.has(path)) continue;
      if (unreadable.some((folder) => path.startsWith(folder))) seen.set(path, mark);
      else changed.push(path);
    }
    this.known = seen;
    return changed;
  }

  /** One number, to keep the map small. The change time catches a sync program that restores the other two. */
  private markOf(path: string): number | undefined {
    try {
      const { mtimeMs, ctimeMs, size } = lstatSync(join(this.root, path));
      return mtimeMs + ctimeMs + size * Math.PI;
    } catch (error) {
      return isAbsent(error) ? undefined : this.known.get(path);
    }
  }
}
