import { once } from "node:events";
import { readdirSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { delimiter, join } from "node:path";
import { pathToFileURL } from "node:url";
import { describe, expect, onTestFinished, test } from "vitest";
import { WebSocketServer } from "ws";
import { editorSession, hasBrowser } from "../support/browser.ts";
import { tempFolder } from "../support/files.ts";

const files = { "plan.md": "# Plan\n\nhoney" };
const textOf = (page) => page.locator(".cm-content").first().innerText();

async function append(page, text) {
  await page.locator(".cm-content").first().focus();
  await page.keyboard.press("ControlOrMeta+End");
  await page.keyboard.type(text);
}

async function serveOn(port, handler) {
  const server = createServer(handler).listen(port, "127.0.0.1");
  const close = () => server.close().closeAllConnections();
  onTestFinished(close);
  await once(server, "listening");
  return { server, close };
}

describe.skipIf(!hasBrowser)("the editor's authentication", () => {
  test("a link works once, leaves the address bar, and the tab outlasts a reload", async () => {
    const { context, link, box } = await editorSession({ files });
    const url = await link("plan.md");
    const page = await context.newPage();
    const violations = [];
    page.on("console", (message) => /Content Security Policy/.test(message.text()) && violations.push(message.text()));
    const response = await page.goto(url);
    expect(response.headers()["content-security-policy"]).toMatch(/^default-src 'none'; script-src 'self';/);
    await expect.poll(() => textOf(page)).toContain("honey");
    expect(page.url()).not.toContain("ticket");
    await page.reload();
    await expect.poll(() => textOf(page)).toContain("honey");
    await append(page, " flows");
    await expect.poll(() => box.read("plan.md")).toBe("# Plan\n\nhoney flows");
    expect(violations).toEqual([]);
    expect(await context.cookies()).toEqual([]);

    const second = await context.newPage();
    await second.goto(url);
    await expect.poll(() => second.innerText("body")).toContain("hive edit");
    expect(await second.content()).not.toContain("honey");
  });

  test.skipIf(process.platform !== "linux")("the redirect file leads to the note", async () => {
    const { context, box } = await editorSession({ files });
    const bin = tempFolder();
    writeFileSync(join(bin, "xdg-open"), "#!/bin/sh\n", { mode: 0o755 });
    await box.run(["edit", "plan.md"], { env: { DISPLAY: "test", PATH: `${bin}${delimiter}${process.env.PATH}` } });
    const folder = join(box.state, "editor-links");
    const page = await context.newPage();
    await page.goto(pathToFileURL(join(folder, readdirSync(folder)[0])).href, { waitUntil: "commit" });
    await page.waitForURL(/^http:/);
    await expect.poll(() => textOf(page)).toContain("honey");
  });

  test("a page of another origin cannot connect, and another name for the host is refused", async () => {
    const { context, link } = await editorSession({ files });
    const { port } = new URL(await link("plan.md"));
    const { server } = await serveOn(0, (_request, response) => response.end("another site"));
    const page = await context.newPage();
    await page.goto(`http://127.0.0.1:${server.address().port}/`);
    const dial = (url) =>
      new Promise((resolve) =>
        Object.assign(new WebSocket(url), { onopen: () => resolve("open"), onerror: () => resolve("refused") }),
      );
    expect(await page.evaluate(dial, `ws://127.0.0.1:${port}/socket`)).toBe("refused");
    expect((await page.goto(`http://localhost:${port}/`)).status()).toBe(403);
  });

  test("typing goes on while the daemon is dead, and arrives once when hive edit brings it back", async () => {
    const { open, link, box, daemon } = await editorSession({ files });
    const page = await open("plan.md");
    await append(page, " before");
    await daemon.stop("SIGKILL");
    await page.keyboard.type(" during");
    await page.keyboard.press("ControlOrMeta+Enter");
    await page.getByLabel("Instruction").fill("half written");
    await link("plan.md");
    await expect.poll(() => box.read("plan.md")).toBe("# Plan\n\nhoney before during");
    expect(await page.getByLabel("Instruction").inputValue()).toBe("half written");
    await page.keyboard.press("Escape");
    await page.keyboard.press("ControlOrMeta+z");
    await expect.poll(() => box.read("plan.md")).not.toContain("during");
    await page.reload();
    await expect.poll(() => textOf(page)).toContain("honey");
  });

  test("an open tab keeps an on-demand daemon alive, which leaves once the tab is closed", async () => {
    const { open, box, daemon, agent } = await editorSession({ files, env: { HIVE_IDLE_EXIT_S: "4" } });
    await daemon.stop();
    const page = await open("plan.md");
    await agent.client.close();
    const { uptime_s } = await box.health();
    await expect.poll(async () => (await box.health()).uptime_s).toBeGreaterThan(uptime_s + 6);
    await page.close();
    await expect.poll(() => box.health().catch((error) => error.code)).toBe("ECONNREFUSED");
  });

  test("whoever takes the old port learns nothing, and the text arrives once it is gone", async () => {
    const { open, box, daemon } = await editorSession({ files });
    const page = await open("plan.md");
    const { port } = new URL(page.url());
    await daemon.stop("SIGKILL");
    await append(page, " secret");

    const requests = [];
    const heard = [];
    const { server, close } = await serveOn(Number(port), (request, response) => {
      requests.push(request.url, request.headers);
      response.end();
    });
    const answers = [
      { type: "challenge", nonce: "n", proof: "0" },
      { type: "elsewhere" },
      { type: "denied", message: "" },
    ];
    const sockets = new WebSocketServer({ server }).on("connection", (socket) =>
      socket.on("message", (data) => socket.send(JSON.stringify(answers[(heard.push(JSON.parse(data)) - 1) % 3]))),
    );
    await box.serve();
    await expect.poll(() => heard.length).toBeGreaterThan(3);
    const random = expect.stringMatching(/^[0-9a-f]{48}$/);
    for (const message of heard) expect(message).toEqual({ type: "resume", tab: random, nonce: random });
    expect(JSON.stringify(requests)).not.toMatch(/[0-9a-f]{48}|secret|plan/);

    close();
    for (const socket of sockets.clients) socket.terminate();
    await expect.poll(() => box.read("plan.md")).toBe("# Plan\n\nhoney secret");
  });
});
