import { randomBytes } from "node:crypto";
import { statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { errorMessage, HiveError } from "../../../common/errors.ts";
import type { Settings } from "../../../common/settings/load.ts";
import { pacedSync } from "../../storage/durable-file.ts";
import { stampOf } from "../../storage/file-stamp.ts";
import { Access } from "../../vault/access.ts";
import { explainIoError } from "../../vault/io-errors.ts";
import { readVaultFile, requireNoteSize, type VaultFile } from "../../vault/note.ts";
import type { Vault } from "../../vault/vault.ts";
import { dropTemporaries, syncFolders, takeStep, writeSynced } from "../../vault/write/disk-steps.ts";
import type { Origin, Writer } from "../../vault/write/writer.ts";

export interface FileLocation {
  kind: "vault" | "notebook";
  path: string;
}

/** From the file as it is, to the bytes that it should hold. It runs again if the file changes before they are written. */
type Rewrite = (current: VaultFile | undefined) => Uint8Array;

const ATTEMPTS = 8;
const QUIET_MS = 100;
/** Some programs save by removing the file and making it anew. */
const ABSENT_QUIET_MS = 300;
/** A program that saves in place empties the file first, and may take its time over the new text. */
const EMPTY_QUIET_MS = 1000;
/** A file that never stays still, such as a log, is taken as it is after this many reads. */
const MOST_READS = 20;

export const pageOrigin = (access: Access): Origin => ({ author: "editor", via: "editor", access });

/** The file's stamp, or the reason why it has none. */
export function currentStamp(file: string): string {
  try {
    return stampOf(statSync(file));
  } catch (error) {
    return errorMessage(error);
  }
}

/** Reads and writes the files behind documents: notes through the vault's writer, and notebook files in the same manner. */
export class Files {
  readonly access: Access;
  private readonly sync = pacedSync();
  /** Notes whose own save is about to pass the vault's flush hook. */
  private readonly passing = new Set<string>();

  constructor(private readonly parts: { settings: Settings; vault: Vault; writer: Writer }) {
    this.access = new Access([parts.settings]);
  }

  /** The writer calls the flush hook before it yields, so the first call after a save begins is that save's own. */
  isOwnFlush(path: string): boolean {
    return this.passing.delete(path);
  }

  absolute({ kind, path }: FileLocation): string {
    return kind === "vault" ? join(this.parts.vault.root, path) : path;
  }

  mayWrite({ kind, path }: FileLocation): boolean {
    return kind === "vault" ? this.access.canWrite(path) : !this.access.readOnly;
  }

  read({ kind, path }: FileLocation): Promise<VaultFile | undefined> {
    if (kind === "vault") return this.parts.vault.peek(path);
    return readVaultFile(dirname(path), basename(path), this.parts.settings.maxNotebookFileBytes);
  }

  /** The file, or its absence, once it has stopped changing. There is no wait for content that `isSettled` knows. */
  async readSettled(place: FileLocation, isSettled: (found?: VaultFile) => boolean): Promise<VaultFile | undefined> {
    const absolute = this.absolute(place);
    for (let reads = 1; ; reads++) {
      const stamp = currentStamp(absolute);
      const found = await this.read(place);
      if (isSettled(found) || reads === MOST_READS) return found;
      const quietMs = found?.bytes.length === 0 ? EMPTY_QUIET_MS : QUIET_MS;
      if (stamp === currentStamp(absolute)) await sleep(found ? quietMs : ABSENT_QUIET_MS);
      if (stamp === currentStamp(absolute)) return found;
    }
  }

  requireSize(kind: FileLocation["kind"] | "scratch", bytes: number): void {
    const { maxNoteBytes, maxNotebookFileBytes: max } = this.parts.settings;
    if (kind !== "notebook") requireNoteSize("The new text", bytes, maxNoteBytes);
    else if (bytes > max) {
      const limit = `the limit is ${max} (HIVE_MAX_NOTEBOOK_FILE_BYTES)`;
      throw new HiveError("TOO_LARGE", `The new text takes ${bytes} bytes; ${limit}.`);
    }
  }

  async write(place: FileLocation, rewrite: Rewrite, origin?: Origin): Promise<void> {
    const { kind, path } = place;
    if (kind === "notebook") return this.writeNotebookFile(place, rewrite);
    this.passing.add(path);
    try {
      await this.parts.writer.change([path], origin ?? pageOrigin(this.access), ([before]) => ({
        files: [{ path, before, after: rewrite(before) }],
        subject: `${before ? "edit" : "create"} ${path}`,
        reply: `Saved ${path}.`,
      }));
    } finally {
      this.passing.delete(path);
    }
  }

  private async writeNotebookFile(place: FileLocation, rewrite: Rewrite): Promise<void> {
    const folder = dirname(place.path);
    for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
      const before = await this.read(place);
      const after = rewrite(before);
      if (before?.bytes.equals(after)) return;
      this.requireSize("notebook", after.length);
      if (!this.mayWrite(place) || isMarkedReadOnly(before)) {
        throw new HiveError("FORBIDDEN", `Cannot change ${place.path}: it is read-only.`);
      }
      // A workspace publishes no name that ends in a tilde.
      const temporary = `.hive-${randomBytes(8).toString("hex")}.tmp~`;
      const step = { path: basename(place.path), was: before?.version ?? null, temporary };
      try {
        await writeSynced(join(folder, temporary), after, this.sync, before?.owner);
        if (!(await takeStep(folder, step))) continue;
      } catch (error) {
        throw explainIoError(`change ${place.path}`, error);
      } finally {
        dropTemporaries(folder, [step]);
      }
      return syncFolders(folder, [step], this.sync).catch((cause) => {
        throw new HiveError("OUTCOME_UNKNOWN", `${place.path} was written but not synced. Check the disk.`, { cause });
      });
    }
    throw new HiveError("BUSY", `Another program keeps saving ${place.path}. Try again.`);
  }
}

export function isMarkedReadOnly(file: VaultFile | undefined): boolean {
  return file !== undefined && (file.owner.mode & 0o222) === 0;
}
