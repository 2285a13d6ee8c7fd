import { chmodSync, existsSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { startParts } from "../../../src/daemon/serve.ts";
import { git, tempFolder } from "../../support/files.ts";
import { hive, silent, testSettings } from "../../support/parts.ts";

it("rewrites links in their own style, keeps the mode, and makes one commit", async () => {
  const { call, read, vault } = await hive({
    git: true,
    files: {
      "a/old.md": "[s](sib.md) [[#top]] [[old]] [gone](./gone.md) [[sib]]",
      "a/sib.md": "\uFEFF---\r\nup: '[[old]]'\r\n---\r\n[[old#H|x]] ![[a/old.md#^b]] `[[old]]`\r\n",
      "c/n.md": '[t](../a/old.md#h "T") [u](</a/old.md>) | [[Old\\|y]] |',
    },
  });
  chmodSync(join(vault, "a/old.md"), 0o640);
  const { text } = await call("vault_move", { path: "a/old", to: "b/it's (new)" });
  expect(text).toBe("Moved a/old.md to b/it's (new).md.\nRewrote 9 links in b/it's (new).md, a/sib.md, c/n.md.");
  expect(read("b/it's (new).md")).toBe("[s](../a/sib.md) [[#top]] [[it's (new)]] [gone](../a/gone.md) [[sib]]");
  expect(read("a/sib.md")).toBe(
    "\uFEFF---\r\nup: '[[it''s (new)]]'\r\n---\r\n[[it's (new)#H|x]] ![[b/it's (new).md#^b]] `[[old]]`\r\n",
  );
  expect(read("c/n.md")).toBe(`[t](../b/it's%20%28new%29.md#h "T") [u](</b/it's (new).md>) | [[it's (new)\\|y]] |`);
  expect(statSync(join(vault, "b/it's (new).md")).mode & 0o777).toBe(0o640);
  expect(git(vault, "rev-list", "--count", "HEAD")).toBe("2");
  expect(git(vault, "status", "--porcelain")).toBe("");
  expect((await call("vault_history", { path: "b/it's (new)" })).text).toMatch(
    /test-host: moved from a\/old.md\n.*Test: created$/,
  );
});

it("keeps a link on its note when the new name would capture it", async () => {
  const { call, read } = await hive({ files: { "x/y/plan.md": "", "draft.md": "", "n.md": "[[plan]] [[draft]]" } });
  await call("vault_move", { path: "draft", to: "plan" });
  expect(read("n.md")).toBe("[[y/plan]] [[plan]]");
});

it("moves attachments, takes folders, and changes letter case", async () => {
  const picture = Buffer.from([0, 255, 1]);
  const files = { "p.heic": picture, "d/k.md": "", "n.md": "![[p.heic|9]] [[k]]" };
  const { call, read, bytes, vault } = await hive({ git: true, files });
  await call("vault_move", { path: "p.heic", to: "d" });
  await call("vault_move", { path: "d/p.heic", to: "e/" });
  await call("vault_move", { path: "e/p.heic", to: "e/q" });
  await call("vault_move", { path: "d/k", to: "d/K" });
  expect(bytes("e/q.heic")).toEqual(picture);
  expect(readdirSync(join(vault, "d"))).toEqual(["K.md"]);
  expect(read("n.md")).toBe("![[q.heic|9]] [[K]]");
});

it("refuses a taken name, one that no link can spell, and a link that the caller may not change", async () => {
  const files = { "w/a.md": "", "w/b.md": "[[a]]", "ro.md": "[[a]]", "secret.md": "[[a]]" };
  const { call, as, read, vault } = await hive({ files });
  expect((await call("vault_move", { path: "w/a", to: "w/B" })).code).toBe("ALREADY_EXISTS");
  expect((await call("vault_move", { path: "w/a", to: "w/c#d" })).code).toBe("INVALID_REQUEST");
  const move = { path: "w/a", to: "w/c" };
  const refused = await as("x", { rules: { writablePaths: ["w"], hiddenPaths: ["secret"] } })("vault_move", move);
  expect(refused.text).toMatch(/change in ro\.md, which/);
  expect(existsSync(join(vault, "w/c.md"))).toBe(false);
  expect((await as("y", { rules: { hiddenPaths: ["secret"] } })("vault_move", move)).text).toMatch(
    /in ro.md, w\/b.md\.$/,
  );
  expect(read("secret.md")).toBe("[[a]]");
});

it("waits until the first scan has found every link", async () => {
  const parts = await startParts(testSettings(tempFolder({ "a.md": "", "n.md": "[[a]]" })), silent);
  onTestFinished(() => parts.close());
  const request = { name: "vault_move", arguments: { path: "a", to: "b" }, caller: { id: "c", name: "c" } };
  const { content } = await parts.catalog.callTool({ ...request, signal: new AbortController().signal });
  expect(content[0].text).toMatch(/Rewrote 1 link in n.md/);
});

it("rewrites links in canvases, properties, footnotes and bullets under tabs", async () => {
  const canvas = (file, name) =>
    `{"nodes":[\n\t{"type":"file","file":"${file}","subpath":"#H"},\n\t{"type":"text","text":"see \\"[[${name}]]\\"\\n"}]}`;
  const text = (name) =>
    `---\nup: "[p](n/${name}.md)"\n---\n## Monday\n\t- review [[${name}]]\n\n[^1]: One\n\n    and [[${name}]]\n`;
  const files = { "n/Plan.md": "", "b/Map.canvas": canvas("n/Plan.md", "Plan"), "w.md": text("Plan") };
  const { call, read } = await hive({ files });
  expect((await call("vault_move", { path: "n/Plan", to: "n/Roadmap" })).text).toContain("Rewrote 5 links");
  expect(read("b/Map.canvas")).toBe(canvas("n/Roadmap.md", "Roadmap"));
  expect(read("w.md")).toBe(text("Roadmap"));
});

it("names a canvas that it cannot read, and moves all the same", async () => {
  const files = { "a.md": "", "big.canvas": " ".repeat(200) };
  const { call } = await hive({ files, env: { HIVE_MAX_NOTE_BYTES: "100" } });
  expect((await call("vault_move", { path: "a", to: "b" })).text).toMatch(
    /^Moved.*\nWarning: big.canvas cannot be read/,
  );
});

it("keeps a drawing a note, and warns when a note stops being one", async () => {
  const { call } = await hive({ files: { "Flow.excalidraw.md": "pump" } });
  const moved = await call("vault_move", { path: "Flow.excalidraw.md", to: "Water.excalidraw" });
  expect(moved.text).toContain("Moved Flow.excalidraw.md to Water.excalidraw.md.");
  expect((await call("vault_move", { path: "Water.excalidraw.md", to: "w.txt" })).text).toContain("no longer a note");
});
