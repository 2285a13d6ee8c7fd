import { createHash } from "node:crypto";
import { currentSid } from "../security/windows.ts";

/** `posix:<uid>` or `windows:<SID>`. */
export function userIdentity(): string {
  return process.getuid ? `posix:${process.getuid()}` : `windows:${currentSid()}`;
}

/** Every process of one user and profile arrives at the same port, with no file to consult. */
export function derivePort(identity: string, profile = ""): number {
  const seed = ["hive-daemon-port-v1", identity, ...(profile ? [profile] : [])].join("\0");
  return 49152 + (createHash("sha256").update(seed).digest().readUInt16BE(0) % 16384);
}
