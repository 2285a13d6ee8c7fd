/** An assistant that suggests one line after another, and a tab that accepts or rejects each. */
import { on, once } from "node:events";
import { WebSocket } from "ws";
import type { DaemonMessage, Review, TabMessage } from "../../src/common/protocol/editor.ts";
import {
  prove,
  randomSecret,
  type ServerStep,
  SOCKET_PATH,
  type TabSecret,
  type TabStep,
} from "../../src/common/protocol/editor-auth.ts";
import { eventually, type Ground, SUGGESTED } from "./ground.ts";
import type { Job, JobParts } from "./job.ts";
import { adding } from "./lines.ts";
import type { Write } from "./model.ts";

type Heard = ServerStep | DaemonMessage;

class TabConnection {
  readonly #socket: WebSocket;
  readonly #messages: AsyncIterator<unknown[]>;
  readonly opened: Promise<unknown>;

  constructor(port: number) {
    this.#socket = new WebSocket(`ws://127.0.0.1:${port}${SOCKET_PATH}`, { origin: `http://127.0.0.1:${port}` });
    this.#socket.on("error", () => {});
    this.#messages = on(this.#socket, "message", { close: ["close"] });
    this.opened = once(this.#socket, "open");
  }

  /** Sends the messages, and gives all that is heard up to the first that `isLast` picks. */
  async ask(messages: (TabStep | TabMessage)[], isLast = (_message: Heard) => true): Promise<Heard[]> {
    for (const message of messages) this.#socket.send(JSON.stringify(message));
    for (const heard: Heard[] = []; ; ) {
      const { done, value } = await this.#messages.next();
      if (done) throw new Error("The tab lost its connection.");
      const message: Heard = JSON.parse(String(value[0]));
      if (message.type === "refused") throw new Error(`The tab's ${message.what} failed: ${message.message}`);
      heard.push(message);
      if (isLast(message)) return heard;
    }
  }

  close(): void {
    this.#socket.terminate();
  }
}

/** Speaks the page's protocol, and comes back after a restart as the page does. */
class Tab {
  #known: (TabSecret & { port: number }) | undefined;
  #connection: TabConnection | undefined;

  constructor(private readonly ground: Ground) {}

  /** Resolves once the daemon has acted on the message, with all that it said meanwhile. */
  send(message: TabMessage): Promise<Heard[]> {
    return this.request("listScratch", {}, [message]);
  }

  /** Gives all that the daemon says up to its reply, which comes after it has acted on the `earlier` messages. */
  async request(method: string, params: object, earlier: TabMessage[] = []): Promise<Heard[]> {
    try {
      const connection = this.#connection ?? (await this.#connect());
      const request: TabMessage = { type: "request", id: 1, method, params };
      return await connection.ask([...earlier, request], ({ type }) => type === "reply");
    } catch (error) {
      this.#connection?.close();
      this.#connection = undefined;
      throw error;
    }
  }

  async #dial(port: number): Promise<TabConnection> {
    this.#connection = new TabConnection(port);
    await this.#connection.opened;
    return this.#connection;
  }

  async #connect(): Promise<TabConnection> {
    if (!this.#known) return this.#enter();
    const { port, tab, secret } = this.#known;
    const connection = await this.#dial(port);
    const tabNonce = randomSecret();
    const [offer] = await connection.ask([{ type: "resume", tab, nonce: tabNonce }]);
    if (offer?.type !== "challenge") throw new Error(`The tab cannot come back: ${JSON.stringify(offer)}`);
    const proof = await prove(secret, "tab", { port, tabNonce, serverNonce: offer.nonce });
    await connection.ask([{ type: "proof", proof }]);
    return connection;
  }

  async #enter(): Promise<TabConnection> {
    let link = "";
    await this.ground.command("open_document", { source: SUGGESTED[0], show: true }, (given) => {
      link = given;
    });
    const url = new URL(link);
    const port = Number(url.port);
    const connection = await this.#dial(port);
    const ticket = new URLSearchParams(url.hash.slice(1)).get("ticket") ?? "";
    const [welcome] = await connection.ask([{ type: "ticket", ticket }]);
    if (welcome?.type !== "welcome") throw new Error(`The tab cannot enter: ${JSON.stringify(welcome)}`);
    this.#known = { port, tab: welcome.tab, secret: welcome.secret };
    return connection;
  }
}

export async function suggestionJob(parts: JobParts): Promise<Job> {
  const relay = await parts.connect();
  const tab = new Tab(parts.ground);

  /** Shows the note, and gives its open suggestions of this word. */
  async function show({ path, word }: Write): Promise<{ document: string; open: Review[] }> {
    const reply = (await tab.request("openNote", { path })).at(-1);
    const document = reply?.type === "reply" && Object(reply.result).id;
    if (!document) throw new Error(`The tab cannot open ${path}: ${JSON.stringify(reply)}`);
    const heard = await tab.send({ type: "join", document });
    const sinceJoin = heard.slice(heard.findLastIndex(({ type }) => type === "document"));
    const reviews = sinceJoin.flatMap((message) => (message.type === "reviews" ? message.added : []));
    const isOfWord = (review: Review) => review.parts.some(({ other }) => other.includes(word));
    return { document, open: reviews.filter((review) => review.kind === "suggestion" && isOfWord(review)) };
  }

  async function send(write: Write): Promise<void> {
    write.rejected = parts.random.fraction() < 0.3;
    await relay.call("open_document", { source: write.path });
    const { editorLosses } = parts.model;
    await relay.call("append", { text: write.line, suggest: true });
    let expected = [1];
    let isLost = false;
    await eventually(async () => {
      const { document, open } = await show(write);
      isLost = open.length === 0 && parts.model.editorLosses > editorLosses;
      if (!isLost && !expected.includes(open.length))
        parts.model.violations.push(`The suggestion of ${write.word} is open ${open.length} times.`);
      if (open.length === 0) return [];
      // If the connection breaks now, the decision may or may not have arrived.
      expected = [0, 1];
      const ids = open.map(({ id }) => id);
      await tab.send({ type: "decide", document, ids, decision: write.rejected ? "drop" : "apply" });
      return [];
    });
    if (isLost) throw new Error(`The suggestion of ${write.word} went with editor.db.`);
  }
  return { step: adding(parts, "suggestion", (page) => SUGGESTED[page % SUGGESTED.length] ?? "", send) };
}
