/**
 * An OpenAI-compatible `/v1/embeddings` on 127.0.0.1, which gives every peer Hive's own model file.
 * It runs in native ONNX Runtime, as the peers' built-in models do, so they do not pay for Hive's WebAssembly.
 */
import { once } from "node:events";
import { createServer } from "node:http";
import { createRequire } from "node:module";
import { availableParallelism } from "node:os";
import { json } from "node:stream/consumers";
import { Tokenizer } from "@huggingface/tokenizers";
import * as z from "zod";
import { errorMessage } from "../../src/common/errors.ts";
import { DEFAULT_MODEL, readModel } from "../../src/common/model/model-files.ts";
import { fetchModel } from "../harness/model.ts";
import { freePort } from "../harness/ports.ts";
import type { Setup } from "./contenders.ts";
import { install } from "./install.ts";

export const MODEL = { name: DEFAULT_MODEL, dimensions: 384 };
const MAX_TOKENS = 256;
const Request = z.object({ input: z.union([z.string(), z.array(z.string())]) });

export function installRuntime(cache: string) {
  return install({ name: "onnxruntime-node", range: "1.31", node: process.execPath, leastNode: 20 }, cache);
}

async function loadModel(cache: string): Promise<(text: string) => Promise<number[]>> {
  // The two builds share one interface.
  const runtime: typeof import("onnxruntime-web") = createRequire(import.meta.url)(installRuntime(cache).folder);
  const files = readModel(await fetchModel());
  const tokenizer = new Tokenizer(JSON.parse(files.tokenizer.toString()), JSON.parse(files.tokenizerConfig.toString()));
  const session = await runtime.InferenceSession.create(files.weights, {
    intraOpNumThreads: availableParallelism(),
    // A thread that spins while it waits would take a core from the peer.
    extra: { session: { intra_op: { allow_spinning: "0" } } },
  });
  return async (text) => {
    const all: number[] = tokenizer.encode(text).ids;
    const ids = all.length > MAX_TOKENS ? [...all.slice(0, MAX_TOKENS - 1), ...all.slice(-1)] : all;
    const tensor = (values: number[]) =>
      new runtime.Tensor("int64", BigInt64Array.from(values, BigInt), [1, ids.length]);
    const { last_hidden_state: states } = await session.run({
      input_ids: tensor(ids),
      attention_mask: tensor(ids.map(() => 1)),
      token_type_ids: tensor(ids.map(() => 0)),
    });
    const rows = z.instanceof(Float32Array).parse(states?.data);
    const sum = Array.from({ length: MODEL.dimensions }, (_, column) =>
      ids.reduce((total, _id, row) => total + (rows[row * MODEL.dimensions + column] ?? 0), 0),
    );
    const length = Math.hypot(...sum);
    return sum.map((value) => value / length);
  };
}

export interface Endpoint {
  baseUrl: string;
  /** How many texts it has embedded. */
  texts: number;
}

export async function startEndpoint({ cache, defer }: Setup): Promise<Endpoint> {
  const embed = await loadModel(cache);
  const port = await freePort();
  const endpoint = { baseUrl: `http://127.0.0.1:${port}/v1`, texts: 0 };
  const server = createServer(async (request, response) => {
    response.setHeader("content-type", "application/json");
    try {
      const data = [];
      for (const text of [Request.parse(await json(request)).input].flat()) {
        data.push({ object: "embedding", index: data.length, embedding: await embed(text) });
        endpoint.texts++;
      }
      response.end(JSON.stringify({ object: "list", model: MODEL.name, data }));
    } catch (error) {
      response.writeHead(400).end(JSON.stringify({ error: { message: errorMessage(error) } }));
    }
  });
  // A peer's idle connection must outlast the other peers' turns.
  server.keepAliveTimeout = 0;
  await once(server.listen(port, "127.0.0.1"), "listening");
  defer(() => server.close().closeAllConnections());
  return endpoint;
}
