/** Two real Unix accounts on one machine. The test makes both, and removes them. */
import { execFile, spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { chmodSync, existsSync, mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { tempFolder, writeFiles } from "../support/files.ts";
import { freePort } from "../support/ports.ts";
import { installCopy } from "./installed-copy.ts";

const system = promisify(execFile);
const NEEDED = process.platform === "linux" && process.getuid() === 0 && existsSync("/usr/sbin/useradd");
const WHY_NOT = "Making Unix users takes root and useradd, on Linux.";
if (!NEEDED) console.warn(`The test with two users is skipped. ${WHY_NOT}`);

const GREETING = `${JSON.stringify({
  jsonrpc: "2.0",
  id: 1,
  method: "initialize",
  params: { protocolVersion: "2025-11-25", capabilities: {}, clientInfo: { name: "host", version: "1" } },
})}\n`;

/** Calls a tool at the port, with the headers given, and prints the HTTP status. */
const CALLER = `
  const [port, ca, headers] = process.argv.slice(1);
  const call = { jsonrpc: "2.0", id: 1, method: "tools/call", params: { name: "vault_search", arguments: { query: "honey" } } };
  require("node:https")
    .request({ host: "127.0.0.1", port, path: "/mcp", method: "POST", ca, agent: false, headers: { "content-type": "application/json", ...JSON.parse(headers) } },
      (response) => console.log(response.resume().statusCode))
    .end(JSON.stringify(call));`;

/** Listens with its own certificate, and prints each connection and all that it can decrypt. */
const STAND_IN = `
  const [port, state] = process.argv.slice(1);
  const read = (name) => require("node:fs").readFileSync(state + "/" + name);
  require("node:tls")
    .createServer({ key: read("daemon.key"), cert: read("daemon.crt") }, (socket) =>
      socket.on("error", () => {}).on("data", (data) => console.log("data " + data)))
    .on("connection", () => console.log("connection"))
    .listen(Number(port), "127.0.0.1", () => console.log("listening"));`;

/** Another test may hold the lock on /etc/passwd. */
const changeAccounts = (program, args) =>
  expect.poll(() => system(`/usr/sbin/${program}`, args).then(() => "done", String), { interval: 200 }).toBe("done");

async function makeUser(root, port) {
  const name = `hive2u${randomBytes(4).toString("hex")}`;
  const home = join(root, name);
  await changeAccounts("useradd", ["--no-create-home", "--no-log-init", "--home-dir", home, name]);
  onTestFinished(() => changeAccounts("userdel", ["--force", name]));
  // The home is open to all, so that only Hive's own modes protect what is in it.
  mkdirSync(home, { mode: 0o755 });
  writeFiles(home, { "vault/bees.md": "honey" });
  await system("chown", ["-R", `${name}:`, home]);
  const [uid, gid] = await Promise.all(
    ["-u", "-g"].map(async (flag) => Number((await system("id", [flag, name])).stdout)),
  );
  const env = { PATH: process.env.PATH, HOME: home, HIVE_VAULT_PATH: join(home, "vault"), HIVE_DAEMON_PORT: `${port}` };

  function start(args, input = "") {
    const child = spawn(join(root, "bin/node"), args, { uid, gid, env, cwd: home });
    let output = "";
    for (const stream of [child.stdout, child.stderr]) stream.on("data", (chunk) => (output += chunk));
    child.stdin.on("error", () => {}).end(input);
    const ended = once(child, "close").then(([code]) => ({ code, output }));
    const stop = () => {
      child.kill();
      return ended;
    };
    onTestFinished(stop);
    return { ended, stop, output: () => output };
  }
  const program = join(root, "dist/hive.cjs");
  const hive = (args, input) => start([program, ...args], input).ended;
  async function serve() {
    const daemon = start([program, "serve"]);
    await expect.poll(() => hive(["status"]), { timeout: 60_000, interval: 300 }).toMatchObject({ code: 0 });
    return daemon;
  }
  return { name, state: join(home, ".local/share/hive"), start, hive, serve };
}

test.skipIf(!NEEDED)(
  "a second user gets neither the credentials, nor a tool, nor a token by holding the port",
  { timeout: 240_000 },
  async () => {
    const [root, port] = [tempFolder(), await freePort()];
    chmodSync(root, 0o755);
    installCopy(root);
    await system("chmod", ["-R", "a+rX", root]);
    const [first, second] = [await makeUser(root, port), await makeUser(root, port)];
    const credential = (user, name) => readFileSync(join(user.state, name), "utf8");
    const expectHolderNamed = async (user, holder) => {
      for (const command of ["status", "doctor"]) {
        const output = expect.stringContaining(`another account (${holder.name})`);
        expect(await user.hive([command])).toEqual({ code: 1, output });
      }
    };

    const daemon = await first.serve();
    expect((await first.hive(["search", "honey"])).output).toContain("bees.md");
    for (const name of ["daemon.token", "daemon.key"]) {
      const reading = second.start(["-p", "fs.readFileSync(process.argv[1])", join(first.state, name)]);
      expect(await reading.ended).toEqual({ code: 1, output: expect.stringContaining("EACCES") });
    }
    // The second user has no credentials yet.
    await expectHolderNamed(second, first);
    for (const headers of [{}, { authorization: `Bearer ${randomBytes(32).toString("base64url")}` }]) {
      const call = second.start([
        "-e",
        CALLER,
        "--",
        `${port}`,
        credential(first, "daemon.crt"),
        JSON.stringify(headers),
      ]);
      expect(await call.ended).toEqual({ code: 0, output: "401\n" });
    }
    await daemon.stop();

    await (await second.serve()).stop();
    const standIn = second.start(["-e", STAND_IN, `${port}`, second.state]);
    await expect.poll(standIn.output).toContain("listening");
    await expectHolderNamed(first, second);
    for (const args of [[], ["client"], ["search", "honey"], ["stop"]]) {
      expect(await first.hive(args, GREETING)).toEqual({ code: 1, output: expect.stringContaining("did not prove") });
    }
    expect((await first.hive(["serve"])).output).toContain(`another account (${second.name})`);
    const { output } = await standIn.stop();
    expect(new Set(output.trim().split("\n"))).toEqual(new Set(["listening", "connection"]));
  },
);
