import { existsSync } from "node:fs";
import { realpath, stat } from "node:fs/promises";
import { join } from "node:path";
import type { AsyncSubscription } from "@parcel/watcher";
import type { Logger } from "pino";
import { errorMessage, isAbsent } from "../../../common/errors.ts";
import type { PartsStatus } from "../../../common/protocol/daemon.ts";
import type { Settings } from "../../../common/settings/load.ts";
import { inSlices } from "../../async/slices.ts";
import type { Changes } from "../changes.ts";
import { parentOf } from "../paths.ts";
import { subscribe } from "./events.ts";
import { Poller } from "./poller.ts";

const MAX_ANNOUNCEMENTS = 64;

function outermost(paths: ReadonlySet<string>): string[] {
  if (paths.has("")) return [""];
  return [...paths].filter((path) => {
    for (let folder = parentOf(path); folder; folder = parentOf(folder)) if (paths.has(folder)) return false;
    return true;
  });
}

/** A short list that covers every path: a folder stands for what it holds, and a flood for the folders it is in. */
export function coalesce(changed: Iterable<string>): string[] {
  let paths = outermost(new Set(changed));
  while (paths.length > MAX_ANNOUNCEMENTS) {
    const depth = (path: string) => path.split("/").length;
    const deepest = paths.reduce((most, path) => Math.max(most, depth(path)), 0);
    paths = outermost(new Set(paths.map((path) => (depth(path) === deepest ? parentOf(path) : path))));
  }
  return paths;
}

const GATHER_MS = 25;
const RENEW_MS = 100;
const ROOT_CHECK_MS = 1000;
/** Twice the longest time for which the watcher module gathers one batch of events. */
const CONFIRM_MS = 1000;
/** macOS reports dropped events as an error, and a new subscription cures that. */
const MAX_FAILURES = 3;
const FAILURE_WINDOW_MS = 60_000;

interface WatcherParts {
  settings: Settings;
  changes: Changes;
  log: Pick<Logger, "warn">;
}

interface Root {
  path: string;
  /** Differs when another folder has taken the path. */
  identity: string;
}

/** Announces the changes that other programs make to the vault. */
export class Watcher {
  private readonly closing = new AbortController();
  private readonly gathered = new Set<string>();
  /** When the writer wrote each file that has not been confirmed yet. */
  private readonly written = new Map<string, number>();
  private unlisten: (() => void) | undefined;
  private gatherTimer: NodeJS.Timeout | undefined;
  private checkTimer: NodeJS.Timeout | undefined;
  /** Checks run one at a time. Never rejects. */
  private checking: Promise<void> | undefined;
  private root: Root | undefined;
  private subscription: AsyncSubscription | undefined;
  private poller: Poller | undefined;
  private renew = false;
  /** When file events failed of late. */
  private failures: number[] = [];
  /** Why file events were given up, which lasts until the daemon restarts. */
  private eventProblem: string | null = null;
  private rootProblem: string | null = null;

  constructor(private readonly parts: WatcherParts) {}

  /** Resolves once edits are being noticed. What is there by then is not announced. */
  start(): Promise<void> {
    this.unlisten ??= this.parts.changes.listen(({ path, origin, bytes }) => {
      if (origin !== "writer") return;
      if (bytes === null) this.written.delete(path);
      else this.written.set(path, performance.now());
    });
    this.checking ??= this.check(false);
    return this.checking;
  }

  status(): PartsStatus["watcher"] {
    if (!this.root) return { mode: "waiting", problem: this.rootProblem };
    return { mode: this.poller || this.polls() ? "polling" : "events", problem: this.eventProblem };
  }

  async close(): Promise<void> {
    this.closing.abort();
    this.unlisten?.();
    clearTimeout(this.checkTimer);
    clearTimeout(this.gatherTimer);
    await this.checking;
    await this.detach();
  }

  private polls(): boolean {
    return this.parts.settings.watch === "poll" || this.eventProblem !== null;
  }

  private checkIn(delay: number): void {
    clearTimeout(this.checkTimer);
    if (this.closing.signal.aborted) return;
    this.checkTimer = setTimeout(() => {
      this.checking = this.checking?.then(() => this.check(true));
    }, delay).unref();
  }

