/** Keeps a session with the daemon through restarts, so that the host sees one unbroken server. */

import { promises as timers } from "node:timers";
import { backoffMs } from "../../common/backoff.ts";
import { HiveError } from "../../common/errors.ts";
import { parseFields } from "../../common/json.ts";
import { CALLER_HEADER, type CallerIntroduction, type StatusReport } from "../../common/protocol/daemon.ts";
import { type Environment, type Flags, loadSettings, type Settings } from "../../common/settings/load.ts";
import { contact, isDown } from "../https/client.ts";
import { daemonDown } from "../https/pinned-socket.ts";
import { hasStrayStore, mismatch, otherRoot } from "../settings-mismatch.ts";
import { linkIn } from "./editor-link.ts";
import { messageOf, type Notice, ownInitialize, type Request } from "./messages.ts";
import { RelaySession } from "./session.ts";

const FIRST_CONTACT_MS = 3000;
const RETRY_MS = 50;
const SLOWEST_RETRY_MS = 1000;

/** Where a client's settings come from. */
export interface SettingSources {
  env: Environment;
  flags: Flags;
}

export interface ReconnectOptions {
  sources: SettingSources;
  /** Start a daemon when none runs, and replace an unused one that serves something else. */
  onDemand: boolean;
  /** The relay serves one of Hive's own commands, and no MCP host. */
  isCommand?: true;
  toHost: (message: Buffer) => void;
  /** Opens a link to the editor for the user. Without this callback, the daemon sends no links. */
  onLink?: ((link: string) => void) | undefined;
}

interface Attached {
  session: RelaySession;
  /** The host's `initialize` that this session began with, and the daemon's answer. */
  initializeRequest: Request | undefined;
  initializeAnswer: Buffer | undefined;
}

/** A session, or a daemon to replace. Without a `refusal`, that daemon is usable, but a new one would be better. */
type Attempt = Attached | { refusal: HiveError | undefined; status: StatusReport };

function isUnused({ mode, relays }: StatusReport): boolean {
  return mode === "on-demand" && relays === 0;
}

/** Waits before the next try, without keeping the process alive. */
function pauseAfter(failures: number): Promise<void> {
  return timers.setTimeout(backoffMs(RETRY_MS, 2, SLOWEST_RETRY_MS, failures), undefined, { ref: false });
}

export class Reconnector {
  readonly callerId: string;
  readonly #options: ReconnectOptions;
  readonly #headers: Record<string, string>;
  #settings: Settings;
  #initializeRequest: Request | undefined;
  #initialized: Notice | undefined;
  #logLevel: Request | undefined;
  #attached: Attached | undefined;
  #attempt: Promise<Attempt> | undefined;
  #starting: Promise<unknown> | undefined;
  #hadContact = false;
  #reattaching = false;
  #closed = false;

