/** How a tab authenticates, before it speaks the editor's protocol. This file runs in the page and in the daemon. */

export const SOCKET_PATH = "/socket";

/** A tab's first message. After a lost connection a tab only sends `resume`, which holds no secret. */
export type Hello =
  { type: "ticket"; ticket: string } | { type: "key"; key: string } | { type: "resume"; tab: string; nonce: string };

export type TabStep = Hello | { type: "proof"; proof: string };

/** What a tab resumes with. It is kept in the page's memory alone, because storage is open to the port's next holder. */
export interface TabSecret {
  tab: string;
  secret: string;
}

export type ServerStep =
  | ({ type: "welcome"; key: string; maxBytes: number } & TabSecret)
  | { type: "challenge"; nonce: string; proof: string }
  /** The key replaces the tab's own, which has died if the daemon has restarted. */
  | { type: "resumed"; key: string; maxBytes: number }
  | { type: "denied"; message: string };

export interface Challenge {
  /** The port as each side sees it, so that a proof passed on from another port is worthless. */
  port: number;
  tabNonce: string;
  serverNonce: string;
}

const hex = (bytes: Uint8Array) => Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");

export function randomSecret(): string {
  return hex(crypto.getRandomValues(new Uint8Array(24)));
}

/**
 * Each side's nonce makes a proof valid for one try, so timing a comparison reveals nothing. The daemon's side is
 * called "door" in the proof, and must stay so: tabs that are open during an upgrade expect it.
 */
export async function prove(secret: string, side: "tab" | "door", challenge: Challenge): Promise<string> {
  const utf8 = new TextEncoder();
  const key = await crypto.subtle.importKey("raw", utf8.encode(secret), { name: "HMAC", hash: "SHA-256" }, false, [
    "sign",
  ]);
  const statement = JSON.stringify([side, challenge.port, challenge.tabNonce, challenge.serverNonce]);
  return hex(new Uint8Array(await crypto.subtle.sign("HMAC", key, utf8.encode(statement))));
}
