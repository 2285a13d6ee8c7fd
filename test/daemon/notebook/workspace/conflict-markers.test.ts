import { expect, test } from "vitest";
import { findMarkerBlocks, withMarkers } from "../../../../src/daemon/notebook/workspace/conflict-markers.ts";

const BLOCK = "<<<<<<< local\na\n=======\nb\n>>>>>>> remote\n";

test("an unterminated side gains a newline, and CRLF files get CRLF markers", () => {
  expect(withMarkers([{ local: "a", remote: "b" }])).toBe(BLOCK);
  expect(withMarkers([{ local: "a\r\n", remote: "b" }])).toBe(BLOCK.replaceAll("\n", "\r\n"));
});

test("an emptied side keeps its label, so the scan finds the block", () => {
  expect(findMarkerBlocks(withMarkers([{ local: "", remote: "b\n" }]))).toEqual([{ start: 1, end: 4 }]);
  expect(findMarkerBlocks(withMarkers([{ local: "a\n", remote: "" }]))).toEqual([{ start: 1, end: 4 }]);
});

test("each block is found, also with a BOM, CRLF or no final newline", () => {
  const text = `${BLOCK}text\n<<<<<<< local\n${BLOCK}`;
  for (const form of [text, `\uFEFF${text}`, text.replaceAll("\n", "\r\n"), text.trimEnd()]) {
    expect(findMarkerBlocks(form)).toEqual([
      { start: 1, end: 5 },
      { start: 7, end: 12 },
    ]);
  }
});

test("partial, altered and reordered markers are plain text", () => {
  const texts = [` ${BLOCK}`, BLOCK.replace("=======", "========"), BLOCK.replace("remote", "remote ")];
  expect([...texts, "<<<<<<< local\n>>>>>>> remote\n=======\n"].flatMap(findMarkerBlocks)).toEqual([]);
});
