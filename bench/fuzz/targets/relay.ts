import { isDeepStrictEqual } from "node:util";
import { type ResponseHead, ResponseReader } from "../../../src/client/https/response-parser.ts";
import { EventSplitter, LineSplitter } from "../../../src/client/relay/framing.ts";
import { readHostLine } from "../../../src/client/relay/messages.ts";
import { cutUp, type Grammar, shaped } from "../shapes.ts";
import { hold, type Target } from "../target.ts";

const STREAM: Grammar = {
  samples: [
    '{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"a"}}\r\n{"method":"ping","jsonrpc":"2.0","id":"x"}\n',
    ': alive\n\nevent: message\ndata: {"id":1,\ndata: "result":{}}\r\n\r\n',
  ],
  pieces: [...'\n\r {}[]",:\\1x\0\xff\xc3', "\r\n", "data:", '"id":', '"method":"a",', "\xef\xbb\xbf", "x".repeat(130)],
};

export const framing: Target = {
  generate: (random, size) => shaped(random, STREAM, size),
  check(input, random) {
    const bytes = Buffer.from(input, "latin1");
    const limit = random.pick([40, 260, 1 << 25]);
    const split = (chunks: Buffer[]) => {
      const splitter = new LineSplitter(limit);
      return [...chunks.flatMap((chunk) => splitter.push(chunk)), ...splitter.end()];
    };
    const lines = split(cutUp(random, bytes));
    const expected = input === "" ? [] : input.replace(/\n$/, "").split("\n");
    hold(lines.length === expected.length, "any chunking gives each line once");
    for (const [index, line] of lines.entries()) {
      const text = expected[index]?.replace(/\r$/, "") ?? "";
      hold(Buffer.isBuffer(line) === text.length <= limit, "only a line past the limit is dropped");
      hold(!Buffer.isBuffer(line) || line.toString("latin1") === text, "a line keeps its bytes");
      if (index >= 1000) continue;
      const message = readHostLine(line, limit);
      hold(message.kind !== "refused" || JSON.parse(message.reply.toString()).error.code < 0, "a refusal is JSON-RPC");
    }
    const events = (chunks: Buffer[]) => {
      const splitter = new EventSplitter();
      return chunks.flatMap((chunk) => splitter.push(chunk));
    };
    hold(isDeepStrictEqual(events(cutUp(random, bytes)), events([bytes])), "any chunking gives the same events");
  },
};

const RESPONSE: Grammar = {
  samples: [
    "HTTP/1.1 200 OK\r\nContent-Length: 5\r\nX-Id: a:b\r\n\r\nhello",
    "HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n3\r\nabc\r\nA\r\n0123\r\n6789\r\n0\r\n\r\n",
    "HTTP/1.1 413 Large\r\nconnection: close\r\ncontent-length: 0\r\n\r\n",
  ],
  pieces: [..."\r\n :;-019fx\0\xff", "\r\n", "\r\n", "1\r\nx\r\n", "a: b\r\n", "content-length: "],
};

function readResponse(chunks: Buffer[]) {
  const seen = { heads: [] as ResponseHead[], body: "", ends: [] as boolean[], refused: false };
  const reader = new ResponseReader({
    head: (head) => seen.heads.push(head),
    data: (chunk) => {
      seen.body += chunk.toString("latin1");
    },
    end: (reusable) => seen.ends.push(reusable),
  });
  try {
    for (const chunk of chunks) reader.push(chunk);
  } catch (error) {
    if (!(error instanceof Error && error.message.startsWith("The daemon"))) throw error;
    seen.refused = true;
  }
  return seen;
}

export const response: Target = {
  generate: (random, size) => shaped(random, RESPONSE, size),
  check(input, random) {
    const bytes = Buffer.from(input, "latin1");
    const seen = readResponse([bytes]);
    hold(isDeepStrictEqual(readResponse(cutUp(random, bytes)), seen), "any chunking gives the same response");
    hold(seen.heads.length <= 1 && seen.ends.length <= seen.heads.length, "a response begins and ends once");
    if (seen.refused || seen.ends.length === 0) return;
    const sent = input.slice(input.indexOf("\r\n\r\n") + 4);
    if (seen.heads[0]?.headers.get("transfer-encoding") !== "chunked")
      return hold(seen.body === sent, "no byte is lost");
    let [at, body] = [0, ""];
    for (let size = 1; size > 0; at += size + 2) {
      const start = sent.indexOf("\r\n", at) + 2;
      [size, at] = [Number.parseInt(sent.slice(at, start), 16), start];
      body += sent.slice(at, at + size);
    }
    hold(at === sent.length && body === seen.body, "no byte of a chunk is lost");
  },
};
