/** Moves packs between the store and the object database. */
import { createHash } from "node:crypto";
import { setImmediate } from "node:timers/promises";
import { errorCode } from "../../../common/errors.ts";
import type { Settings } from "../../../common/settings/load.ts";
import type { Progress } from "../../async/abort.ts";
import { inParallel } from "../../async/queue.ts";
import { inSlices } from "../../async/slices.ts";
import type { StateDatabase } from "../../storage/state-database.ts";
import { NotebookError } from "../failure.ts";
import type { GitObject, ObjectId } from "../git/objects.ts";
import { readPack, writePack } from "../git/pack.ts";
import { type Pack, positionOf } from "../manifest.ts";
import type { ObjectDatabase } from "./objects.ts";
import type { OpenStore } from "./open-store.ts";

const MIB = 1 << 20;
const TRANSFERS = 16;
/** How many bytes of packs are downloaded at once, unless one alone is larger. */
const WINDOW_BYTES = 32 * MIB;
/** A folder's listing or a commit may be larger than the largest file. */
const LARGEST_LISTING = 32 * MIB;

export interface Upload {
  pack: Pack;
  bytes: Buffer;
}

export class PackGone extends NotebookError {
  constructor() {
    super(
      "STORAGE_INTEGRITY",
      "A pack that the notebook's manifest names is gone. Restore it from a backup or from the bucket's versions.",
    );
  }
}

async function digest(bytes: Buffer): Promise<string> {
  const hash = createHash("sha256");
  const starts = Array.from({ length: Math.ceil(bytes.length / MIB) }, (_, index) => index * MIB);
  await inSlices(starts, (start) => hash.update(bytes.subarray(start, start + MIB)));
  return hash.digest("hex");
}

const matches = async (bytes: Buffer, pack: Pack) =>
  bytes.length === pack.size && (await digest(bytes)) === pack.sha256;

function* windows(packs: readonly Pack[]): Iterable<Pack[]> {
  let window: Pack[] = [];
  let bytes = 0;
  for (const pack of packs) {
    if (window.length > 0 && bytes + pack.size > WINDOW_BYTES) {
      yield window;
      window = [];
      bytes = 0;
    }
    window.push(pack);
    bytes += pack.size;
  }
  yield window;
}

export class Packs {
  constructor(
    private readonly settings: Settings,
    private readonly connection: OpenStore,
    private readonly db: StateDatabase,
    private readonly objects: ObjectDatabase,
  ) {}

  /** Refuses to build a pack that a reader with the same limits would refuse. */
  async build(objects: Iterable<GitObject>): Promise<{ bytes: Buffer; sha256: string; size: number }> {
    const limit = this.settings.maxNotebookBytes;
    function* withinLimit() {
      let total = 0;
      for (const object of objects) {
        total += object.body.length;
        if (total > limit) {
          throw new NotebookError(
            "INVALID_REQUEST",
            `The pack would hold more than ${limit} bytes. Remove files, or raise HIVE_MAX_NOTEBOOK_BYTES.`,
          );
        }
        yield object;
      }
    }
    const bytes = await writePack(withinLimit());
    return { bytes, sha256: await digest(bytes), size: bytes.length };
  }

  upload(uploads: readonly Upload[], signal: AbortSignal, progress?: Progress): Promise<void> {
    let done = 0;
    return inParallel(uploads, TRANSFERS, async (upload) => {
      await this.put(upload, signal);
      progress?.(++done, uploads.length, "Uploading");
    });
  }

  /** True if the pack was imported. Some of its objects may have been collected since. */
  known(pack: Pack): boolean {
    return this.db.get("SELECT 1 FROM packs WHERE sha256 = ?", pack.sha256) !== undefined;
  }

  /** The objects of an increment that was imported or published here. */
  contents(pack: Pack): ObjectId[] {
    return (
      this.db.get<{ objects: string }>("SELECT objects FROM packs WHERE sha256 = ?", pack.sha256)?.objects.split(" ") ??
      []
    );
  }

  note(pack: Pack, contents: readonly ObjectId[]): void {
    this.db.run("INSERT OR REPLACE INTO packs VALUES (?, ?)", pack.sha256, "parent" in pack ? contents.join(" ") : "");
  }

  forgetAllBut(packs: readonly Pack[]): void {
    const kept = JSON.stringify(packs.map((pack) => pack.sha256));
    this.db.run("DELETE FROM packs WHERE sha256 NOT IN (SELECT value FROM json_each(?))", kept);
  }

  /** Downloads in parallel and imports in order, as a delta's base may be in an earlier pack. */
  async fetch(packs: readonly Pack[], signal: AbortSignal, progress?: Progress): Promise<void> {
    const { maxNotebookBytes: maxBytes, maxNotebookFileBytes } = this.settings;
    const limits = {
      maxBytes,
      maxObjectBytes: Math.max(maxNotebookFileBytes, LARGEST_LISTING),
      base: this.objects.read,
    };
    let done = 0;
    for (const window of windows(packs)) {
      const downloaded = new Map<Pack, Buffer>();
      await inParallel(window, TRANSFERS, async (pack) => {
        downloaded.set(pack, await this.download(pack, signal));
        progress?.(++done, packs.length, "Downloading");
      });
      for (const pack of window) {
        const bytes = downloaded.get(pack);
        if (!bytes) throw new PackGone();
        const objects = await readPack(bytes, limits);
        await this.objects.addMany(objects, signal);
        this.note(
          pack,
          objects.map((object) => object.id),
        );
        await setImmediate();
      }
    }
  }

  private async download(pack: Pack, signal: AbortSignal): Promise<Buffer> {
    const limit = this.settings.maxNotebookBytes;
    // Text that does not compress grows a little in a pack.
    if (pack.size > limit * 1.01 + MIB) {
      throw new NotebookError(
        "STORAGE_INTEGRITY",
        `A pack of the notebook is larger than ${limit} bytes. If that is expected, raise HIVE_MAX_NOTEBOOK_BYTES.`,
      );
    }
    const stored = await (await this.connection.store("get")).get(pack.key, { maxBytes: pack.size, signal });
    if (typeof stored === "string") throw new PackGone();
    if (await matches(stored.bytes, pack)) return stored.bytes;
    throw new NotebookError(
      "STORAGE_INTEGRITY",
      "A pack in the store does not have the size and digest that the manifest gives. Restore it from a backup or from the bucket's versions.",
    );
  }

  private async put({ pack, bytes }: Upload, signal: AbortSignal): Promise<void> {
    const metadata = {
      "slivingdoc-sha256": pack.sha256,
      "slivingdoc-size": String(pack.size),
      "slivingdoc-kind": "parent" in pack ? "increment" : "checkpoint",
      "slivingdoc-generation": String(positionOf(pack)),
    };
    try {
      await (await this.connection.store("put")).put(pack.key, bytes, metadata, signal);
    } catch (error) {
      signal.throwIfAborted();
      // Only the answer may have been lost.
      await this.download(pack, signal).catch((found) => {
        const differs = errorCode(found) === "STORAGE_INTEGRITY" && !(found instanceof PackGone);
        throw differs ? found : error;
      });
    }
  }
}
