/** How Hive and the keyword peers are started, asked for hits, and made to append a line. */
import { type ExecFileException, execFile, execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, relative } from "node:path";
import { promisify } from "node:util";
import { Instance } from "../harness/instance.ts";
import { McpClient } from "../harness/mcp-client.ts";
import { residentMegabytes, timed } from "../harness/measure.ts";
import { modelSettings, untilEmbedded } from "../harness/model.ts";
import { searchTen } from "../harness/queries.ts";
import { scratchNote } from "../harness/scratch.ts";
import { copyVault } from "../harness/vaults.ts";
import { install } from "./install.ts";

export const INDEX_TIMEOUT_MS = 3_600_000;

export interface Setup {
  vault: string;
  cache: string;
  node22: string;
  /** Takes what must be undone however the run ends. The last one given runs first. */
  defer(cleanUp: () => unknown): void;
}

export interface Answer {
  /** The text that an assistant would read. */
  reply: string;
  /** The file of each hit, the best first. */
  paths: string[];
}

export interface Contender {
  label: string;
  /** Absent for a program that keeps no index. */
  indexMs?: number;
  /** Set for a program too slow to be asked every query. */
  queryLimit?: number;
  /** Asks for ten hits. With `tenNotes`, a program whose hits are passages is asked for enough to fill ten notes. */
  search(query: string, tenNotes?: boolean): Promise<Answer>;
  /** Absent for a program that cannot write. */
  log?: { append(content: string): Promise<unknown>; read(): string };
  megabytes(): number;
}

export interface Peer {
  name: string;
  /** Fetches what is missing, which is the only step that needs a network. */
  install(setup: Pick<Setup, "cache" | "node22">): unknown;
  start(setup: Setup): Promise<Contender>;
}

export async function startHive({ vault, defer }: Setup, { model }: { model: boolean }): Promise<Contender> {
  const hive = new Instance(model ? await modelSettings() : { HIVE_LOCAL_MODEL: "off" });
  defer(() => hive.close());
  await hive.prepare((target) => copyVault(vault, target));
  const { file, address } = scratchNote(hive.vault);
  const { indexedMs } = await hive.start();
  const embeddedMs = model ? await timed(() => untilEmbedded(hive)) : 0;
  const client = await hive.connect();
  return {
    label: "Hive",
    indexMs: indexedMs + embeddedMs,
    search: (query) => searchTen(client, query),
    log: {
      append: (content) => client.call("vault_write", { ...address, operation: "append", content }),
      read: () => readFileSync(file, "utf8"),
    },
    megabytes: () => residentMegabytes(hive.daemonPid) + residentMegabytes(client.pid),
  };
}

export const qmd = {
  name: "qmd",
  install: ({ cache, node22 }) => install({ name: "@tobilu/qmd", range: "2.8", node: node22, leastNode: 22 }, cache),
  start: startQmd,
} satisfies Peer;

export const mcpvault = {
  name: "mcpvault",
  install: ({ cache }) =>
    install({ name: "@bitbonsai/mcpvault", range: "0.16", node: process.execPath, leastNode: 20 }, cache),
  start: startMcpvault,
} satisfies Peer;

/** Only `lex` searches without reranking are sent, and `qmd embed` never runs, so no model is fetched. */
async function startQmd(setup: Setup): Promise<Contender> {
  const node = setup.node22;
  const { folder, version } = qmd.install(setup);
  const { vault, run, connect } = temporaryHome(setup);
  // Its `bin/qmd` only starts this file in a second process, whose memory would not be seen.
  const program = join(folder, "dist", "cli", "qmd.js");
  const indexMs = await timed(() => run(node, [program, "collection", "add", vault, "--name", "vault"]));
  const client = await connect(node, [program, "mcp"]);
  return {
    label: `qmd ${version}`,
    indexMs,
    async search(query) {
      const reply = await client.call("query", { searches: [{ type: "lex", query }], limit: 10, rerank: false });
      return { reply, paths: captures(reply, /^#\w+ \d+% (.+?\.md)/gm) };
    },
    megabytes: () => residentMegabytes(client.pid),
  };
}

async function startMcpvault(setup: Setup): Promise<Contender> {
  const { folder, version } = mcpvault.install(setup);
  const { vault, connect } = temporaryHome(setup);
  const { file } = scratchNote(vault);
  const client = await connect(process.execPath, [join(folder, "dist", "server.js"), vault]);
  return {
    label: `mcpvault ${version}`,
    // It reads every note for each search.
    queryLimit: 10,
    async search(query) {
      const reply = await client.call("search_notes", { query, limit: 10 });
      return { reply, paths: jsonStrings(reply, "p") };
    },
    log: {
      append: (content) => client.call("write_note", { path: relative(vault, file), content, mode: "append" }),
      read: () => readFileSync(file, "utf8"),
    },
    megabytes: () => residentMegabytes(client.pid),
  };
}

export function captures(text: string, pattern: RegExp): string[] {
  return Array.from(text.matchAll(pattern), ([, first = ""]) => first);
}

/** The strings under `key`, at any depth and in the order of the text. */
export function jsonStrings(json: string, key: string): string[] {
  const found: string[] = [];
  JSON.parse(json, (name, value: unknown) => {
    if (name === key && typeof value === "string") found.push(value);
    return value;
  });
  return found;
}

/** A home that holds a copy of the vault. What runs in it gets `env`, and nothing of the user's but PATH. */
export function temporaryHome({ vault: source, defer }: Setup) {
  const home = mkdtempSync(join(tmpdir(), "hive-bench-peer-"));
  defer(() => rmSync(home, { recursive: true, force: true, maxRetries: 5 }));
  const vault = join(home, "vault");
  copyVault(source, vault);
  // Otherwise the system writes this copy out during what is measured.
  if (process.platform !== "win32") execFileSync("sync");
  const env: NodeJS.ProcessEnv = { PATH: process.env.PATH, HOME: home, USERPROFILE: home };
  async function run(command: string, args: string[]): Promise<void> {
    const stop = new AbortController();
    defer(() => stop.abort());
    const options = { cwd: home, env, timeout: INDEX_TIMEOUT_MS, maxBuffer: 2 ** 26, signal: stop.signal };
    // The error holds only stderr, and some programs tell of a failure on stdout.
    await promisify(execFile)(command, args, options).catch((error: ExecFileException) => {
      throw new Error(`${error.message}${error.stdout?.slice(-1500) ?? ""}`);
    });
  }
  async function connect(command: string, args: string[]): Promise<McpClient> {
    const client = new McpClient({ command, args, cwd: home, env, replyTimeoutMs: INDEX_TIMEOUT_MS });
    defer(() => client.close());
    await client.initialize();
    return client;
  }
  return { home, vault, env, run, connect };
}
