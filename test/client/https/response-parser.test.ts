import fc from "fast-check";
import { expect, it } from "vitest";
import { ResponseReader } from "../../../src/client/https/response-parser.ts";

function read(pieces) {
  const seen = { body: [], ends: [] };
  const reader = new ResponseReader({
    head: (head) => Object.assign(seen, head),
    data: (chunk) => seen.body.push(...chunk),
    end: (reusable) => seen.ends.push(reusable),
  });
  for (const piece of pieces) reader.push(Buffer.from(piece));
  return seen;
}

it("reads the same response however the network cuts it", () => {
  const chunks = fc.array(fc.array(fc.constantFrom(13, 10, 48, 255), { minLength: 1, maxLength: 40 }));
  fc.assert(
    fc.property(chunks, fc.boolean(), fc.array(fc.nat(300)), (parts, chunked, cuts) => {
      const body = parts.flat();
      const framing = chunked ? "Transfer-Encoding: chunked" : `Content-Length: ${body.length}`;
      const framed = chunked
        ? [...parts, []].flatMap((part) => [`${part.length.toString(16)}\r\n`, part, "\r\n"])
        : [body];
      const wire = Buffer.concat(
        [`HTTP/1.1 200 OK\r\nX-Id: a:b\r\n${framing}\r\n\r\n`, ...framed].map((part) => Buffer.from(part)),
      );
      const edges = [0, ...cuts.sort((a, b) => a - b)];
      const seen = read(edges.map((from, at) => wire.subarray(from, edges[at + 1])));
      expect(seen).toMatchObject({ status: 200, body, ends: [true] });
      expect(seen.headers.get("x-id")).toBe("a:b");
    }),
  );
});

it("does not end a body that breaks off, and does not reuse a connection that the daemon closes", () => {
  expect(read(["HTTP/1.1 200 OK\r\ncontent-length: 3\r\n\r\nab"]).ends).toEqual([]);
  expect(read(["HTTP/1.1 413 Large\r\nconnection: close\r\ncontent-length: 0\r\n\r\n"]).ends).toEqual([false]);
});

it.each([
  ["another protocol", "SSH-2.0\r\n\r\n"],
  ["a bad length", "HTTP/1.1 200 OK\r\ncontent-length: -1\r\n\r\n"],
  ["a bad chunk", "HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\nzz\r\n"],
  ["bytes after the answer", "HTTP/1.1 200 OK\r\ncontent-length: 1\r\n\r\nab"],
  ["an endless head", "x".repeat(70_000)],
])("refuses %s", (_what, wire) => {
  expect(() => read([wire])).toThrow();
});

it("takes a head of up to 64 KiB, whether it comes whole or in pieces", () => {
  for (const cut of [0, 65_535, 65_536]) {
    const pieces = (length) => {
      const wire = `${"HTTP/1.1 200 OK\r\na: ".padEnd(length - 4, "x")}\r\n\r\n`;
      return [wire.slice(0, cut), wire.slice(cut)];
    };
    expect(read(pieces(65_536)).ends).toEqual([true]);
    expect(() => read(pieces(65_537))).toThrow("no end to its head");
  }
});

it.each(["1\r\nab\r\n0\r\n\r\n", "1\r\na\r\n0\r\nb\r\n"])(
  "refuses the bytes that no chunk of %j has room for",
  (body) => {
    expect(() => read([`HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n${body}`])).toThrow("bad length");
  },
);
