import { once } from "node:events";
import type { Server } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { errorCode, HiveError } from "../../../common/errors.ts";
import { describePortHolder, findPortHolder, isListening } from "../../../common/system/port-holder.ts";

/** Outlasts TCP's TIME_WAIT. */
const PATIENCE_MS = 65_000;
const RETRY_MS = 250;
const CHOOSE_ANOTHER = "set HIVE_DAEMON_PORT to another port, for the daemon and its clients alike";

/** Throws, naming the holder, if something listens on the port. */
export async function refuseTakenPort(port: number): Promise<void> {
  if (!(await isListening(port))) return;
  const holder = describePortHolder(await findPortHolder(port));
  throw new HiveError("PORT_TAKEN", `Port ${port} is held by ${holder}. Stop that process, or ${CHOOSE_ANOTHER}.`);
}

export function explainForbidden(port: number, platform = process.platform): string {
  const cause =
    platform === "win32"
      ? `Port ${port} is probably in a range that Windows has reserved, as it does for Hyper-V, WSL and Docker. ` +
        "`netsh interface ipv4 show excludedportrange protocol=tcp` lists those ranges"
      : `This account may not listen on port ${port}, which is privileged or reserved`;
  return `${cause}. To go on, ${CHOOSE_ANOTHER}.`;
}

export interface Patience {
  signal: AbortSignal;
  /** Told once, when the wait begins. */
  onWait(message: string): void;
  patienceMs?: number;
}

/**
 * Listens on this loopback port and no other, since clients derive it on their own. The derived port
 * lies in the ephemeral range, where an outgoing connection may hold it for a while: that is waited out.
 */
export async function listen(server: Server, port: number, patience: Patience): Promise<void> {
  const { signal, onWait, patienceMs = PATIENCE_MS } = patience;
  const deadline = performance.now() + patienceMs;
  for (let attempt = 0; ; attempt++) {
    try {
      await once(server.listen({ host: "127.0.0.1", port, backlog: 1024 }), "listening");
      return;
    } catch (error) {
      if (errorCode(error) === "EACCES") throw new HiveError("PORT_TAKEN", explainForbidden(port), { cause: error });
      if (errorCode(error) !== "EADDRINUSE") throw error;
    }
    await refuseTakenPort(port);
    const busy = `Port ${port} is in use by a connection, though nothing listens on it`;
    if (performance.now() >= deadline) {
      throw new HiveError("PORT_TAKEN", `${busy}. Try again later, or ${CHOOSE_ANOTHER}.`);
    }
    if (attempt === 0) onWait(`${busy}. Waiting up to ${Math.ceil(patienceMs / 1000)} s for it.`);
    await sleep(RETRY_MS, undefined, { signal });
  }
}
