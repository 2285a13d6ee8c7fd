import { PassThrough } from "node:stream";
import { expect, onTestFinished, test, vi } from "vitest";
import { Presence } from "../../../../src/daemon/server/mcp/callers.ts";
import { Session } from "../../../../src/daemon/server/mcp/session.ts";
import { INTRODUCTION, introduce, started, toolCall } from "../harness.ts";

test("a caller is notified after its call, on the stream that it holds by then, at the level that it set", async () => {
  const daemon = await started();
  await (await daemon.session(introduce())).post(toolCall(1, "echo"));
  const { notify } = daemon.calls[0].caller;
  notify({ word: "unheard" });
  const later = await daemon.session(introduce());
  let heard = "";
  (await later.attach()).on("data", (chunk) => (heard += chunk));
  for (const level of ["error", "info"]) {
    await later.post({ jsonrpc: "2.0", id: 2, method: "logging/setLevel", params: { level } });
    notify({ word: level });
  }
  await expect.poll(() => heard).toContain('{"level":"info","logger":"hive","data":{"word":"info"}}');
  expect(heard).not.toMatch(/unheard|error/);
});

test("a caller leaves with its last session, and not when the daemon stops", async () => {
  const daemon = await started();
  const [first, second, direct] = await Promise.all([introduce(), introduce(), {}, {}].map(daemon.session));
  await first.end();
  await direct.end();
  await second.end();
  daemon.run.stop();
  await daemon.run.exited;
  expect(daemon.departed).toEqual([direct.id, INTRODUCTION.id]);
});

test("a caller whose session expires has left", async () => {
  const daemon = await started({ env: { HIVE_CONNECTION_IDLE_S: "1" } });
  const { id } = await daemon.session();
  await expect.poll(() => daemon.departed).toEqual([id]);
});

test("a caller leaves when its stream stays away for ten seconds", () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const left = [];
  const session = new Session(INTRODUCTION);
  new Presence((id) => left.push(id)).add(session);
  const attach = () => {
    const stream = Object.assign(new PassThrough(), { writeHead: () => ({ flushHeaders() {} }) });
    session.attach(stream);
    return stream;
  };
  attach().emit("close");
  vi.advanceTimersByTime(9000);
  const second = attach();
  vi.advanceTimersByTime(20_000);
  second.emit("close");
  vi.advanceTimersByTime(9999);
  expect(left).toEqual([]);
  vi.advanceTimersByTime(1);
  expect(left).toEqual([INTRODUCTION.id]);
});
