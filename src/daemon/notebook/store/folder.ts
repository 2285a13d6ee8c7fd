import { randomUUID, subtle } from "node:crypto";
import {
  closeSync,
  type Dirent,
  fstatSync,
  mkdirSync,
  openSync,
  readFile,
  readFileSync,
  renameSync,
  rmSync,
  writeFile,
  writeFileSync,
} from "node:fs";
import { readdir, rm, rmdir, stat } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import { promisify } from "node:util";
import { errorCode } from "../../../common/errors.ts";
import { retryWhileHeld } from "../../../common/system/held-file.ts";
import { acquireOsLock } from "../../../common/system/os-lock.ts";
import { Queue } from "../../async/queue.ts";
import { syncFile, syncFolder } from "../../storage/durable-file.ts";
import { NotebookError } from "../failure.ts";
import type { Store, Stored } from "./store.ts";
import { checkKey, tooLarge } from "./store.ts";

const LOCK_FILE = ".lock";
const LOCK_WAIT_MS = 30_000;
const TEMPORARY = /^\.[0-9a-f-]{36}\.tmp$/;
const ABANDONED_AFTER_MS = 60 * 60_000;
/** Up to here, reading or writing a file at once costs less than a trip through the thread pool. */
const SMALL_BYTES = 1 << 20;

const CURES: Record<string, string> = {
  ENOSPC: "Free some space on its disk.",
  EDQUOT: "Free some space on its disk.",
  EACCES: "Give this user the right to read and write it.",
  EPERM: "Give this user the right to read and write it.",
};

async function etagOf(bytes: Buffer): Promise<string> {
  return `"${Buffer.from(await subtle.digest("SHA-256", bytes)).toString("hex")}"`;
}

async function entriesOf(folder: string): Promise<Dirent[]> {
  return readdir(folder, { withFileTypes: true }).catch((error: unknown) => {
    if (errorCode(error) === "ENOENT") return [];
    throw error;
  });
}

/** A system error's own message holds the path, so only its code is passed on. */
function failure(error: unknown, signal: AbortSignal | undefined, certain = false): unknown {
  if (error instanceof NotebookError || (signal?.aborted && error === signal.reason)) return error;
  const code = errorCode(error) ?? "an unknown error";
  const cure = CURES[code] ?? "Check that HIVE_NOTEBOOK_STORE names a writable folder on a local disk.";
  const message = `The notebook's store folder failed with ${code}. ${cure}`;
  return new NotebookError("STORAGE_FAILURE", message, { cause: error, certain });
}

/**
 * A notebook in a local folder, laid out as a bucket is below its prefix, plus one empty lock file. An object appears
 * whole, by a rename. Its ETag is the digest of its bytes. Metadata is not kept: the manifest holds the same facts.
 */
export class FolderStore implements Store {
  readonly #folder: string;
  /** Spares the digest when the manifest is read again. Bytes are compared, as times and inode numbers can repeat. */
  #known: Stored | undefined;
  readonly #swaps = new Queue();
  /** Settles once every folder that this store made is on disk. */
  #foldersSynced: Promise<unknown> = Promise.resolve();

  constructor(folder: string) {
    this.#folder = resolve(folder);
  }

  async get(key: string, { maxBytes, ifNoneMatch, signal }: Parameters<Store["get"]>[1]) {
    signal?.throwIfAborted();
    try {
      const bytes = await this.#read(key, maxBytes);
      if (!bytes) return "absent";
      const etag = await this.#etag(bytes, ifNoneMatch !== undefined);
      return etag === ifNoneMatch ? "unchanged" : { bytes, etag };
    } catch (error) {
      throw failure(error, signal);
    }
  }

  async put(key: string, bytes: Buffer, _metadata: Readonly<Record<string, string>>, signal?: AbortSignal) {
    signal?.throwIfAborted();
    try {
      const file = this.#file(key);
      await this.#staged(bytes, async (temporary) => {
        this.#move(temporary, file);
        await Promise.all([this.#foldersSynced, syncFolder(dirname(file))]);
      });
    } catch (error) {
      throw failure(error, signal);
    }
  }

