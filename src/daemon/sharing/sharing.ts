/** Keeps vault folders in step with the notebook's folders of the same path. */

import { isAbsolute, join } from "node:path";
import { errorMessage, HiveError } from "../../common/errors.ts";
import { storeName } from "../../common/instance.ts";
import type { Settings } from "../../common/settings/load.ts";
import { endsWithin, unlessAborted } from "../async/abort.ts";
import { thisMachine } from "../notebook/author.ts";
import { newPathProblem } from "../notebook/names.ts";
import { foldName } from "../text/characters.ts";
import { foldersAbove, isWithin } from "../text/paths.ts";
import { Access } from "../vault/access.ts";
import { findOnDisk, joinTyped, pathWithin } from "../vault/paths.ts";
import { isUnscanned } from "../vault/walk.ts";
import { SharingDatabase } from "./database.ts";
import { heldSecrets } from "./guards/content.ts";
import type { PauseChoice } from "./guards/pause.ts";
import { LocalFolder, nameProblem, objectionTo } from "./local-folder.ts";
import { reported, type SharingParts, type Skipped } from "./parts.ts";
import { plainText } from "./plain-text.ts";
import type { News } from "./records.ts";
import { type Share, SharedFolder } from "./shared-folder.ts";

export type { Share };

const ACTIVE_MS = 600_000;

interface Preview {
  folder: string;
  store: string;
  outgoing: string[];
  incoming: number;
  skipped: Skipped[];
}

function usesDefaultStore({ bucket, notebookStore, stateDir }: Settings): boolean {
  return !bucket && notebookStore === join(stateDir, "notebook-store");
}

export class Sharing {
  private readonly access: Access;
  /** By folded path. */
  private readonly folders = new Map<string, SharedFolder>();
  /** Entries of HIVE_SHARED that cannot be shared, with the reason. */
  private readonly unusable = new Map<string, string>();
  private activeUntil = 0;

  constructor(private readonly parts: SharingParts) {
    this.access = new Access([parts.settings]);
  }

  start(): void {
    for (const typed of this.parts.settings.shared) {
      try {
        void this.open(this.admit(typed)).run();
      } catch (error) {
        this.unusable.set(typed, errorMessage(error));
        this.parts.log.warn({ folder: typed, error: errorMessage(error) }, "a folder cannot be shared");
      }
    }
  }

  list(): Share[] {
    const idle = { question: null, pause: null, files: 0, pending: 0, lastSync: null, conflicts: [], skipped: [] };
    return [
      ...[...this.folders.values()].map((shared) => shared.describe()),
      ...[...this.unusable].map(([folder, problem]): Share => ({ folder, state: "paused", problem, ...idle })),
    ];
  }

  /** What sharing a folder would do. It publishes nothing. */
  async preview(typed: string, signal: AbortSignal): Promise<Preview> {
    const { settings, notebook } = this.parts;
    const folder = this.admit(typed);
    const none = { bases: new Map(), baseText: () => undefined, isAllowed: () => false };
    const database = this.folders.get(foldName(folder))?.parts.database ?? none;
    const local = new LocalFolder({ ...this.parts, access: this.access, folder, database });
    const scan = await local.scan(new Set(), signal);
    const { tree } = await notebook.remote.load({ signal });
    const theirs = tree.files(folder).filter(([path]) => !scan.isHeld(path));
    if (theirs.length === 0 && findOnDisk(this.parts.vault.require(), folder).kind === "absent") {
      throw new HiveError("NOT_FOUND", `Neither the vault nor the notebook has a folder ${folder}. Check the path.`);
    }
    return {
      folder,
      store: storeName(settings),
      outgoing: [...scan.files].flatMap(([path, id]) => (tree.get(path) === id ? [] : [path])).sort(),
      incoming: theirs.filter(([path, id]) => scan.files.get(path) !== id).length,
      skipped: [...scan.skipped.values()].map(reported),
    };
  }

  /** Resolves after the folder's first pass. */
  async add(typed: string, signal: AbortSignal): Promise<Share> {
    const shared = this.open(this.admit(typed));
    this.unusable.delete(typed);
    await unlessAborted(shared.refresh(), signal);
    return shared.describe();
  }

  /** The files stay on both sides. If the folder is shared again, the two are merged and nothing is deleted. */
  async remove(typed: string): Promise<void> {
    if (this.unusable.delete(typed)) return;
    const shared = this.find(typed);
    this.folders.delete(foldName(shared.parts.folder));
    await shared.close();
    shared.parts.database.erase();
  }

  /** Answers a pause. `restore` takes the change back, and `accept` lets it through. With an id, only that pause is answered. */
  async resume(typed: string, choice: PauseChoice, signal: AbortSignal, pauseId?: string): Promise<Share> {
    const shared = this.find(typed);
    await unlessAborted(shared.resume(choice, pauseId), signal);
    return shared.describe();
  }

  /** Lets a note go out with the secrets that it appears to hold now. A further one holds it back again. */
  async allow(typed: string): Promise<void> {
    const path = this.resolve(typed);
    const shared = this.holding(path);
    if (!shared) throw new HiveError("NOT_FOUND", `${path} is not in a shared folder. \`hive share\` lists them.`);
    await shared.allow(path);
  }

  /** Refuses to add `text` to a shared note if it holds a secret, which would stop the whole note from being shared. */
  refuseSecrets(path: string, text: string): void {
    const secret = this.holding(path) && heldSecrets(text);
    if (!secret) return;
    throw new HiveError(
      "INVALID_REQUEST",
      `Nothing was saved: the text appears to hold ${secret.kind}, and ${path} is shared with others. Leave the secret out, or say where it is kept, and try again.`,
    );
  }

