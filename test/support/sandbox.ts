/** Drives the built program as a user does, in a home folder of its own. */
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readdirSync, readFileSync } from "node:fs";
import { get } from "node:https";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import * as v2 from "@modelcontextprotocol/client";
import { StdioClientTransport as StdioV2 } from "@modelcontextprotocol/client/stdio";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { ListRootsRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { Agent, fetch } from "undici";
import { expect, onTestFinished } from "vitest";
import { LAUNCHER } from "../../src/common/system/installation.ts";
import { initRepository, tempFolder, writeFiles } from "./files.ts";
import { freePort } from "./ports.ts";

/** A tool result, with `text` for its first item and `code` for its error code. */
export function readable(result) {
  return { ...result, text: result.content[0]?.text, code: result._meta?.["hive/error"] };
}

async function connect(transport, name, roots) {
  const client = new Client({ name, version: "1" }, { capabilities: roots ? { roots: {} } : {} });
  if (roots)
    client.setRequestHandler(ListRootsRequestSchema, () => ({
      roots: roots.map((root) => ({ uri: pathToFileURL(root).href })),
    }));
  onTestFinished(() => client.close());
  await client.connect(transport);
  const call = async (tool, args = {}, options = undefined) =>
    readable(await client.callTool({ name: tool, arguments: args }, undefined, options));
  return { client, transport, call };
}

/** The same in revision 2026-07-28, with no fall-back. */
async function connectStateless(transport, name) {
  const client = new v2.Client({ name, version: "1" }, { versionNegotiation: { mode: { pin: "2026-07-28" } } });
  onTestFinished(() => client.close());
  await client.connect(transport);
  const call = async (tool, args = {}, options = undefined) =>
    readable(await client.callTool({ name: tool, arguments: args }, options));
  return { client, transport, call };
}

/** The ids of the daemons that run, or are still starting, in a sandbox's home. Only Linux can tell. */
function daemonsIn(home) {
  const has = (pid, file, word) => readFileSync(`/proc/${pid}/${file}`, "utf8").split("\0").includes(word);
  const pids = process.platform === "linux" ? readdirSync("/proc").map(Number).filter(Boolean) : [];
  return pids.filter((pid) => {
    try {
      return has(pid, "cmdline", "serve") && has(pid, "environ", `HOME=${home}`);
    } catch {
      // The process has ended, or is another user's.
      return false;
    }
  });
}

/** `files: null` leaves the vault absent. */
export async function sandbox({ files = {}, git = false, env: extra = {} } = {}) {
  const home = tempFolder();
  const vault = join(home, "vault");
  if (files) {
    mkdirSync(vault);
    writeFiles(vault, files);
    if (git) initRepository(vault);
  }
  const port = await freePort();
  const env = {
    PATH: process.env.PATH,
    HOME: home,
    GIT_CONFIG_NOSYSTEM: "1",
    AWS_EC2_METADATA_DISABLED: "true",
    // Or `hive init` would download the model into each sandbox.
    HIVE_LOCAL_MODEL: "off",
    HIVE_VAULT_PATH: vault,
    HIVE_DAEMON_PORT: String(port),
    ...extra,
  };
  const state = join(home, ".local/share/hive");
  const certificate = () => readFileSync(join(state, "daemon.crt"), "utf8");
  const token = () => readFileSync(join(state, "daemon.token"), "utf8").trim();

  const getJson = (path, headers = {}) =>
    new Promise((resolve, reject) => {
      get({ host: "127.0.0.1", port, path, headers, ca: certificate(), agent: false }, (response) => {
        response.toArray().then((chunks) => resolve(JSON.parse(Buffer.concat(chunks).toString())), reject);
      }).on("error", reject);
    });

  const box = {
    home,
    vault,
    state,
    port,
    env,
    certificate,
    token,
    read: (path) => readFileSync(join(vault, path), "utf8"),
    daemons: () => daemonsIn(home),
    health: () => getJson("/health"),
    status: () => getJson("/status", { authorization: `Bearer ${token()}` }),

    /** Runs one command to its end. */
    run: (args, { env: more = {}, cwd = home, input = "", program = LAUNCHER } = {}) =>
      new Promise((resolve) => {
        const options = { env: { ...env, ...more }, cwd, maxBuffer: 1 << 28 };
        const child = execFile(process.execPath, [program, ...args], options, (_error, stdout, stderr) =>
          resolve({ code: child.exitCode, stdout, stderr }),
        );
        child.stdin.on("error", () => {}).end(input);
      }),

    /** Starts `hive serve`, and waits until its first scan is done. */
    async serve({ args = [], env: more = {}, launcher = [], program = LAUNCHER } = {}) {
      const [command, ...words] = [...launcher, process.execPath, program, "serve", ...args];
      const child = spawn(command, words, { env: { ...env, ...more }, cwd: home });
      let output = "";
      const keep = (chunk) => {
        output += chunk;
      };
      child.stdout.on("data", keep);
      child.stderr.on("data", keep);
      const exited = once(child, "exit").then(([code]) => code);
      const stop = (signal = "SIGTERM") => {
        child.kill(signal);
        return exited;
      };
      onTestFinished(() => stop("SIGKILL"));
      await expect
        .poll(() => box.status().catch(() => ({ output })))
        .toMatchObject({ pid: child.pid, indexing: false });
      return { child, exited, stop, output: () => output };
    },

    /** An MCP client behind the relay. `args: []` is bare `hive`, and `stateless` is revision 2026-07-28. */
    relay: ({
      args = ["client"],
      env: more = {},
      cwd = home,
      name = "test-host",
      roots = undefined,
      stateless = false,
      program = LAUNCHER,
    } = {}) =>
      (stateless ? connectStateless : connect)(
        new (stateless ? StdioV2 : StdioClientTransport)({
          command: process.execPath,
          args: [program, ...args],
          env: { ...env, ...more },
          cwd,
        }),
        name,
        roots,
      ),

    /** An MCP client straight over HTTPS. */
    direct({ name = "direct-host", roots = undefined, stateless = false } = {}) {
      const dispatcher = new Agent({ connect: { ca: certificate() } });
      onTestFinished(() => dispatcher.destroy());
      const Transport = stateless ? v2.StreamableHTTPClientTransport : StreamableHTTPClientTransport;
      const transport = new Transport(new URL(`https://127.0.0.1:${port}/mcp`), {
        fetch: (url, init) => fetch(url, { ...init, dispatcher }),
        requestInit: { headers: { authorization: `Bearer ${token()}` } },
      });
      return (stateless ? connectStateless : connect)(transport, name, roots);
    },
  };

  // A daemon that a command started on demand is no child of the test, and one that is still starting gives no status.
  onTestFinished(async () => {
    const running = await Promise.resolve()
      .then(box.status)
      .catch(() => undefined);
    for (const pid of new Set([...(running ? [running.pid] : []), ...box.daemons()])) {
      try {
        process.kill(pid, "SIGKILL");
      } catch {
        // It has just ended by itself.
      }
    }
  });
  return box;
}
