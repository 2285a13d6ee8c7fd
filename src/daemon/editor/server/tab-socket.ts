/** One WebSocket of one tab: the tab proves who it is, and then reaches the editor. */

import type { WebSocket } from "@fastify/websocket";
import type { Logger } from "pino";
import * as z from "zod";
import { parseJson } from "../../../common/json.ts";
import type { AccessRules } from "../../../common/protocol/daemon.ts";
import type { DaemonMessage } from "../../../common/protocol/editor.ts";
import { prove, randomSecret, type ServerStep, type TabStep } from "../../../common/protocol/editor-auth.ts";
import type { Editor } from "../editor.ts";
import type { KnownTab, KnownTabs, TabTokens } from "./tab-auth.ts";

const PROVE_WITHIN_MS = 10_000;
/** Until a tab has authenticated, no longer message is parsed. */
const STRANGER_BYTES = 1024;
/** A tab that has stopped reading is cut off here, and catches up when it resumes. */
const BACKLOG_BYTES = 64 * 1024 * 1024;
/** The close code of a browser that leaves the page. */
const GOING_AWAY = 1001;
const START_AGAIN = "Run `hive edit` to open the editor again.";

const tabStep: z.ZodType<TabStep> = z.discriminatedUnion("type", [
  z.object({ type: z.literal("ticket"), ticket: z.string() }),
  z.object({ type: z.literal("key"), key: z.string() }),
  z.object({ type: z.literal("resume"), tab: z.string(), nonce: z.string() }),
  z.object({ type: z.literal("proof"), proof: z.string() }),
]);

export interface SocketContext {
  editor: Pick<Editor, "attach">;
  log: Logger;
  tickets: TabTokens;
  keys: TabTokens;
  tabs: KnownTabs;
  maxBytes: number;
  /** The daemon's present policy, which may be narrower than the one that a tab of an earlier run had. */
  rules: AccessRules;
}

type Stage =
  | { name: "knocking" | "waiting" }
  | { name: "proving"; known: KnownTab; expected: string }
  | { name: "attached"; known: KnownTab; attachment: ReturnType<Editor["attach"]> };

export class TabSocket {
  readonly #socket: WebSocket;
  readonly #port: number;
  readonly #context: SocketContext;
  readonly #deadline: NodeJS.Timeout;
  #stage: Stage = { name: "knocking" };

  constructor(socket: WebSocket, port: number, context: SocketContext) {
    this.#socket = socket;
    this.#port = port;
    this.#context = context;
    this.#deadline = setTimeout(() => socket.terminate(), PROVE_WITHIN_MS).unref();
    socket.on("message", (data: Buffer) => this.#receive(data).catch((error) => this.#fail(error)));
    socket.once("close", (code) => this.#end(code));
  }

  async #receive(data: Buffer): Promise<void> {
    const stage = this.#stage;
    if (stage.name === "attached") return stage.attachment.receive(parseJson(data.toString()));
    this.#stage = { name: "waiting" };
    const step = data.length <= STRANGER_BYTES ? tabStep.safeParse(parseJson(data.toString())).data : undefined;
    const { tickets, keys } = this.#context;

    if (stage.name === "knocking" && step?.type === "ticket") {
      const access = tickets.spend(step.ticket);
      if (!access) return this.#deny(`This link has been used, or is older than two minutes. ${START_AGAIN}`);
      this.#welcome(keys.issue(access), access);
    } else if (stage.name === "knocking" && step?.type === "key") {
      const access = keys.check(step.key);
      if (!access) return this.#deny(`Hive has restarted since this tab was opened. ${START_AGAIN}`);
      this.#welcome(step.key, access);
    } else if (stage.name === "knocking" && step?.type === "resume") {
      await this.#challenge(step.tab, step.nonce);
    } else if (stage.name === "proving" && step?.type === "proof" && step.proof === stage.expected) {
      this.#resume(stage.known);
    } else this.#deny(`The editor did not expect that message. ${START_AGAIN}`);
  }

  #welcome(key: string, access: AccessRules[]): void {
    const { tabs, maxBytes } = this.#context;
    const known = tabs.add(this.#port, access);
    this.#send({ type: "welcome", key, maxBytes, tab: known.tab, secret: known.secret });
    this.#attachment(known);
  }

  async #challenge(tab: string, tabNonce: string): Promise<void> {
    const known = this.#context.tabs.find(tab, this.#port);
    if (!known) return this.#deny(`Hive does not know this tab. ${START_AGAIN}`);
    const challenge = { port: this.#port, tabNonce, serverNonce: randomSecret() };
    const proof = await prove(known.secret, "door", challenge);
    this.#stage = { name: "proving", known, expected: await prove(known.secret, "tab", challenge) };
    this.#send({ type: "challenge", nonce: challenge.serverNonce, proof });
  }

  #resume(proven: KnownTab): void {
    const { tabs, keys, rules, maxBytes } = this.#context;
    const known = tabs.adopt(proven, rules);
    this.#send({ type: "resumed", key: keys.issue(known.access), maxBytes });
    this.#attachment(known);
  }

  #attachment(known: KnownTab): void {
    clearTimeout(this.#deadline);
    const attachment = this.#context.editor.attach((message) => this.#send(message), known.access);
    this.#stage = { name: "attached", known, attachment };
  }

  #send(message: ServerStep | DaemonMessage): void {
    if (this.#socket.bufferedAmount > BACKLOG_BYTES) this.#socket.terminate();
    else this.#socket.send(JSON.stringify(message));
  }

  #deny(message: string): void {
    this.#send({ type: "denied", message });
    this.#socket.close();
  }

  /** A tab whose socket breaks tries again. */
  #fail(error: unknown): void {
    this.#context.log.error({ err: error }, "the editor failed on a tab's message");
    this.#socket.terminate();
  }

  #end(code: number): void {
    clearTimeout(this.#deadline);
    if (this.#stage.name !== "attached") return;
    this.#stage.attachment.close();
    if (code === GOING_AWAY) this.#context.tabs.forget(this.#stage.known);
  }
}
