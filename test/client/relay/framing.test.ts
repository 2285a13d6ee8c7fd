import fc from "fast-check";
import { expect, test } from "vitest";
import { asLine, EventSplitter, LineSplitter } from "../../../src/client/relay/framing.ts";
import { asAnswer, readHostLine } from "../../../src/client/relay/messages.ts";

const cuts = fc.array(fc.nat());
const lineBreak = fc.constantFrom("\n", "\r\n");
const lineText = fc.string({ unit: "grapheme", maxLength: 200, size: "max" });

function chunks(text, places) {
  const bytes = Buffer.from(text);
  const at = [0, ...places.map((place) => place % (bytes.length + 1)).sort((a, b) => a - b), bytes.length];
  return at.slice(1).map((end, index) => bytes.subarray(at[index], end));
}

function split(text, places, limit) {
  const splitter = new LineSplitter(limit);
  return [...chunks(text, places).flatMap((chunk) => splitter.push(chunk)), ...splitter.end()];
}

test("lines come out whole wherever the chunks break, and only those past the limit are dropped", () => {
  fc.assert(
    fc.property(fc.array(lineText), lineBreak, cuts, fc.nat(600), (lines, eol, places, limit) => {
      const found = split(lines.map((line) => line + eol).join(""), places, limit);
      expect(found.map((line) => (Buffer.isBuffer(line) ? line.toString() : null))).toEqual(
        lines.map((line) => (Buffer.byteLength(line) > limit ? null : line)),
      );
    }),
  );
});

test("a line of exactly the limit passes, with either line break or none", () => {
  const line = "x".repeat(1024);
  expect(split(`${line}\r\n${line}\n${line}`, [1025], 1024).map(String)).toEqual([line, line, line]);
});

test("an oversized request is refused under its own id, at whichever end that stands", () => {
  const id = fc.oneof(fc.integer(), fc.string({ maxLength: 20 }));
  fc.assert(
    fc.property(id, fc.boolean(), lineBreak, cuts, (id, first, eol, places) => {
      const rest = { method: "tools/call", params: { text: "x".repeat(3000), id: "inner" } };
      const request = first ? { jsonrpc: "2.0", id, ...rest } : { ...rest, jsonrpc: "2.0", id };
      const [line] = split(JSON.stringify(request) + eol, places, 1024);
      expect(JSON.parse(readHostLine(line, 1024).reply)).toMatchObject({ id, error: { code: -32600 } });
    }),
  );
});

test("events come out whole wherever the chunks break, without comments and empty events", () => {
  fc.assert(
    fc.property(fc.array(fc.json()), lineBreak, cuts, (texts, eol, places) => {
      const pretty = texts.map((text) => JSON.stringify(JSON.parse(text), null, 1));
      const events = pretty.map(
        (text) => `: alive\n\nid: 1\ndata:\n\nevent: message\n${text.replace(/(^|\n)/g, "$1data: ")}\n\n`,
      );
      const splitter = new EventSplitter();
      const found = chunks(events.join("").replaceAll("\n", eol), places).flatMap((chunk) => splitter.push(chunk));
      expect(found.map(String)).toEqual(pretty);
    }),
  );
});

test("any JSON becomes one line with the same meaning", () => {
  fc.assert(
    fc.property(fc.json(), lineBreak, (json, eol) => {
      const pretty = JSON.stringify(JSON.parse(json), null, 2).replaceAll("\n", eol);
      const line = asLine(Buffer.from(pretty)).toString();
      expect(line).toMatch(/^[^\r\n]*\n$/);
      expect(JSON.parse(line)).toEqual(JSON.parse(pretty));
    }),
  );
});

test("any bytes from the host are skipped or refused in valid JSON-RPC", () => {
  fc.assert(
    fc.property(fc.oneof(fc.uint8Array(), fc.json()), (input) => {
      const message = readHostLine(Buffer.from(input), 1024);
      if (message.kind !== "blank") expect(JSON.parse(message.reply).error.code).toBeLessThanOrEqual(-32600);
    }),
  );
});

test("a request of the daemon's is not taken for the answer that has the same id", () => {
  expect(asAnswer(1, Buffer.from('{"jsonrpc":"2.0","id":1,"method":"ping","params":{"result":1}}'))).toBeUndefined();
});
