import fc from "fast-check";
import { expect, test } from "vitest";
import { failureGist, promptGist } from "../../../src/daemon/tools/hooks/gist.ts";

const noise = (count) => Array.from({ length: count }, (_, at) => `compiled module ${at} in ${at % 7} ms`).join("\n");
const FAULT = "Error: listen EADDRINUSE: address already in use";
const FRAMES = "    at Server.listen (node:net:1872:16)\n    at main (/srv/app.js:3:1)";

test("a short prompt is looked up whole, but for its stack frames and secrets", () => {
  const key = ["AKIA", "J4QX7B2NMZ5TRW3C"].join("");
  expect(promptGist(`Why, with ${key}?\r\n\r\n${FAULT}\r\n${FRAMES}`)).toMatch(
    new RegExp(`^Why, with \\[masked: [^\\]]+\\]\\?\n${FAULT}$`),
  );
});

test("of a long paste, the person's lines and the fault are looked up", () => {
  const prompt = `The server will not start\n${noise(5000)}\n${FAULT}\n${FRAMES}\nexiting\nWhat now?`;
  expect(promptGist(prompt)).toBe(`The server will not start\n${FAULT}\nWhat now?`);
});

test("a long prompt in prose is looked up by both its ends", () => {
  expect(promptGist(`First things. ${"And so on. ".repeat(500)}Last things.`)).toMatch(
    /^First things.*Last things\.$/s,
  );
});

test("a command's output is looked up by its faults, or else by its end", () => {
  expect(failureGist(`${noise(300)}\n\x1b[31m${FAULT}\x1b[0m\n${FRAMES}\ndone`)).toBe(FAULT);
  expect(failureGist("building\nThe step failed:\n  port 80 is taken\nbye")).toBe("The step failed:\nport 80 is taken");
  expect(failureGist(`${noise(300)}\nKilled`)).toMatch(/299 in 5 ms\nKilled$/);
});

test("any text gives at most 600 characters, and no half of a pair", () => {
  const piece = fc.constantFrom("🐝".repeat(151), "x".repeat(333), "\n", " ", "error", ":", "  at a (b:1)");
  fc.assert(
    fc.property(fc.array(piece, { maxLength: 20 }), (pieces) => {
      for (const gist of [promptGist(pieces.join("")), failureGist(pieces.join(""))]) {
        expect([gist.length <= 600, gist.isWellFormed()]).toEqual([true, true]);
      }
    }),
  );
});
