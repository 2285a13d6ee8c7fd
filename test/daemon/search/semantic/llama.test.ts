import { spawn } from "node:child_process";
import { once } from "node:events";
import { expect, onTestFinished, test } from "vitest";
import { hive } from "../../../support/parts.ts";
import { freePort } from "../../../support/ports.ts";

/** `.ci/tools.sh` sets both. */
const { LLAMA_SERVER, EMBEDDING_GGUF } = process.env;

async function llamaServer() {
  const port = await freePort();
  const flags = ["--embeddings", "--offline", "--threads", "1", "--host", "127.0.0.1", "--port", String(port)];
  const server = spawn(LLAMA_SERVER, ["--model", EMBEDDING_GGUF, ...flags], { env: {}, stdio: "ignore" });
  const exited = once(server, "exit");
  const stop = () => {
    server.kill("SIGKILL");
    return exited;
  };
  onTestFinished(stop);
  const url = `http://127.0.0.1:${port}`;
  await expect.poll(async () => (await fetch(`${url}/health`)).status).toBe(200);
  return { stop, env: { HIVE_EMBED_BASE_URL: `${url}/v1`, HIVE_EMBED_MODEL: "all-MiniLM-L6-v2" } };
}

test.skipIf(!LLAMA_SERVER)(
  "llama.cpp's vectors find by meaning, and words cover what it refuses or misses",
  async () => {
    const { env, stop } = await llamaServer();
    const files = {
      "home/garage.md": "The automobile needs new tyres before winter.\n",
      "home/soup.md": "Simmer the lentils with cumin and an onion.\n",
      // More tokens than the model has room for.
      "home/dense.md": `walrus ${"1,".repeat(430)}\n`,
      "10_projects/api/90-lessons.md": "### [2026-01-01] Compress photos before the upload\n",
    };
    const { call, parts } = await hive({ files, env });
    const ask = async (question) => (await call("vault_ask", { question })).text;
    await expect.poll(() => ask("car")).toContain("### 1. home/garage.md");
    await expect.poll(() => parts().status().embedding).toBe(false);
    expect(await ask("walrus")).toMatch(/rejects 1 of the passages[\s\S]*### 1. home\/dense.md/);
    const recall = async (query) => (await call("recall", { project: "api", query })).text;
    expect(await recall("shrink big JPEG files")).toContain("Compress photos");
    expect(await recall("what should I cook tonight")).toMatch(/^Nothing is relevant/);
    await stop();
    expect(await ask("lentils")).toMatch(/embeddings are unavailable[\s\S]*home\/soup.md/);
  },
);
