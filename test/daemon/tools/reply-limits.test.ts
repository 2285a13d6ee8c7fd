import { expect, it } from "vitest";
import { rising } from "../../../src/daemon/tools/pipeline/host-limits.ts";
import { hive } from "../../support/parts.ts";

const long = Array.from({ length: 690 }, (_, line) => `${line} ${"é".repeat(30)}\n`).join("");
const joined = ({ content }) => content.map(({ text }) => text).join("");

it.each([
  ["copilot-cli", 16_000, {}],
  ["codex-mcp-client", 32_000, {}],
  ["Other", 5000, { HIVE_HOST_REPLY_BYTES: "other=5000" }],
])("a reply to %s fits in %i bytes, and a cut read allows no replace", async (host, bytes, env) => {
  const { as, read } = await hive({ files: { "a.md": long }, env });
  const call = as(host);
  let page = await call("vault_query", { path: "a.md", include_links: true, include_metadata: true });
  expect(Buffer.byteLength(joined(page))).toBeLessThanOrEqual(bytes);
  const replace = { path: "a.md", operation: "replace", content: "short" };
  expect((await call("vault_write", replace)).code).toBe("STALE");
  expect((await call("vault_write", { ...replace, if_version: page.content[1].text })).code).toBe("STALE");
  expect(read("a.md")).toBe(long);
  const next = () => /Continue with offset=(\d+)/.exec(page.text)?.[1];
  while (next()) page = await call("vault_query", { path: "a.md", offset: next() });
  expect((await call("vault_write", replace)).text).toMatch(/^Updated/);
});

it("keeps a note's last line apart from its version for a host that joins the items", async () => {
  const { as, call } = await hive({ files: { "a.md": "last" } });
  expect(joined(await as("copilot-cli")("vault_query", { path: "a.md" }))).toMatch(/^last\n\nversion: /);
  expect((await call("vault_query", { path: "a.md" })).content[1].text).toMatch(/^version: /);
});

it("reads several notes within one reply, and counts only what it showed", async () => {
  const { call } = await hive({
    files: { "x/a.md": "one", "long.md": long, "b.md": "two" },
    env: { HIVE_MAX_REPLY_BYTES: "6000" },
  });
  const reply = await call("vault_query", { paths: ["a", "missing", "long", "b.md"] });
  expect(reply.content.map(({ text }) => text)).toEqual([
    expect.stringMatching(/^=== a \(version: \w+\) ===\none$/),
    expect.stringMatching(/^=== missing \(not read\) ===\n.*not found/),
    expect.stringMatching(/^=== long .*Continue with offset=\d+\.$/s),
    expect.stringMatching(/===\ntwo$/),
  ]);
  expect(Buffer.byteLength(joined(reply))).toBeLessThanOrEqual(6000);
  const replace = (path) => call("vault_write", { path, operation: "replace", content: "new" });
  expect([(await replace("b.md")).code, (await replace("long.md")).code]).toEqual([undefined, "STALE"]);
  expect((await call("vault_query", { paths: ["missing"] })).isError).toBe(true);
});

it("says which paths found no room", async () => {
  const paths = Array.from({ length: 40 }, (_, at) => `${at}.md`);
  const { as } = await hive({ files: Object.fromEntries(paths.map((path) => [path, long])) });
  const text = joined(await as("copilot-cli")("vault_query", { paths }));
  expect(Buffer.byteLength(text)).toBeLessThanOrEqual(16_000);
  expect(text).toContain(`the last ${40 - text.match(/^=== /gm).length} path`);
});

it("reports progress that only rises, across stages that each count from the start", () => {
  const told = [];
  const report = rising((done, total) => told.push(`${done}/${total}`));
  for (const step of [
    [1, 2, "Down"],
    [2, 2, "Down"],
    [0, 3, "Up"],
    [3, 3, "Up"],
    [1, 1, "Up"],
  ])
    report(...step);
  expect(told).toEqual(["1/2", "2/2", "5/5", "6/6"]);
});
