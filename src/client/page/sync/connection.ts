/** The page's connection to the daemon: its WebSocket, authentication, and reconnection after a loss or a restart. */
import { backoffMs } from "../../../common/backoff.ts";
import type { DaemonMessage, Requests, TabMessage } from "../../../common/protocol/editor.ts";
import {
  type Hello,
  prove,
  randomSecret,
  type ServerStep,
  SOCKET_PATH,
  type TabSecret,
  type TabStep,
} from "../../../common/protocol/editor-auth.ts";

const ANSWER_MS = 15_000;

/** One WebSocket to whoever holds the page's port. `ask` serves the handshake, and `listen` all that follows. */
class PageSocket {
  readonly #socket = new WebSocket(`ws://${location.host}${SOCKET_PATH}`);
  readonly #opened = new Promise((resolve) => this.#socket.addEventListener("open", resolve));
  readonly closed = new Promise<undefined>((resolve) =>
    this.#socket.addEventListener("close", () => resolve(undefined)),
  );

  /** Resolves to the answer, or to nothing if the socket closes or stays silent. */
  async ask(step: TabStep): Promise<ServerStep | undefined> {
    const timer = setTimeout(() => this.close(), ANSWER_MS);
    const answered = this.#opened.then(
      () =>
        new Promise<ServerStep>((resolve) => {
          this.#socket.onmessage = ({ data }) => resolve(Promise.resolve(data).then(JSON.parse));
          this.send(JSON.stringify(step));
        }),
    );
    return Promise.race([answered.catch(() => undefined), this.closed]).finally(() => clearTimeout(timer));
  }

  listen(listener: (text: string) => void): void {
    this.#socket.onmessage = ({ data }) => listener(data);
  }

  send(text: string): boolean {
    const isOpen = this.#socket.readyState === WebSocket.OPEN;
    if (isOpen) this.#socket.send(text);
    return isOpen;
  }

  close(): void {
    this.#socket.close();
  }
}

const FIRST_RETRY_MS = 50;
const SLOWEST_RETRY_MS = 2000;
const PROBE_MS = 5000;
const KEY = "hive-key";
const NOT_CONNECTED = "The editor is not connected to Hive. Run `hive edit` if it does not come back.";

/** `closed` is final, and needs `hive edit` again. */
export type ConnectionState = "connected" | "reconnecting" | "closed";

/** Whoever held the port while the daemon was down may have left a service worker, which would see a reload's key. */
async function keepKey(key: string): Promise<void> {
  const workers = (await navigator.serviceWorker?.getRegistrations().catch(() => [])) ?? [];
  await Promise.all(workers.map((worker) => worker.unregister()));
  sessionStorage.setItem(KEY, key);
}

/** Browsers delay a WebSocket for longer after each one that fails, so a plain request finds out first. */
function isPortOpen(): Promise<boolean> {
  return fetch("/", { method: "HEAD", redirect: "manual", signal: AbortSignal.timeout(PROBE_MS) }).then(
    () => true,
    () => false,
  );
}

export class PageConnection {
  /** What the link says besides its ticket, such as `document`. */
  readonly start: Record<string, string>;
  state: ConnectionState = "reconnecting";
  /** Why it is closed, and what to do. */
  problem = "";
  readonly #stateListeners: ((state: ConnectionState) => void)[] = [];
  readonly #messageListeners: ((message: DaemonMessage) => void)[] = [];
  /** Messages that arrived before there was a listener. */
  readonly #unheard: DaemonMessage[] = [];
  readonly #asked = new Map<number, { resolve(result: unknown): void; reject(error: Error): void }>();
  #socket: PageSocket | undefined;
  #lastId = 0;
  #maxBytes = 0;

  constructor(start: Record<string, string>) {
    this.start = start;
  }

  onState(listener: (state: ConnectionState) => void): void {
    this.#stateListeners.push(listener);
  }

