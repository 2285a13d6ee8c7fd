import { execFile, spawnSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { describe, expect, it } from "vitest";
import { LAUNCHER, PACKAGE_ROOT } from "../../src/common/system/installation.ts";
import { git } from "../support/files.ts";
import { sandbox } from "../support/sandbox.ts";

const files = { "10_projects/api/00-context.md": "# API\nThe gateway retries twice.\n" };

describe.each(["relay", "direct"])("a host over %s", (transport) => {
  it("writes, finds, reads, replaces, commits and deletes a note", async () => {
    const box = await sandbox({ files, git: true });
    await box.serve();
    const { call } = await box[transport]();
    const path = "10_projects/api/plan.md";
    await call("vault_write", { project: "api", path: "plan.md", content: "Adopt quinces.\n", commit: false });
    expect((await call("vault_search", { query: "quince" })).text).toContain(`### ${path}`);
    const { text } = await call("vault_query", { path });
    await call("vault_write", { path, operation: "replace", content: text.replace("quinces", "pears"), commit: false });
    expect((await call("vault_commit")).text).toMatch(/^Committed [0-9a-f]+\./);
    expect(git(box.vault, "show", `HEAD:${path}`)).toContain("Adopt pears.");
    await call("vault_delete", { path });
    expect((await call("vault_search", { query: "pears" })).text).not.toContain("###");
    expect(git(box.vault, "status", "--porcelain")).toBe("");
  });
});

it("keeps every append of 20 clients exactly once, while the daemon is killed and restarted", async () => {
  const box = await sandbox({ files: { "log.md": "" }, git: true });
  let daemon = await box.serve();
  const clients = [];
  // Twenty processes that start at once can starve each other past a relay's wait for first contact.
  while (clients.length < 20) clients.push(...(await Promise.all([box.relay(), box.relay()])));
  const acknowledged = [];
  let going = true;
  const writing = clients.map(async ({ call }, client) => {
    for (let n = 0; going; n++) {
      const result = await call("vault_write", { path: "log.md", content: `${client}-${n}\n` });
      expect(result.isError, result.text).toBeUndefined();
      acknowledged.push(`${client}-${n}`);
    }
  });
  for (let kills = 0; kills <= 3; kills++) {
    const goal = acknowledged.length + 60;
    await expect.poll(() => acknowledged.length).toBeGreaterThan(goal);
    if (kills === 3) break;
    await daemon.stop("SIGKILL");
    daemon = await box.serve();
  }
  going = false;
  await Promise.all(writing);

  expect(box.read("log.md").trimEnd().split("\n").sort()).toEqual(acknowledged.sort());
  await expect.poll(() => readdirSync(box.vault).sort()).toEqual([".git", "log.md"]);
  await expect.poll(() => git(box.vault, "--no-optional-locks", "status", "--porcelain")).toBe("");
}, 120_000);

const ownMounts = ["unshare", "--map-root-user", "--mount"];
const canMount =
  process.getuid?.() === 0 &&
  spawnSync(ownMounts[0], [...ownMounts.slice(1), "mount", "-t", "tmpfs", "none", "/mnt"]).status === 0;

it.skipIf(!canMount)(
  "reports a full disk, changes nothing, and goes on (needs root and mount namespaces)",
  async () => {
    const box = await sandbox();
    const smallDisk = 'mount -t tmpfs -o size=64k none "$HIVE_VAULT_PATH" && exec "$@"';
    await box.serve({ launcher: [...ownMounts, "sh", "-c", smallDisk, "sh"] });
    const { call } = await box.relay();
    await call("vault_write", { path: "a.txt", content: "kept\n" });
    const big = { path: "a.txt", content: "x".repeat(100_000), idempotency_key: "k" };
    expect(await call("vault_write", big)).toMatchObject({
      code: "IO_ERROR",
      text: expect.stringContaining("disk is full"),
    });
    expect((await call("vault_write", { ...big, content: "small\n" })).isError).toBeUndefined();
    expect((await call("vault_query", { path: "a.txt" })).text).toBe("kept\nsmall\n");
  },
);

describe("the MCP Inspector's command line", () => {
  async function inspect(box, target, method) {
    const env = { ...box.env, NODE_EXTRA_CA_CERTS: join(box.state, "daemon.crt") };
    const inspector = join(PACKAGE_ROOT, "node_modules/.bin/mcp-inspector");
    const { stdout } = await promisify(execFile)(
      process.execPath,
      [inspector, "--cli", ...target, "--method", ...method],
      { env },
    );
    return JSON.parse(stdout);
  }

  const targets = {
    "hive client": (box) => [
      process.execPath,
      LAUNCHER,
      "client",
      ...Object.entries(box.env).flatMap(([name, value]) => ["-e", `${name}=${value}`]),
    ],
    HTTPS: (box) => [
      `https://127.0.0.1:${box.port}/mcp`,
      "--transport",
      "http",
      "--header",
      `Authorization: Bearer ${box.token()}`,
    ],
  };

  it.each(Object.keys(targets))("lists and calls tools through %s", async (way) => {
    const box = await sandbox({ files });
    await box.serve();
    const target = targets[way](box);
    expect((await inspect(box, target, ["tools/list"])).tools.map(({ name }) => name)).toContain("vault_search");
    const found = await inspect(box, target, [
      "tools/call",
      "--tool-name",
      "vault_search",
      "--tool-arg",
      "query=retry",
    ]);
    expect(found.content[0].text).toContain("### 10_projects/api/00-context.md");
  });
});
