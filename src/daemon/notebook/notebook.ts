/** The notebook as tools and commands see it. It touches neither disk nor store until it is used. */
import { createHash } from "node:crypto";
import { join } from "node:path";
import type { Logger } from "pino";
import { errorCode } from "../../common/errors.ts";
import { storeName } from "../../common/instance.ts";
import { makePrivateFolder } from "../../common/security/private-files.ts";
import type { Settings } from "../../common/settings/load.ts";
import { SETTINGS } from "../../common/settings/schema.ts";
import { acquireOsLock, type OsLock } from "../../common/system/os-lock.ts";
import { isCorruption } from "../../common/system/sqlite.ts";
import { KeyedQueue } from "../async/queue.ts";
import { NotebookError, Overtaken } from "./failure.ts";
import { Tree } from "./git/tree.ts";
import { Remote } from "./remote/remote.ts";
import { openStore } from "./store/open.ts";
import type { Store } from "./store/store.ts";
import { checkMessage, commit } from "./workspace/commit.ts";
import { WorkspaceDatabase } from "./workspace/database.ts";
import { type Asker, checkPrivateRoot, identityOf, locate, overlap } from "./workspace/location.ts";
import { type PullOptions, pull, status } from "./workspace/pull.ts";
import type { CommitRequest, Status, WorkspaceRequest, WorkspaceResult } from "./workspace/results.ts";
import { StatCache } from "./workspace/stat-cache.ts";
import { type Memory, Workspace } from "./workspace/workspace.ts";

export type { Status, WorkspaceRequest, WorkspaceResult };

const LOCK_WAIT_MS = 2000;
const REMEMBERED_WORKSPACES = 256;

interface Parts {
  settings: Settings;
  log: Logger;
  open?: () => Promise<Store>;
}

export class Notebook {
  private readonly parts: Parts;
  private readonly queue: KeyedQueue;
  private readonly calls = new Set<AbortController>();
  /** The folders that are being pulled, which the database may not list yet. */
  private readonly pulling = new Set<string>();
  /** Least recently used first. */
  private readonly memories = new Map<string, Memory>();
  private readonly flushes: ((folder: string) => Promise<void>)[] = [];
  private madeRemote: Remote | undefined;
  private opening: Promise<{ lock: OsLock; database: WorkspaceDatabase }> | undefined;
  private closed = false;

  constructor(parts: Parts) {
    this.parts = parts;
    this.queue = new KeyedQueue(parts.settings.notebookTimeoutS * 1000, SETTINGS.notebookTimeoutS.name);
  }

  get remote(): Remote {
    const { settings, log, open = () => openStore(settings) } = this.parts;
    this.madeRemote ??= new Remote({ settings, log, open, folder: this.privateFolder() });
    return this.madeRemote;
  }

  /** From a caller's `path`, which may be empty, to a workspace's folder. */
  locate(path: string, asker: Asker): string {
    return locate(this.parts.settings, path, asker);
  }

  pull(request: WorkspaceRequest & PullOptions): Promise<WorkspaceResult> {
    return this.call(request, async (workspace) => {
      this.refuseNesting(workspace);
      this.pulling.add(request.folder);
      return pull(workspace, request).finally(() => this.pulling.delete(request.folder));
    });
  }

  async commit(request: CommitRequest): Promise<WorkspaceResult> {
    checkMessage(request.message);
    return this.call(request, (workspace) => {
      if (workspace.pulled) this.refuseNesting(workspace);
      return commit(workspace, { ...request, signal: workspace.parts.request.signal });
    });
  }

  status(request: WorkspaceRequest): Promise<Status> {
    return this.call(request, status);
  }

  /** `flush` is awaited before a workspace is scanned, so that the editor can save what was typed. */
  beforeAccess(flush: (folder: string) => Promise<void>): void {
    this.flushes.push(flush);
  }

  busy(): boolean {
    return this.calls.size > 0 || (this.madeRemote?.busy() ?? false);
  }

