/** Hive as the MCP project's own tools see it. */
import { execFile } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { request } from "node:https";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { LAUNCHER, PACKAGE_ROOT } from "../../src/common/system/installation.ts";
import { freePort } from "../support/ports.ts";
import { sandbox } from "../support/sandbox.ts";

/** The server scenarios that need none of the suite's own tools, resources or prompts. */
const SCENARIOS = [
  "server-initialize",
  "ping",
  "logging-set-level",
  "completion-complete",
  "tools-list",
  "resources-list",
  "prompts-list",
  "server-sse-multiple-streams",
  "dns-rebinding-protection",
];

const files = { "10_projects/bees/log.md": "# Log\n\nThe queen is marked blue.\n" };

function runTool(box, name, args) {
  const env = { ...box.env, NODE_EXTRA_CA_CERTS: join(box.state, "daemon.crt") };
  const program = join(PACKAGE_ROOT, "node_modules/.bin", name);
  return promisify(execFile)(process.execPath, [program, ...args], { env, cwd: box.home });
}

/** Adds the token. Only the proxy's own address is rewritten, so the daemon still judges any other Host or Origin. */
async function tokenProxy(box) {
  const port = await freePort();
  const [own, daemon] = [`127.0.0.1:${port}`, `127.0.0.1:${box.port}`];
  const proxy = createServer((incoming, outgoing) => {
    const headers = { ...incoming.headers, authorization: `Bearer ${box.token()}` };
    if (headers.host === own) headers.host = daemon;
    if (headers.origin === `http://${own}`) headers.origin = `https://${daemon}`;
    const target = { host: "127.0.0.1", servername: "", port: box.port, ca: box.certificate(), agent: false };
    const onward = request({ ...target, method: incoming.method, path: incoming.url, headers }, (response) => {
      outgoing.writeHead(response.statusCode, response.headers).flushHeaders();
      response.pipe(outgoing);
    });
    incoming.pipe(onward.on("error", () => outgoing.destroy()));
    outgoing.on("close", () => onward.destroy());
  }).listen(port, "127.0.0.1");
  onTestFinished(() => proxy.close().closeAllConnections());
  await once(proxy, "listening");
  return `http://${own}/mcp`;
}

test("the conformance suite's general server scenarios pass", { timeout: 120_000 }, async () => {
  const box = await sandbox({ files });
  await box.serve();
  const url = await tokenProxy(box);
  await Promise.all(
    SCENARIOS.map(async (scenario) => {
      const { stdout } = await runTool(box, "conformance", ["server", "--url", url, "--scenario", scenario]).catch(
        (error) => error,
      );
      expect(stdout, scenario).toMatch(/Passed: ([1-9]\d*)\/\1, 0 failed/);
    }),
  );
});

test.each(["legacy", "modern"])(
  "the Inspector calls a tool in the %s era, by relay and by HTTPS",
  { timeout: 120_000 },
  async (era) => {
    const box = await sandbox({ files });
    await box.serve();
    const targets = [
      [process.execPath, LAUNCHER, "client", ...Object.entries(box.env).flatMap((pair) => ["-e", pair.join("=")])],
      [`https://127.0.0.1:${box.port}/mcp`, "--transport", "http", "--header", `Authorization: Bearer ${box.token()}`],
    ];
    const call = ["--method", "tools/call", "--tool-name", "vault_query", "--tool-arg", "path=10_projects/bees/log.md"];
    await Promise.all(
      targets.map(async (target) => {
        const { stdout } = await runTool(box, "mcp-inspector", ["--cli", ...target, "--protocol-era", era, ...call]);
        const { content, _meta } = JSON.parse(stdout);
        expect(content[0].text).toContain("marked blue");
        expect(_meta?.["io.modelcontextprotocol/serverInfo"]?.name).toBe(era === "modern" ? "Hive" : undefined);
      }),
    );
  },
);