  constructor(callerId: string, options: ReconnectOptions) {
    this.callerId = callerId;
    this.#options = options;
    this.#settings = loadSettings(options.sources.env, options.sources.flags);
    const { toolsets, readOnly, hiddenPaths, writablePaths } = this.#settings;
    const rules = { readOnly, hiddenPaths, writablePaths };
    const cwd = workingDirectory(this.#settings);
    const caller: CallerIntroduction = {
      id: callerId,
      cwd,
      toolsets,
      isCommand: options.isCommand,
      opensLinks: options.onLink && true,
      ...rules,
    };
    this.#headers = { [CALLER_HEADER]: Buffer.from(JSON.stringify(caller)).toString("base64url") };
  }

  get settings(): Settings {
    return this.#settings;
  }

  /** The session in use, without connecting. */
  get current(): RelaySession | undefined {
    const attached = this.#attached;
    return attached?.session.isOpen && attached.initializeRequest === this.#initializeRequest
      ? attached.session
      : undefined;
  }

  /** The time until which a request that finds no daemon now waits for one. */
  deadline(method?: string): number {
    const windowMs = this.#settings.reconnectWindowS * 1000;
    // A host holds back everything else until its probe is answered.
    const isPatient = this.#hadContact && method !== "server/discover";
    return Date.now() + (isPatient ? windowMs : Math.min(windowMs, FIRST_CONTACT_MS));
  }

  /** Begins a session with the host's `initialize`, which also begins every later one. Resolves with the answer. */
  async sendInitialize(request: Request): Promise<Buffer> {
    this.#initializeRequest = request;
    this.#initialized = undefined;
    this.#logLevel = undefined;
    const { initializeRequest, initializeAnswer } = await this.#reach(this.deadline());
    if (initializeRequest === request && initializeAnswer) return initializeAnswer;
    throw new HiveError("INVALID_REQUEST", "A later initialize took the place of this one. Send only one.");
  }

  /**
   * A host of revision 2026-07-28 begins no session. The relay begins one of its own, whose stream
   * keeps it attached and tells it of a restart. A later `initialize` of the host's takes its place.
   */
  initializeForHost(): void {
    this.#initializeRequest ??= ownInitialize();
  }

  /** The host's `logging/setLevel`, which every later session is given too. */
  keepLogLevel(request: Request): void {
    this.#logLevel = request;
  }

  async tell(notice: Notice): Promise<void> {
    if (notice.method === "notifications/initialized") this.#initialized = notice;
    await this.current?.tell(notice);
  }

  /** A session for a request, waiting for the daemon or starting it if need be. `checkWanted` throws to give up. */
  async session(deadline: number, checkWanted: () => void): Promise<RelaySession> {
    if (this.current) return this.current;
    const { session, initializeAnswer } = await this.#reach(deadline, checkWanted);
    if (initializeAnswer && "error" in parseFields(initializeAnswer))
      throw new HiveError("BUSY", messageOf(initializeAnswer));
    return session;
  }

  async close(): Promise<void> {
    this.#closed = true;
    await this.#attached?.session.close();
  }

  async #reach(deadline: number, checkWanted?: () => void): Promise<Attached> {
    const { onDemand } = this.#options;
    // Bounded, so that two relays with different vaults cannot replace each other's daemon forever.
    let starts = onDemand ? 2 : 0;
    for (let failures = 0; ; failures++) {
      checkWanted?.();
      const attempt = await this.#attach().catch((error) => {
        if (!isDown(error) || (starts <= 0 && Date.now() >= deadline)) throw error;
      });
      if (attempt && "session" in attempt) {
        if (attempt.initializeRequest === this.#initializeRequest) return attempt;
      } else if (attempt) {
        if (attempt.refusal && !(starts > 0 && isUnused(attempt.status))) throw attempt.refusal;
        starts--;
        await this.#start({ replace: true });
      } else if (starts > 0) {
        starts--;
        await this.#start({ replace: false });
      } else {
        await timers.setTimeout(backoffMs(RETRY_MS, 1.5, SLOWEST_RETRY_MS / 4, failures));
      }
    }
  }

  #start({ replace }: { replace: boolean }): Promise<unknown> {
    const start = async () => {
      const { startDaemon, stopDaemon } = await import("../launch.ts");
      const stopping = replace ? stopDaemon(this.#settings, { ifUnused: true }) : Promise.resolve(true);
      const gone = await stopping.catch((error) => isDown(error) || Promise.reject(error));
      if (gone) await startDaemon(this.#settings, this.#options.sources.env);
    };
    this.#starting ??= start().finally(() => {
      this.#starting = undefined;
    });
    return this.#starting;
  }

  /** One try at a session, shared by all who want one at the same time. */
  #attach(): Promise<Attempt> {
    if (this.#attached && this.current) return Promise.resolve(this.#attached);
    const previous = this.#attached?.session;
    this.#attempt ??= this.#connect().finally(() => {
      // The old session is closed only now, because the daemon takes the end of a relay's last session as its leaving.
      void previous?.close();
      this.#attempt = undefined;
    });
    return this.#attempt;
  }

  async #connect(): Promise<Attempt> {
    const { sources, toHost, onLink, isCommand, onDemand } = this.#options;
    // hive.env may have changed, as it does between `hive init` and `hive restart`.
    this.#settings = loadSettings(sources.env, sources.flags);
    const { connection, status } = await contact(this.#settings, this.#headers);
    const isFirstContact = !this.#hadContact;
    this.#hadContact = true;
    const session = new RelaySession(connection, (message) => {
      const link = linkIn(message);
      if (link === undefined) toHost(message);
      else onLink?.(link);
    });
    // A command names its folder itself, so the daemon's workspace root does not matter to it.
    const refusal = mismatch(this.#settings, status) ?? (isCommand ? undefined : otherRoot(this.#settings, status));
    // Otherwise one command's --store would take the commits of all that follow it.
    const isStray = onDemand && isFirstContact && isUnused(status) && hasStrayStore(this.#settings, status);
    if (refusal || isStray) {
      session.retire();
      return { refusal, status };
    }
    const initializeRequest = this.#initializeRequest;
    const outcome = initializeRequest && (await session.initialize(initializeRequest));
    if (outcome && outcome.kind !== "answered") {
      session.retire();
      throw daemonDown(this.#settings, outcome.kind === "lost" ? "does not answer" : outcome.why);
    }
    if (this.#initialized && session.isOpen) await session.tell(this.#initialized);
    if (this.#logLevel && session.isOpen) await session.tell(this.#logLevel);
    this.#attached = { session, initializeRequest, initializeAnswer: outcome?.answer };
    if (session.isOpen) void this.#listen(session);
    return this.#attached;
  }

  /** The daemon counts a relay as attached while this stream is open. */
  async #listen(session: RelaySession): Promise<void> {
    for (let failures = 0; session.isOpen; failures++) {
      await session.listen();
      await pauseAfter(failures);
    }
    if (this.#reattaching) return;
    this.#reattaching = true;
    // Only a request starts a daemon, so one that the user has stopped stays stopped until then.
    for (let failures = 0; !this.#closed && !this.current; failures++) {
      await this.#attach().catch(() => {});
      if (!this.current) await pauseAfter(failures);
    }
    this.#reattaching = false;
  }
}

function workingDirectory(settings: Settings): string {
  try {
    return process.cwd();
  } catch {
    // The host's folder has been deleted.
    return settings.home;
  }
}