  async close(): Promise<void> {
    this.closed = true;
    for (const call of this.calls) call.abort(stopping());
    await this.queue.drained();
    await this.madeRemote?.close();
    const opened = await this.opening?.catch(() => undefined);
    this.opening = undefined;
    opened?.database.close();
    opened?.lock.release();
  }

  private async call<T>(asked: WorkspaceRequest, work: (workspace: Workspace) => Promise<T>): Promise<T> {
    if (this.closed) throw stopping();
    const { settings, log } = this.parts;
    const { folder } = asked;
    const own = new AbortController();
    const request = { ...asked, signal: AbortSignal.any([asked.signal, own.signal]) };
    this.calls.add(own);
    try {
      return await this.queue.run([folder], request.signal, async () => {
        this.opening ??= this.open().catch((error) => {
          this.opening = undefined;
          throw error;
        });
        const { database } = await this.opening;
        for (const flush of this.flushes) await flush(folder);
        const { remote } = this;
        for (;;) {
          try {
            return await work(new Workspace({ settings, database, request, remote, memory: this.recall(folder) }));
          } catch (error) {
            if (!(error instanceof Overtaken)) throw error;
          }
        }
      });
    } catch (error) {
      if (error instanceof NotebookError) throw error;
      request.signal.throwIfAborted();
      log.warn({ code: errorCode(error), err: errorCode(error) ? undefined : error }, "a notebook call failed");
      const cure = isCorruption(error)
        ? "Run `hive restart`, which sets the damaged database aside, then pull."
        : "Check permissions and free space, then try again.";
      throw new NotebookError(
        "STORAGE_FAILURE",
        `The workspace or the notebook's private state could not be used (${errorCode(error) ?? "see Hive's log"}). Your files are kept. ${cure}`,
        { cause: error },
      );
    } finally {
      this.calls.delete(own);
    }
  }

  private privateFolder(): string {
    const { settings } = this.parts;
    checkPrivateRoot(settings);
    return join(settings.privateRoot, createHash("sha256").update(storeName(settings)).digest("hex").slice(0, 16));
  }

  private async open(): Promise<{ lock: OsLock; database: WorkspaceDatabase }> {
    const folder = this.privateFolder();
    makePrivateFolder(folder);
    const lock = await acquireOsLock(join(folder, "workspaces.lock"), LOCK_WAIT_MS);
    if (!lock) {
      throw new NotebookError(
        "STORAGE_FAILURE",
        "Another Hive uses this notebook's private state. Stop it, or give each its own HIVE_NOTEBOOK_PRIVATE_ROOT.",
      );
    }
    try {
      return { lock, database: new WorkspaceDatabase(folder, this.parts.log) };
    } catch (error) {
      lock.release();
      throw error;
    }
  }

  private recall(folder: string): Memory {
    const memory = this.memories.get(folder) ?? { statCache: new StatCache(folder), tree: Tree.EMPTY };
    this.memories.delete(folder);
    this.memories.set(folder, memory);
    const [oldest] = this.memories.keys();
    if (oldest && this.memories.size > REMEMBERED_WORKSPACES) this.memories.delete(oldest);
    return memory;
  }

  /** The outer of two nested workspaces would publish the inner one as its own files. */
  private refuseNesting({ folder, state, parts }: Workspace): void {
    if (state.identity === identityOf(folder)) return;
    const nests = (other: string) => other !== folder && overlap(other, folder);
    const recorded = parts.database.all().filter((other) => nests(other.folder));
    const other =
      [...this.pulling].find(nests) ?? recorded.find((other) => other.identity === identityOf(other.folder))?.folder;
    if (other === undefined) return;
    throw new NotebookError(
      "INVALID_REQUEST",
      `${other} is a workspace already, and workspaces do not nest. Use that folder, or one beside it.`,
    );
  }
}

function stopping(): NotebookError {
  return new NotebookError("STORAGE_FAILURE", "Hive is stopping. Try again.");
}
