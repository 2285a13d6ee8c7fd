import { readFileSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { openLog } from "../../../src/daemon/log.ts";
import { keyMask } from "../../../src/daemon/worker/provider.ts";
import { tempFolder } from "../../support/files.ts";
import { testSettings } from "../../support/parts.ts";

const KEY = "sk-live-9fK2mQ7xW4pL8vB3nR6tY1zC";

test.each([KEY, KEY.slice(0, 20), KEY.slice(12), "sk-li********Y1zC", "sk-...Y1zC", "****Y1zC"])(
  "the echo %s is masked",
  (echo) => expect(keyMask([KEY])(`Bad key: ${echo}.`)).toBe("Bad key: ***."),
);

test("a stand-in for a key leaves ordinary text alone", () => {
  const text = "A key is required... for x, or ***nonetheless***, said sk...";
  expect(keyMask(["sk-no-key-required", "x", "none", ""])(text)).toBe(text);
});

test("no key survives, whatever it holds and wherever it stands", () => {
  const keys = fc.stringMatching(/^[!-)+-~]{8,60}$/);
  fc.assert(
    fc.property(keys, fc.string(), fc.string(), (key, before, after) => {
      expect(keyMask([key])(before + key + after + key)).not.toContain(key);
    }),
  );
});

test("the log holds no part of a key, and stays JSON", async () => {
  const log = openLog(testSettings(tempFolder(), { HIVE_EMBED_API_KEY: KEY }), () => {});
  log.logger.error({ err: new Error(`${KEY.slice(0, 20)}\nsk-li****Y1zC`) }, KEY);
  await log.close();
  expect(JSON.parse(readFileSync(log.file, "utf8"))).toMatchObject({ err: { message: "***\n***" }, msg: "***" });
});

test("the log keeps the words that a stand-in key spells", async () => {
  const log = openLog(testSettings(tempFolder(), { HIVE_WORKER_API_KEY: "ollama", HIVE_EMBED_API_KEY: "x" }), () => {});
  log.logger.info("index ollama");
  await log.close();
  expect(JSON.parse(readFileSync(log.file, "utf8")).msg).toBe("index ollama");
});
