import { expect, it } from "vitest";
import { derivePort, userIdentity } from "../../../src/common/system/port.ts";

it.each([
  ["posix:0", 49482],
  ["posix:501", 53249],
  ["posix:1000", 54282],
  ["windows:S-1-5-18", 59002],
])("gives %s the port %i, as the Python Hive does", (identity, port) => {
  expect(derivePort(identity)).toBe(port);
});

it("gives a profile a port of its own in the same range", () => {
  const port = derivePort("posix:1000", "work");
  expect(port).not.toBe(54282);
  expect(port).toBeGreaterThanOrEqual(49152);
  expect(port).toBeLessThan(65536);
});

it.skipIf(!process.getuid)("knows a POSIX user by uid", () => {
  expect(userIdentity()).toBe(`posix:${process.getuid()}`);
});
