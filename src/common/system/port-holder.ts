import { execFile } from "node:child_process";
import { readFile } from "node:fs/promises";
import { connect } from "node:net";
import { userInfo } from "node:os";
import { promisify } from "node:util";
import { errorCode } from "../errors.ts";

const CONNECT_TIMEOUT_MS = 2000;
/** The state of a listening socket in /proc/net/tcp. */
const LISTENING = "0A";

export interface PortHolder {
  account: "this" | "another" | "undetermined";
  /** The name of another account, where the system tells it. */
  user?: string;
  /** The system may hide the processes of other accounts. */
  process?: { pid: number; name: string };
}

/** Whether something listens on this loopback port. Nothing is sent to it. */
export function isListening(port: number): Promise<boolean> {
  return new Promise((resolve) => {
    const socket = connect({ host: "127.0.0.1", port, timeout: CONNECT_TIMEOUT_MS });
    const finish = (listening: boolean) => {
      socket.destroy();
      resolve(listening);
    };
    // A socket that happens to be given the very port that it dials connects to itself.
    socket.once("connect", () => finish(socket.localPort !== port));
    socket.once("timeout", () => finish(true));
    socket.once("error", (error) => finish(errorCode(error) !== "ECONNREFUSED"));
  });
}

/** Only its own account, or root, may signal a process. */
function maySignal(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

async function lookUp(port: number): Promise<PortHolder> {
  const { default: system } = await import("systeminformation");
  const listener = (await system.networkConnections()).find(
    ({ protocol, state, localAddress, localPort }) =>
      protocol.startsWith("tcp") &&
      state === "LISTEN" &&
      Number(localPort) === port &&
      /^(127\.0\.0\.1|0\.0\.0\.0|\[?::\]?|\*|)$/.test(localAddress),
  );
  if (!listener) return { account: "undetermined" };
  const { pid } = listener;
  const uid = process.getuid?.();
  // An ordinary account is shown the ids of its own processes only.
  if (!pid) return { account: uid ? "another" : "undetermined" };
  const details = (await system.processes()).list.find((candidate) => candidate.pid === pid);
  // Whoever starts a process chooses its name, which must not steer a terminal.
  const name = (details?.name || listener.process || "an unnamed program").replace(/\p{Cc}/gu, " ");
  const found = { pid, name };
  if (uid) return { account: maySignal(pid) ? "this" : "another", process: found };
  if (!details?.user) return { account: "undetermined", process: found };
  return { account: details.user === userInfo().username ? "this" : "another", process: found };
}

/** Linux shows every account the uid behind a socket, even where it hides the process. */
async function listenerUid(port: number): Promise<number | undefined> {
  const tables = await Promise.all(
    ["tcp", "tcp6"].map((name) => readFile(`/proc/net/${name}`, "utf8").catch(() => "")),
  );
  const hex = port.toString(16).padStart(4, "0");
  const local = new RegExp(`^(0+|(0{16}FFFF0000)?0100007F):${hex}$`, "i");
  const rows = tables.flatMap((table) => table.split("\n")).map((line) => line.trim().split(/\s+/));
  const uid = rows.find(([, address = "", , state]) => state === LISTENING && local.test(address))?.[7];
  return uid === undefined ? undefined : Number(uid);
}

/** Who listens on this loopback port. Never rejects: what cannot be found out is undetermined. */
export async function findPortHolder(port: number): Promise<PortHolder> {
  const holder = await lookUp(port).catch((): PortHolder => ({ account: "undetermined" }));
  const uid = await listenerUid(port);
  if (uid === undefined) return holder;
  if (uid === process.getuid?.()) return { ...holder, account: "this" };
  const named = await promisify(execFile)("id", ["-nu", String(uid)], { timeout: CONNECT_TIMEOUT_MS }).catch(
    () => undefined,
  );
  return { ...holder, account: "another", user: named?.stdout.trim() || `uid ${uid}` };
}

/** Completes "The port is held by …". */
export function describePortHolder({ account, user, process: found }: PortHolder): string {
  const owner =
    account === "undetermined" ? "whose owner is undetermined" : `of ${account} account${user ? ` (${user})` : ""}`;
  return found ? `${found.name} (pid ${found.pid}), a process ${owner}` : `a process ${owner}`;
}