  async swap(key: string, bytes: Buffer, etag: string | null, signal?: AbortSignal) {
    signal?.throwIfAborted();
    let moved = false;
    try {
      const file = this.#file(key);
      await this.#staged(bytes, (temporary) =>
        this.#exclusively(signal, async () => {
          const present = await this.#read(key, Number.POSITIVE_INFINITY);
          if ((present ? await this.#etag(present, true) : null) !== etag) return;
          this.#move(temporary, file);
          moved = true;
          await Promise.all([this.#foldersSynced, syncFolder(dirname(file))]);
        }),
      );
      return moved ? { etag: await this.#etag(bytes, true) } : "lost";
    } catch (error) {
      throw failure(error, signal, !moved);
    }
  }

  async list(folder: string, signal?: AbortSignal): Promise<string[]> {
    signal?.throwIfAborted();
    try {
      await this.#sweep();
      return (await this.#keysBelow(folder.replace(/\/$/, ""))).sort();
    } catch (error) {
      throw failure(error, signal);
    }
  }

  async delete(keys: readonly string[], signal?: AbortSignal): Promise<void> {
    signal?.throwIfAborted();
    try {
      const files = keys.map((key) => this.#file(key));
      await Promise.all(files.map((file) => rm(file, { force: true })));
      // A bucket has no empty folders. One that still holds a file refuses to go.
      const folders = [...new Set(files.map(dirname))].filter((folder) => folder !== this.#folder);
      await Promise.allSettled(folders.map((folder) => rmdir(folder)));
    } catch (error) {
      throw failure(error, signal);
    }
  }

  close(): void {
    this.#known = undefined;
  }

  #file(key: string): string {
    return join(this.#folder, checkKey(key));
  }

  async #read(key: string, maxBytes: number): Promise<Buffer | undefined> {
    let descriptor: number;
    try {
      descriptor = openSync(this.#file(key), "r");
    } catch (error) {
      if (errorCode(error) === "ENOENT") return undefined;
      throw error;
    }
    try {
      const { size } = fstatSync(descriptor);
      if (size > maxBytes) throw tooLarge(maxBytes);
      return size <= SMALL_BYTES ? readFileSync(descriptor) : await promisify(readFile)(descriptor);
    } finally {
      closeSync(descriptor);
    }
  }

  async #etag(bytes: Buffer, remember: boolean): Promise<string> {
    if (this.#known?.bytes.equals(bytes)) return this.#known.etag;
    const etag = await etagOf(bytes);
    if (remember) this.#known = { bytes: Buffer.from(bytes), etag };
    return etag;
  }

  #makeFolder(folder: string): void {
    const first = mkdirSync(folder, { recursive: true, mode: 0o700 });
    if (first === undefined) return;
    const parents: string[] = [];
    for (let made = folder; made.length >= first.length; made = dirname(made)) parents.push(dirname(made));
    this.#foldersSynced = Promise.allSettled([
      this.#foldersSynced,
      ...parents.map((parent) => syncFolder(parent)),
    ]).then(() => undefined);
  }

  /** Runs `use` on a synced temporary file that holds the bytes, and removes it unless `use` moved it. */
  async #staged(bytes: Buffer, use: (temporary: string) => Promise<void>): Promise<void> {
    this.#makeFolder(this.#folder);
    const temporary = join(this.#folder, `.${randomUUID()}.tmp`);
    const descriptor = openSync(temporary, "wx");
    try {
      try {
        if (bytes.length <= SMALL_BYTES) writeFileSync(descriptor, bytes);
        else await promisify(writeFile)(descriptor, bytes);
        await syncFile(descriptor);
      } finally {
        closeSync(descriptor);
      }
      await use(temporary);
    } finally {
      rmSync(temporary, { force: true });
    }
  }

  #move(temporary: string, file: string): void {
    // Another process can remove the empty folder between the two steps.
    for (let triesLeft = 8; ; triesLeft--) {
      try {
        retryWhileHeld(() => renameSync(temporary, file));
        return;
      } catch (error) {
        if (errorCode(error) !== "ENOENT" || triesLeft === 0) throw error;
        this.#makeFolder(dirname(file));
      }
    }
  }

  /** This store's own swaps are queued, so that only other stores make it poll for the lock. */
  #exclusively(signal: AbortSignal | undefined, work: () => Promise<void>): Promise<void> {
    const deadline = performance.now() + LOCK_WAIT_MS;
    return this.#swaps.run(async () => {
      do {
        signal?.throwIfAborted();
        const lock = await acquireOsLock(join(this.#folder, LOCK_FILE), 100);
        if (lock) return work().finally(() => lock.release());
      } while (performance.now() < deadline);
      const message = "Another process keeps the notebook's store folder locked. Resume or end it, then try again.";
      throw new NotebookError("STORAGE_FAILURE", message, { certain: true });
    });
  }

  async #keysBelow(folder: string): Promise<string[]> {
    const entries = await entriesOf(folder ? this.#file(folder) : this.#folder);
    const keys = entries
      .filter(({ name }) => !name.startsWith("."))
      .map((entry) => {
        const key = folder ? `${folder}/${entry.name}` : entry.name;
        return entry.isDirectory() ? this.#keysBelow(key) : [key];
      });
    return (await Promise.all(keys)).flat();
  }

  /** Removes the temporary files of writers that crashed. */
  async #sweep(): Promise<void> {
    const temporaries = (await entriesOf(this.#folder)).filter(({ name }) => TEMPORARY.test(name));
    await Promise.allSettled(
      temporaries.map(async ({ name }) => {
        const file = join(this.#folder, name);
        if (Date.now() - (await stat(file)).mtimeMs > ABANDONED_AFTER_MS) await rm(file);
      }),
    );
  }
}
