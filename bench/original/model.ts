/** A scripted OpenAI-compatible endpoint on 127.0.0.1, for the worker and the embeddings of both programs. */
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { crc32 } from "node:zlib";
import * as z from "zod";
import { freePort } from "../harness/ports.ts";

const DIMENSIONS = 512;
const LESSONS = [
  { title: "Pin the image", context: "CI", problem: "It drifted", solution: "Pin it", tags: ["ci"], confidence: 0.9 },
  { title: "A hunch", context: "CI", problem: "Unclear", solution: "Wait", tags: [], confidence: 0.2 },
];
const Embeddings = z.object({ input: z.array(z.string()) });

function bagOfWords(input: string): number[] {
  const places = (input.toLowerCase().match(/\w+/g) ?? [""]).map((word) => crc32(word) % DIMENSIONS);
  return Array.from({ length: DIMENSIONS }, (_, place) => Number(places.includes(place)));
}

function answer(url: string, body: string): [status: number, body: object] {
  if (url.endsWith("/models")) return [200, { object: "list", data: [{ id: "chat", object: "model" }] }];
  if (url.endsWith("/embeddings")) {
    const { input } = Embeddings.parse(JSON.parse(body));
    return [200, { data: input.map((each, index) => ({ index, embedding: bagOfWords(each) })) }];
  }
  const status = /Answer with (\d{3})/.exec(body)?.[1];
  if (status) return [Number(status), { error: { message: "As asked" } }];
  const content = body.includes("The image drifted") ? JSON.stringify(LESSONS) : "An answer.";
  const choices = [{ index: 0, message: { role: "assistant", content }, finish_reason: "stop" }];
  return [200, { model: "chat", choices, usage: { prompt_tokens: 20, completion_tokens: 10, total_tokens: 30 } }];
}

export async function startModel(): Promise<{ settings: NodeJS.ProcessEnv; close(): void }> {
  const server = createServer(async (request, response) => {
    const [status, body] = answer(request.url ?? "", await text(request));
    response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
  });
  const port = await freePort();
  await once(server.listen(port, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${port}/v1`;
  return {
    settings: {
      HIVE_WORKER_BASE_URL: url,
      HIVE_WORKER_MODEL: "chat",
      HIVE_EMBED_BASE_URL: url,
      HIVE_EMBED_MODEL: "embed",
    },
    close: () => server.close().closeAllConnections(),
  };
}