  onMessage(listener: (message: DaemonMessage) => void): void {
    this.#messageListeners.push(listener);
    queueMicrotask(() => {
      for (const message of this.#unheard.splice(0)) this.#receive(message);
    });
  }

  /** False if the message could not be sent. */
  send(message: TabMessage): boolean {
    const text = JSON.stringify(message);
    const problem = this.#tooLarge(text);
    if (!problem) return this.#socket?.send(text) ?? false;
    queueMicrotask(() => this.#receive({ type: "refused", what: message.type, message: problem }));
    return false;
  }

  request<Method extends keyof Requests>(method: Method, params: Requests[Method][0]): Promise<Requests[Method][1]> {
    const id = ++this.#lastId;
    const text = JSON.stringify({ type: "request", id, method, params } satisfies TabMessage);
    return new Promise((resolve, reject) => {
      const problem = this.#tooLarge(text);
      if (!problem && this.#socket?.send(text)) this.#asked.set(id, { resolve, reject });
      else reject(new Error(problem ?? NOT_CONNECTED));
    });
  }

  /** Resolves once the daemon has accepted or refused the tab. */
  async enter(hello: Hello | undefined): Promise<void> {
    if (!hello) return this.#close("This address needs a ticket. Run `hive edit` to open the editor.");
    const socket = new PageSocket();
    const answer = await socket.ask(hello);
    if (answer?.type !== "welcome") return this.#close(answer?.type === "denied" ? answer.message : NOT_CONNECTED);
    sessionStorage.setItem(KEY, answer.key);
    this.#maxBytes = answer.maxBytes;
    this.#use(socket, answer);
  }

  #tooLarge(text: string): string | undefined {
    if (!this.#socket || text.length * 3 <= this.#maxBytes || new Blob([text]).size <= this.#maxBytes) return undefined;
    return `That is more than ${this.#maxBytes} bytes at once (HIVE_MAX_REQUEST_BYTES). Download the text to keep it.`;
  }

  #use(socket: PageSocket, own: TabSecret): void {
    this.#socket = socket;
    socket.listen((text) => this.#receive(JSON.parse(text)));
    void socket.closed.then(() => this.#reconnect(own));
    this.#become("connected");
  }

  #receive(message: DaemonMessage): void {
    if (message.type === "reply") {
      const asked = this.#asked.get(message.id);
      this.#asked.delete(message.id);
      if (message.error === undefined) asked?.resolve(message.result);
      else asked?.reject(new Error(message.error));
    } else if (this.#messageListeners.length === 0) this.#unheard.push(message);
    else for (const listener of this.#messageListeners) listener(message);
  }

  async #reconnect(own: TabSecret): Promise<void> {
    this.#socket = undefined;
    for (const { reject } of this.#asked.values()) reject(new Error(NOT_CONNECTED));
    this.#asked.clear();
    this.#become("reconnecting");
    for (let failures = 0; ; failures++) {
      const pause = backoffMs(FIRST_RETRY_MS, 1.3, SLOWEST_RETRY_MS, failures);
      await new Promise((resolve) => setTimeout(resolve, pause));
      if (!(await isPortOpen())) continue;
      const socket = new PageSocket();
      if (await this.#resume(socket, own)) return;
      socket.close();
    }
  }

  /** False to try again. Until the other side has proved the secret, it is told nothing and not believed. */
  async #resume(socket: PageSocket, own: TabSecret): Promise<boolean> {
    const tabNonce = randomSecret();
    const offer = await socket.ask({ type: "resume", tab: own.tab, nonce: tabNonce });
    if (offer?.type !== "challenge") return false;
    const challenge = { port: Number(location.port), tabNonce, serverNonce: offer.nonce };
    if (offer.proof !== (await prove(own.secret, "door", challenge))) return false;
    const answer = await socket.ask({ type: "proof", proof: await prove(own.secret, "tab", challenge) });
    if (answer?.type !== "resumed") return false;
    void keepKey(answer.key);
    this.#maxBytes = answer.maxBytes;
    this.#use(socket, own);
    return true;
  }

  #close(problem: string): void {
    this.problem = problem;
    this.#become("closed");
  }

  #become(state: ConnectionState): void {
    this.state = state;
    for (const listener of this.#stateListeners) listener(state);
  }
}

export async function connect(): Promise<PageConnection> {
  const { ticket, ...given } = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  history.replaceState(history.state, "", location.pathname);
  // A link pasted into this tab changes only the fragment, which loads nothing by itself.
  addEventListener("hashchange", () => location.hash.startsWith("#ticket=") && location.reload());
  // The daemon forgets a tab that leaves its page, also for the browser's back-and-forward cache.
  addEventListener("pageshow", ({ persisted }) => persisted && location.reload());

  const connection = new PageConnection(given);
  const key = sessionStorage.getItem(KEY);
  if (ticket) await connection.enter({ type: "ticket", ticket });
  else await connection.enter(key ? { type: "key", key } : undefined);
  return connection;
}
