import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import { rawHost } from "../client/host.ts";
import { standIn } from "../client/stand-in.ts";
import { started } from "../daemon/server/harness.ts";
import { tempFolder } from "../support/files.ts";
import { sandbox } from "../support/sandbox.ts";

const note = { path: "10_projects/bees/log.md" };
const files = { [note.path]: "# Log\n\nThe queen is marked blue.\n", "10_projects/beets/log.md": "# Beets\n" };
const _meta = {
  "io.modelcontextprotocol/protocolVersion": "2026-07-28",
  "io.modelcontextprotocol/clientCapabilities": {},
};
const DISCOVER = { id: "probe", method: "server/discover", params: { _meta } };
const relays = (box) => expect.poll(() => box.status().then((status) => status.relays, String));

test("a stateless host starts the daemon, stays attached, replaces what it read, and is named in git", async () => {
  const box = await sandbox({ files, git: true });
  const { client, call } = await box.relay({ args: [], stateless: true, name: "new-host" });
  await call("vault_query", note);
  await relays(box).toBe(1);
  const written = await call("vault_write", { ...note, operation: "replace", content: "# New\n", commit: true });
  expect(written.isError, written.text).toBeFalsy();
  expect(execFileSync("git", ["log", "-1", "--format=%(trailers)"], { cwd: box.vault }).toString()).toContain(
    "new-host",
  );
  expect((await client.readResource({ uri: "hive://projects" })).contents[0].text).toContain("bees");
  expect((await client.getPrompt({ name: "benchmark" })).messages).toHaveLength(1);
  await client.close();
  await relays(box).toBe(0);
});

test("a stateless relay keeps its policy and its binding, and a direct host needs if_version", async () => {
  const box = await sandbox({ files });
  await box.serve();
  const replace = { ...note, operation: "replace", content: "# New\n" };
  const env = { HIVE_READ_ONLY: "true", HIVE_HIDDEN_PATHS: "10_projects/beets" };
  const reader = await box.relay({ stateless: true, env });
  expect((await reader.call("vault_write", replace)).code).toBe("FORBIDDEN");
  const typed = { ref: { type: "ref/prompt", name: "vault_sync" }, argument: { name: "project", value: "BEE" } };
  expect((await reader.client.complete(typed)).completion.values).toEqual(["projects/bees"]);

  const stranger = rawHost(box, { env: { HIVE_VAULT_PATH: tempFolder() } });
  stranger.send(DISCOVER);
  expect((await stranger.answer("probe")).error.message).toContain("HIVE_PROFILE");

  const { call } = await box.direct({ stateless: true });
  const { content } = await call("vault_query", note);
  expect((await call("vault_write", replace)).code).toBe("STALE");
  const [, if_version] = /version\W+(\w+)/.exec(content.map(({ text }) => text).join("\n"));
  expect((await call("vault_write", { ...replace, if_version })).isError).toBeFalsy();
});

test("a probe with no daemon gets an error that says how to start one", async () => {
  const host = rawHost(await sandbox({ files }));
  host.send(DISCOVER);
  expect((await host.answer("probe")).error.message).toContain("hive serve");
});

async function steered() {
  const daemon = await started();
  return { daemon, host: rawHost(daemon) };
}

test.each(["after", "without"])("a host falls back to initialize %s waiting for its probe", async (when) => {
  const { daemon, host } = await steered();
  host.send(DISCOVER);
  if (when === "after") await host.answer("probe");
  expect((await host.initialize()).result.protocolVersion).toBe("2025-11-25");
  expect((await host.answer("probe")).result.supportedVersions).toEqual(["2026-07-28"]);
  host.call(1, "echo");
  await host.answer(1);
  expect(daemon.calls[0].caller.name).toBe("raw-host");
  await relays(daemon).toBe(1);
  expect(daemon.departed).toEqual([]);
  await host.finish();
  await expect.poll(() => daemon.departed).toEqual([daemon.calls[0].caller.id]);
});

test("the relay carries a stateless host's progress, cancellation and errors", async () => {
  const { daemon, host } = await steered();
  host.send({ id: 1, method: "tools/call", params: { name: "wait", _meta: { ..._meta, progressToken: 1 } } });
  await expect.poll(() => daemon.calls.length).toBe(1);
  daemon.calls[0].progress(3);
  await expect.poll(() => host.heard[0]?.params).toEqual({ progressToken: 1, progress: 3 });
  host.send({ method: "notifications/cancelled", params: { requestId: 1 } });
  await expect.poll(() => daemon.calls[0].signal.aborted).toBe(true);
  host.send({ id: 2, method: "nothing/here", params: { _meta } });
  expect((await host.answer(2)).error.code).toBe(-32601);
  expect(await host.finish()).toEqual([undefined, 2]);
});

test("the relay sets the host's log level again after a restart", async () => {
  const box = await sandbox({ files });
  const first = await standIn(box);
  const host = rawHost(box);
  await host.initialize();
  host.send({ id: 1, method: "logging/setLevel", params: { level: "error" } });
  await host.answer(1);
  await first.stop();
  const second = await standIn(box);
  await expect.poll(() => second.received("logging/setLevel")).toMatchObject([{ params: { level: "error" } }]);
  expect(await host.finish()).toEqual(["hello", 1]);
});