  /** Why a file with these bytes stays on this machine although its folder is shared. */
  whyNotShared(onDisk: string, bytes: Uint8Array): Skipped | undefined {
    const path = onDisk.normalize("NFC");
    const parts = this.holding(path)?.parts;
    if (!parts) return undefined;
    const problem = nameProblem(path);
    try {
      const objection = problem ? { reason: problem } : objectionTo(parts, path, plainText(bytes, path));
      return objection && { path, reason: objection.reason, allowable: "digest" in objection };
    } catch (error) {
      return { path, reason: errorMessage(error), allowable: false };
    }
  }

  /** The notebook's projects and other top folders that this vault does not share. The default store offers none. */
  async offered(access: Access, signal: AbortSignal): Promise<string[]> {
    const { settings, notebook } = this.parts;
    if (usesDefaultStore(settings)) return [];
    const { tree } = await notebook.remote.load({ signal });
    const scopes = [...settings.vaultScopes.values()];
    const folders = new Set<string>();
    for (const [path] of tree.files()) {
      const above = foldersAbove(path);
      const folder = above.find((name) => !scopes.some((scope) => isWithin(scope, name))) ?? above.at(-1);
      if (folder && !this.holding(path) && access.canSee(path)) folders.add(folder);
    }
    return [...folders].sort();
  }

  /** Syncs now. Resolves after at most `ms`, and never rejects. */
  async refresh(ms: number): Promise<void> {
    if (this.folders.size === 0) return;
    await endsWithin(ms, Promise.all([...this.folders.values()].map((shared) => shared.refresh())));
  }

  /** What other machines changed under a vault folder since this was last asked. Only what `access` sees is used up. */
  takeNews(folder: string, access: Access): News[] {
    const wanted = (path: string) => isWithin(foldName(path), foldName(folder)) && access.canSee(path);
    return [...this.folders.values()].flatMap(({ parts }) => parts.database.takeNews(wanted));
  }

  /** A caller is active, so the store is polled often for a while. */
  touch(): void {
    const wasIdle = Date.now() >= this.activeUntil;
    this.activeUntil = Date.now() + ACTIVE_MS;
    if (wasIdle) for (const shared of this.folders.values()) shared.runWithin(0);
  }

  busy(): boolean {
    return this.folders.size > 0;
  }

  async close(): Promise<void> {
    const all = [...this.folders.values()];
    this.folders.clear();
    await Promise.all(all.map((shared) => shared.close()));
  }

  private open(folder: string): SharedFolder {
    const { settings, log } = this.parts;
    const known = this.folders.get(foldName(folder));
    if (known) return known;
    const author = settings.notebookAuthor || thisMachine();
    const parts = {
      ...this.parts,
      folder,
      author,
      access: this.access,
      database: new SharingDatabase(settings, folder, log),
    };
    const shared = new SharedFolder(parts, () => Date.now() < this.activeUntil);
    this.folders.set(foldName(folder), shared);
    return shared;
  }

  private holding(path: string): SharedFolder | undefined {
    return [...this.folders].find(([key]) => isWithin(foldName(path), key))?.[1];
  }

  private find(typed: string): SharedFolder {
    const shared = this.folders.get(foldName(this.resolve(typed)));
    if (shared) return shared;
    throw new HiveError("NOT_FOUND", `${typed} is not shared. \`hive share\` lists the folders that are.`);
  }

  /** A vault path in NFC, in the letter case that it has on disk. */
  private resolve(typed: string): string {
    const { vault } = this.parts;
    const path = joinTyped("", (isAbsolute(typed) ? pathWithin(vault.root, typed) : undefined) ?? typed);
    return (vault.exists() ? findOnDisk(vault.require(), path).spelt : path).normalize("NFC");
  }

  private admit(typed: string): string {
    const { settings } = this.parts;
    const refusal = (message: string) => new HiveError("INVALID_REQUEST", message);
    if (usesDefaultStore(settings)) {
      throw refusal(
        "The notebook is in its default store, which reaches nobody else. Set HIVE_NOTEBOOK_BUCKET, or HIVE_NOTEBOOK_STORE to a folder that the others use too, and run `hive restart`.",
      );
    }
    const folder = this.resolve(typed);
    if (folder === "") throw refusal("The whole vault cannot be shared. Name a folder in it.");
    if (!this.access.canSee(folder) || isUnscanned(`${folder}/`)) {
      throw new HiveError("FORBIDDEN", `${typed} is hidden, so it cannot be shared. Name another folder.`);
    }
    const problem = folder.includes(",") ? "has a comma, which HIVE_SHARED cannot hold" : newPathProblem(folder);
    if (problem) throw refusal(`${folder} ${problem}. Rename it, then share it.`);
    const key = foldName(folder);
    for (const [other, { parts }] of this.folders) {
      if (other === key || !(isWithin(other, key) || isWithin(key, other))) continue;
      throw refusal(`${parts.folder} is shared already, and shared folders do not nest. Remove that share first.`);
    }
    if (this.parts.vault.exists()) {
      const { kind, path } = findOnDisk(this.parts.vault.require(), folder);
      if (kind === "file" || foldName(path) !== key)
        throw refusal(`${folder} is a file or a symlink. Share a real folder.`);
    }
    return folder;
  }
}
