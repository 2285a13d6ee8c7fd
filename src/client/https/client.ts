/** Requests to the daemon, over channels that are kept for reuse. */

import { HiveError, isAbsent } from "../../common/errors.ts";
import type { StatusReport } from "../../common/protocol/daemon.ts";
import { credentialFiles, readCredential, readToken } from "../../common/security/credentials.ts";
import type { Settings } from "../../common/settings/load.ts";
import { type Channel, daemonDown, HANDSHAKE_MS, HOST, pinnedTo, type Response } from "./pinned-socket.ts";

const CONTROL_MS = 10_000;
const MAX_FREE_CHANNELS = 32;

type Headers = Readonly<Record<string, string>>;

export function isDown(error: unknown): boolean {
  return error instanceof HiveError && error.code === "DAEMON_DOWN";
}

function headerLines(headers: Headers): string {
  let lines = "";
  for (const [name, value] of Object.entries(headers)) {
    if (/[^\x20-\x7e]/.test(value)) throw new HiveError("INVALID_REQUEST", `The ${name} header must be plain ASCII.`);
    lines += `${name}: ${value}\r\n`;
  }
  return lines;
}

/** A handle on one request, which `send` fills in. It is far cheaper than an AbortController for each call. */
export interface RequestHandle {
  /** While this is false, no byte of the request has left. */
  sent: boolean;
  abort?: () => void;
}

export interface Outgoing {
  method: "GET" | "POST" | "DELETE";
  path: string;
  headers?: Headers;
  body?: string;
  signal?: AbortSignal;
  handle?: RequestHandle;
}

export async function readBody(response: Response): Promise<Buffer> {
  const chunks: Buffer[] = [];
  await response.read((chunk) => chunks.push(chunk));
  return Buffer.concat(chunks);
}

/** Holds the credentials as they were when it was made. Reconnecting makes a new one. */
export class DaemonClient {
  readonly #settings: Settings;
  readonly #open: () => Promise<Channel>;
  readonly #headers: string;
  readonly #free: Channel[] = [];
  #closed = false;

  /** `headers` go with every request. */
  constructor(settings: Settings, headers: Headers = {}) {
    this.#settings = settings;
    try {
      this.#headers = headerLines({
        ...headers,
        host: `${HOST}:${settings.port}`,
        authorization: `Bearer ${readToken(settings.stateDir)}`,
      });
      this.#open = pinnedTo(settings, readCredential(credentialFiles(settings.stateDir).certificate));
    } catch (error) {
      // The daemon makes the credentials when it first starts.
      throw error instanceof HiveError && isAbsent(error.cause) ? daemonDown(settings) : error;
    }
  }

  async send({ method, path, headers = {}, body = "", signal, handle = { sent: false } }: Outgoing): Promise<Response> {
    const head = `${method} ${path} HTTP/1.1\r\n${this.#headers}${headerLines(headers)}`;
    let withdrawn = false;
    let channel: Channel | undefined;
    const abort = () => {
      withdrawn = true;
      channel?.destroy();
    };
    handle.abort = abort;
    do channel = this.#free.pop();
    while (channel && !channel.isOpen);
    const taken = channel ?? (await this.#open());
    if (withdrawn || signal?.aborted) {
      this.#release(taken);
      throw new Error("The request was withdrawn.");
    }
    channel = taken;
    signal?.addEventListener("abort", abort);
    handle.sent = true;
    return taken.exchange(`${head}content-length: ${Buffer.byteLength(body)}\r\n\r\n${body}`, () => {
      channel = undefined;
      signal?.removeEventListener("abort", abort);
      this.#release(taken);
    });
  }

  #release(channel: Channel): void {
    if (this.#closed || !channel.isOpen || this.#free.length >= MAX_FREE_CHANNELS) channel.destroy();
    else this.#free.push(channel);
  }

  /** A short request outside MCP. A daemon that drops it, stalls or drains counts as down. */
  async control(method: "GET" | "POST", path: string): Promise<{ status: number; body: string }> {
    try {
      const response = await this.send({ method, path, signal: AbortSignal.timeout(CONTROL_MS) });
      const body = (await readBody(response)).toString();
      if (response.status === 503) throw daemonDown(this.#settings, "is stopping");
      return { status: response.status, body };
    } catch (error) {
      throw error instanceof HiveError ? error : daemonDown(this.#settings, "does not answer");
    }
  }

  async status(): Promise<StatusReport> {
    const { status, body } = await this.control("GET", "/status");
    if (status === 401) {
      const file = credentialFiles(this.#settings.stateDir).token;
      throw new HiveError(
        "BAD_IDENTITY",
        `The daemon refuses the token in ${file}. End its process and start it again.`,
      );
    }
    const report: StatusReport | undefined = status === 200 ? JSON.parse(body) : undefined;
    if (report?.binding) return report;
    throw new HiveError(
      "DAEMON_MISMATCH",
      `The daemon does not say which vault it serves (HTTP ${status}), so it may be another version of Hive. ` +
        "End its process and start this version.",
    );
  }

  /** Silent, as opposed to gone or draining, which both fail at once. */
  async isFrozen(): Promise<boolean> {
    const asked = performance.now();
    const answer = await this.control("GET", "/health").catch(() => undefined);
    return !answer && performance.now() - asked >= HANDSHAKE_MS / 2;
  }

  /** Requests under way run to their end; no socket is kept after them. */
  close(): void {
    this.#closed = true;
    for (const channel of this.#free.splice(0)) channel.destroy();
  }
}

export interface Contact {
  connection: DaemonClient;
  status: StatusReport;
}

/** Reads the credentials afresh, has the listener prove itself, and asks for its status. */
export async function contact(settings: Settings, headers?: Headers): Promise<Contact> {
  const attempt = async () => {
    const connection = new DaemonClient(settings, headers);
    try {
      return { connection, status: await connection.status() };
    } catch (error) {
      connection.close();
      throw error;
    }
  };
  // A daemon that is starting may have renewed the credentials just after they were read.
  return attempt().catch((error) => (isDown(error) ? Promise.reject(error) : attempt()));
}

/** One contact, with no connection kept. */
export async function readStatus(settings: Settings): Promise<StatusReport> {
  const { connection, status } = await contact(settings);
  connection.close();
  return status;
}

/** The daemon's status, or nothing when none runs. */
export async function probe(settings: Settings): Promise<StatusReport | undefined> {
  try {
    return await readStatus(settings);
  } catch (error) {
    if (isDown(error)) return undefined;
    throw error;
  }
}
