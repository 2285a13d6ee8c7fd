/** The relay's requests on Node's own HTTPS client, to measure Hive's response parser against. */
import { Agent, request } from "node:https";
import { finished } from "node:stream/promises";
import { createSecureContext } from "node:tls";
import type { Response } from "../../src/client/https/pinned-socket.ts";
import type { Settings } from "../../src/common/settings/load.ts";

export function pinnedTo({ port }: Settings, ca: string) {
  const agent = new Agent({ keepAlive: true, noDelay: true, secureContext: createSecureContext({ ca }) });
  return async () => {
    let destroy = () => {};
    const exchange = (message: string, onDone: () => void) =>
      new Promise<Response>((resolve, reject) => {
        const split = message.indexOf("\r\n\r\n");
        const [first = "", ...lines] = message.slice(0, split).split("\r\n");
        const [method, path] = first.split(" ");
        const headers = Object.fromEntries(lines.map((line) => line.split(": ")));
        const outgoing = request({ host: "127.0.0.1", port, agent, method, path, headers }, (response) =>
          resolve({
            status: response.statusCode ?? 0,
            headers: new Map(Object.entries(response.headers).map(([name, value]) => [name, String(value)])),
            read: (onData) => finished(response.on("data", onData)),
            destroy: () => response.destroy(),
          }),
        );
        destroy = () => outgoing.destroy();
        outgoing.on("error", reject).once("close", onDone);
        outgoing.end(message.slice(split + 4));
      });
    return { isOpen: true, exchange, destroy: () => destroy() };
  };
}
