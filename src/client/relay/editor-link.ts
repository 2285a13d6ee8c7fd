/** The daemon may run without a desktop, so it hands the editor's link to the relay or command that asked. */

import { fieldsOf, parseFields } from "../../common/json.ts";
import { OPEN_LINK } from "../../common/protocol/daemon.ts";
import type { Environment } from "../../common/settings/load.ts";

/** The method stands within this many bytes of a notification's start. */
const HEAD_BYTES = 128;

export function hasDesktop(env: Environment, platform = process.platform): boolean {
  if (platform === "darwin" || platform === "win32") return !env.SSH_CONNECTION;
  return Boolean(env.DISPLAY || env.WAYLAND_DISPLAY || env.WSL_DISTRO_NAME);
}

/** The link, if this message is the daemon's request to open one. A host must never get that message. */
export function linkIn(message: Buffer): string | undefined {
  if (!message.subarray(0, HEAD_BYTES).includes(OPEN_LINK)) return undefined;
  const { method, params } = parseFields(message);
  return method === OPEN_LINK ? String(fieldsOf(params).link) : undefined;
}
