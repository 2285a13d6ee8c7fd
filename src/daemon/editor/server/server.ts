/** The editor's HTTP server. Nothing listens until somebody asks for a link, or a tab may be waiting. */
import type { Logger } from "pino";
import { HiveError } from "../../../common/errors.ts";
import type { AccessRules } from "../../../common/protocol/daemon.ts";
import type { Settings } from "../../../common/settings/load.ts";
import type { EditorListener } from "./http.ts";
import { KnownTabs, TabTokens } from "./tab-auth.ts";
import { type SocketContext, TabSocket } from "./tab-socket.ts";

const TICKET_MS = 2 * 60_000;
/** How long an earlier port waits for its tabs. A browser wakes a tab in the background about once a minute. */
const RETURN_MS = 30 * 60_000;
/** How often an earlier port that another program holds is tried again. */
const RETRY_MS = 1000;

interface Invitation {
  /** The name of another page than the editor. */
  page?: string | undefined;
  /** A document's id. Without one, the page picks. */
  document?: string | undefined;
  /** The policy of whoever asks, which the tab gets too. */
  access: readonly AccessRules[];
}

interface Asker {
  /** Present where the caller's own process can start a browser. */
  openLink?(link: string): void;
}

export class EditorServer {
  readonly #settings: Settings;
  readonly #context: SocketContext;
  readonly #earlier = new Map<number, EditorListener>();
  #own: Promise<EditorListener> | undefined;
  #tending: Promise<void> | undefined;
  #timer: NodeJS.Timeout | undefined;
  #closed = false;

  constructor({ settings, log, editor }: { settings: Settings; log: Logger; editor: SocketContext["editor"] }) {
    const { readOnly, hiddenPaths, writablePaths } = settings;
    this.#settings = settings;
    this.#context = {
      editor,
      log,
      tickets: new TabTokens(TICKET_MS),
      keys: new TabTokens(),
      tabs: new KnownTabs(settings.stateDir, log),
      maxBytes: settings.maxRequestBytes,
      rules: { readOnly, hiddenPaths, writablePaths },
    };
  }

  /** Listens on the ports where tabs of earlier runs may be waiting. */
  async start(): Promise<void> {
    this.#tending = this.#tendEarlierPorts(Date.now() + RETURN_MS);
    await this.#tending;
  }

  /** A URL that lets one tab in. Its ticket is in the fragment, which a browser sends to no server. */
  async link({ page = "", document, access }: Invitation): Promise<string> {
    if (this.#closed) throw new HiveError("BUSY", "The daemon is stopping. Try again in a moment.");
    this.#own ??= this.#listen().catch((error) => {
      this.#own = undefined;
      throw error;
    });
    const { port } = await this.#own;
    const ticket = this.#context.tickets.issue([...access]);
    return `http://127.0.0.1:${port}/${page}#${new URLSearchParams({ ticket, ...(document && { document }) })}`;
  }

  /** Resolves to "opened", or else to why not and what the person can do. Neither holds the link. */
  async openOnDesktop({ caller, ...invitation }: Invitation & { caller: Asker }): Promise<string> {
    if (!caller.openLink) {
      return "Hive cannot reach the user's desktop from this host. Ask the user to run `hive edit` in a terminal.";
    }
    caller.openLink(await this.link(invitation));
    return "opened";
  }

  async close(): Promise<void> {
    this.#closed = true;
    await this.#tending;
    clearTimeout(this.#timer);
    const own = await this.#own?.catch(() => undefined);
    await Promise.all([own, ...this.#earlier.values()].map((listener) => listener?.close()));
  }

  async #listen(earlierPort?: number): Promise<EditorListener> {
    const { openListener } = await import("./http.ts");
    return openListener({
      settings: this.#settings,
      earlierPort,
      onSocket: (socket, port) => new TabSocket(socket, port, this.#context),
    });
  }

  /** Holds each earlier port while one of its tabs has yet to come back, and for good once one has. */
  async #tendEarlierPorts(until: number): Promise<void> {
    const { tabs } = this.#context;
    if (Date.now() >= until) tabs.forgetEarlier();
    const wanted = tabs.earlierPorts();
    for (const [port, listener] of this.#earlier) {
      if (wanted.has(port) || tabs.isInUse(port)) continue;
      this.#earlier.delete(port);
      await listener.close();
    }
    for (const port of wanted) {
      const listener = this.#earlier.get(port) ?? (await this.#listen(port).catch(() => undefined));
      if (listener) this.#earlier.set(port, listener);
    }
    if (wanted.size === 0) return;
    this.#timer = setTimeout(() => {
      this.#tending = this.#tendEarlierPorts(until);
    }, RETRY_MS).unref();
  }
}
