import { expect, test } from "vitest";
import { hasDesktop, linkIn } from "../../../src/client/relay/editor-link.ts";
import { OPEN_LINK } from "../../../src/common/protocol/daemon.ts";

test.each([
  ["linux", {}, false],
  ["linux", { DISPLAY: ":0" }, true],
  ["linux", { WAYLAND_DISPLAY: "wayland-0" }, true],
  ["darwin", {}, true],
  ["win32", { SSH_CONNECTION: "x" }, false],
])("on %s with %j, having a desktop is %s", (platform, env, expected) => {
  expect(hasDesktop(env, platform)).toBe(expected);
});

test("a message that only quotes the notification's name is no link", () => {
  const message = (method, params) => Buffer.from(JSON.stringify({ jsonrpc: "2.0", method, params }));
  expect(linkIn(message(OPEN_LINK, { link: "x" }))).toBe("x");
  expect(linkIn(message("notifications/message", { link: OPEN_LINK }))).toBeUndefined();
});
