import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { createInterface } from "node:readline";

export interface Launch {
  command: string;
  args: string[];
  env: NodeJS.ProcessEnv;
  cwd: string;
  replyTimeoutMs?: number;
}

interface Result {
  content?: { text?: string }[];
  isError?: boolean;
}

interface Message {
  id?: number | string;
  method?: string;
  result?: Result;
  error?: { message: string };
}

const REPLY_TIMEOUT_MS = 120_000;

/** Speaks JSON-RPC over stdio to any MCP server. It validates nothing, so that it adds almost nothing to a timing. */
export class McpClient {
  readonly #child: ChildProcessWithoutNullStreams;
  readonly #waiting = new Map<Message["id"], (message: Message) => void>();
  readonly #closed: Promise<void>;
  readonly #replyTimeoutMs: number;
  #failure: string | undefined;
  #lastId = 0;

  constructor({ command, args, env, cwd, replyTimeoutMs = REPLY_TIMEOUT_MS }: Launch) {
    this.#replyTimeoutMs = replyTimeoutMs;
    this.#child = spawn(command, args, { env, cwd });
    let errors = "";
    const keep = (text: unknown) => {
      errors = `${errors}${text}`.slice(-2000);
    };
    this.#child.on("error", keep);
    this.#child.stdin.on("error", keep);
    this.#child.stderr.on("data", keep);
    createInterface({ input: this.#child.stdout }).on("line", (line) => {
      try {
        this.#receive(JSON.parse(line));
      } catch {
        keep(line);
      }
    });
    this.#closed = new Promise((resolve) => {
      this.#child.on("close", () => {
        this.#failure = `the server exited. ${errors}`;
        for (const settle of this.#waiting.values()) settle({ error: { message: this.#failure } });
        resolve();
      });
    });
  }

  get pid(): number | undefined {
    return this.#child.pid;
  }

  async initialize(): Promise<void> {
    const clientInfo = { name: "hive-bench", version: "1" };
    await this.request("initialize", { protocolVersion: "2025-06-18", capabilities: {}, clientInfo });
    this.#send({ method: "notifications/initialized" });
  }

  /** The text of a tool's answer. A failure throws, so that it is never timed as a success. */
  async call(name: string, args: Record<string, unknown>): Promise<string> {
    const { content = [], isError } = await this.request("tools/call", { name, arguments: args });
    const text = content.map((item) => item.text ?? "").join("\n");
    if (isError) throw new Error(`${name} ${JSON.stringify(args).slice(0, 200)} failed: ${text}`);
    return text;
  }

  request(method: string, params: object): Promise<Result> {
    const id = ++this.#lastId;
    return new Promise((resolve, reject) => {
      const timer = setTimeout(() => settle({ error: { message: "no reply in time" } }), this.#replyTimeoutMs);
      const settle = ({ result, error }: Message) => {
        clearTimeout(timer);
        this.#waiting.delete(id);
        if (result) resolve(result);
        else reject(new Error(`${method} failed: ${error?.message}`));
      };
      this.#waiting.set(id, settle);
      if (this.#failure) settle({ error: { message: this.#failure } });
      else this.#send({ id, method, params });
    });
  }

  async close(): Promise<void> {
    this.#child.stdin.end();
    const timer = setTimeout(() => this.#child.kill("SIGKILL"), 3000);
    await this.#closed;
    clearTimeout(timer);
  }

  #receive(message: Message): void {
    const { id, method } = message;
    if (method === undefined) this.#waiting.get(id)?.(message);
    else if (id !== undefined) {
      this.#send(method === "ping" ? { id, result: {} } : { id, error: { code: -32601, message: "Method not found" } });
    }
  }

  #send(message: object): void {
    this.#child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  }
}
