/** Who may speak to the daemon. */
import { timingSafeEqual } from "node:crypto";
import type { IncomingHttpHeaders } from "node:http";
import { Refusal } from "./http-error.ts";

type Check = (headers: IncomingHttpHeaders) => void;

/** Turns away a web page, also one that had its own name resolved to the loopback address. */
export function addressCheck(port: number): Check {
  const hosts = ["127.0.0.1", "localhost"].flatMap((name) => [`${name}:${port}`, ...(port === 443 ? [name] : [])]);
  const origins = hosts.map((host) => `https://${host}`);
  return ({ host = "", origin }) => {
    if (!hosts.includes(host.toLowerCase())) throw new Refusal(403, `The Host header must be ${hosts[0]}.`);
    if (origin !== undefined && !origins.includes(origin.toLowerCase())) {
      throw new Refusal(403, "Web pages may not call the daemon. Send no Origin header.");
    }
  };
}

/** The time taken shows nothing of the token but its length. */
export function tokenCheck(token: string): Check {
  const expected = Buffer.from(token);
  return ({ authorization = "" }) => {
    const offered = Buffer.from(/^Bearer +(\S+)$/i.exec(authorization)?.[1] ?? "");
    if (offered.length === expected.length && timingSafeEqual(offered, expected)) return;
    throw new Refusal(
      401,
      "The bearer token is missing or wrong. Send the content of daemon.token, in Hive's state folder, as `Authorization: Bearer <token>`.",
    );
  };
}