  /** Follows the root when it comes, goes or is replaced, and polls if that is the mode. */
  private async check(announce: boolean): Promise<void> {
    const { signal } = this.closing;
    const began = performance.now();
    try {
      const root = await this.findRoot();
      signal.throwIfAborted();
      if (this.renew || root?.identity !== this.root?.identity) {
        this.renew = false;
        await this.detach();
        if (root) await this.attach(root.path);
        this.root = root;
        if (root && announce) this.gather("");
      } else {
        for (const path of (await this.poller?.changes(signal)) ?? []) this.gather(path);
      }
      if (root) await this.confirmWritten(root.path, began - CONFIRM_MS);
    } catch (error) {
      if (!signal.aborted) this.parts.log.warn({ reason: errorMessage(error) }, "cannot look for outside edits");
    }
    const pollMs = this.parts.settings.pollIntervalS * 1000;
    this.checkIn(this.renew ? RENEW_MS : this.poller ? pollMs : Math.min(pollMs, ROOT_CHECK_MS));
  }

  /**
   * A file that comes and goes within one batch of events, or between two polls, is reported by neither. If the writer
   * made it, the listeners know of it, and have to hear that it is gone.
   */
  private async confirmWritten(root: string, before: number): Promise<void> {
    await inSlices(
      this.written,
      ([path, time]) => {
        if (time > before) return;
        this.written.delete(path);
        if (!existsSync(join(root, path))) this.gather(path);
      },
      this.closing.signal,
    );
  }

  private async findRoot(): Promise<Root | undefined> {
    try {
      const path = await realpath(this.parts.settings.vaultPath);
      const stats = await stat(path);
      this.rootProblem = stats.isDirectory() ? null : `${path} is not a folder`;
      // A new folder can reuse the inode number, but then the old one has sent its deletion as an event.
      return this.rootProblem ? undefined : { path, identity: `${stats.dev}:${stats.ino}:${path}` };
    } catch (error) {
      this.rootProblem = isAbsent(error) ? null : errorMessage(error);
      return undefined;
    }
  }

  private async attach(root: string): Promise<void> {
    for (let attempt = 0; attempt < MAX_FAILURES && !this.polls(); attempt++) {
      try {
        this.subscription = await subscribe(root, {
          changed: (path) => this.gather(path),
          lost: () => this.renewSoon(),
          failed: (error) => {
            this.countFailure(error);
            this.renewSoon();
          },
        });
        return;
      } catch (error) {
        // A folder that vanishes during the first walk fails it too, so one failure proves nothing.
        this.countFailure(error);
      }
    }
    this.poller = new Poller(root);
    await this.poller.changes(this.closing.signal);
  }

  private async detach(): Promise<void> {
    const { subscription } = this;
    this.subscription = undefined;
    this.poller = undefined;
    // It fails when the folder is gone, and the watches are then gone too.
    await subscription?.unsubscribe().catch(() => {});
  }

  private countFailure(error: unknown): void {
    this.failures = [...this.failures.filter((time) => time > Date.now() - FAILURE_WINDOW_MS), Date.now()];
    if (this.failures.length < MAX_FAILURES || this.eventProblem) return;
    const cure = process.platform === "linux" ? " Raise fs.inotify.max_user_watches, then run `hive restart`." : "";
    this.eventProblem = `File events failed (${errorMessage(error)}), so the vault is polled.${cure}`;
    this.parts.log.warn(this.eventProblem);
  }

  private renewSoon(): void {
    if (this.renew) return;
    this.renew = true;
    this.checkIn(RENEW_MS);
  }

  private gather(path: string): void {
    if (this.closing.signal.aborted) return;
    this.gathered.add(path);
    this.gatherTimer ??= setTimeout(() => {
      this.gatherTimer = undefined;
      const paths = coalesce(this.gathered);
      this.gathered.clear();
      for (const changed of paths) this.parts.changes.announce({ path: changed, origin: "outside" });
    }, GATHER_MS);
  }
}
