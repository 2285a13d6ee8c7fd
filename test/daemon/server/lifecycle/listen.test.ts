import { once } from "node:events";
import { connect, createServer } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { describePortHolder, findPortHolder } from "../../../../src/common/system/port-holder.ts";
import { explainForbidden, listen } from "../../../../src/daemon/server/lifecycle/listen.ts";
import { freePort } from "../../../support/ports.ts";
import { prepare } from "../harness.ts";

function server() {
  const made = createServer((socket) => socket.on("error", () => {}));
  onTestFinished(() => void made.close());
  return made;
}

const patience = (more = {}) => ({ signal: new AbortController().signal, onWait() {}, ...more });

/** A server whose port is refused with this code until `refusing` is cleared. */
function refused(code) {
  const made = server();
  const reallyListen = made.listen.bind(made);
  made.refusing = true;
  made.listen = (options) => {
    if (!made.refusing) return reallyListen(options);
    setImmediate(() => made.emit("error", Object.assign(new Error(code), { code })));
    return made;
  };
  return made;
}

test("a port that something listens on is fatal, names the holder, and closes the parts", async () => {
  const daemon = await prepare();
  await once(server().listen(daemon.port, "127.0.0.1"), "listening");
  const run = daemon.launch();
  expect(await run.exited).toBe(1);
  const holder = await findPortHolder(daemon.port);
  expect(run.stderr).toContain(`Port ${daemon.port} is held by ${describePortHolder(holder)}`);
  expect(holder).toMatchObject({ account: "this", process: { pid: process.pid } });
  expect(daemon.events.at(-1)).toBe("close");
});

test("a free port has no holder to name", async () => {
  expect(describePortHolder(await findPortHolder(await freePort()))).toBe("a process whose owner is undetermined");
});

test("a port that is busy while nothing listens is waited for", async () => {
  const port = await freePort();
  const waiting = refused("EADDRINUSE");
  await listen(waiting, port, patience({ onWait: () => (waiting.refusing = false) }));
  expect(waiting.address()).toMatchObject({ address: "127.0.0.1", port });
  const socket = connect(port, "127.0.0.1");
  await once(socket, "connect");
  socket.destroy();
});

test("the wait ends at its deadline, or when the daemon is stopped", async () => {
  const port = await freePort();
  await expect(listen(refused("EADDRINUSE"), port, patience({ patienceMs: 1 }))).rejects.toThrow(/nothing listens/);
  const stop = new AbortController();
  const stopped = listen(refused("EADDRINUSE"), port, { signal: stop.signal, onWait: () => stop.abort() });
  await expect(stopped).rejects.toThrow(/aborted/);
});

test("a port that the account may not use names the setting", async () => {
  await expect(listen(refused("EACCES"), await freePort(), patience())).rejects.toThrow(/may not.*HIVE_DAEMON_PORT/);
});

test("a forbidden port on Windows comes with the command that lists the reserved ranges", () => {
  expect(explainForbidden(50000, "win32")).toContain("netsh interface ipv4 show excludedportrange protocol=tcp");
  expect(explainForbidden(80, "linux")).not.toContain("netsh");
});
