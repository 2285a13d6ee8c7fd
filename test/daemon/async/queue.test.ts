import { expect, it } from "vitest";
import { KeyedQueue } from "../../../src/daemon/async/queue.ts";

it("does not wait for a turn under a signal that is already aborted", async () => {
  const queue = new KeyedQueue(600_000, "HIVE_TOOL_TIMEOUT");
  void queue.run(["a"], undefined, () => new Promise(() => {}));
  await expect(queue.run(["a"], AbortSignal.abort("cancelled"), async () => {})).rejects.toBe("cancelled");
});

it("names the setting whose time ran out", async () => {
  const queue = new KeyedQueue(1, "HIVE_TOOL_TIMEOUT");
  void queue.run(["a"], undefined, () => new Promise(() => {}));
  await expect(queue.run(["a"], undefined, async () => {})).rejects.toThrow("(HIVE_TOOL_TIMEOUT)");
});
