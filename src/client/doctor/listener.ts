/** What is behind the daemon's port, for `status` and `doctor`. */
import { errorMessage, HiveError } from "../../common/errors.ts";
import type { StatusReport } from "../../common/protocol/daemon.ts";
import type { Settings } from "../../common/settings/load.ts";
import { describePortHolder, findPortHolder, isListening, type PortHolder } from "../../common/system/port-holder.ts";
import { isDown, readStatus } from "../https/client.ts";

export type Listener =
  | { state: "healthy"; status: StatusReport }
  | { state: "down"; problem: string }
  | { state: "unverified"; problem: string; holder: PortHolder };

const NO_ANSWER =
  "It does not answer as your Hive daemon. " +
  "If it is not just starting or stopping, stop that program, or set HIVE_DAEMON_PORT to a free port.";

export async function examineListener(settings: Settings): Promise<Listener> {
  const { port } = settings;
  // The port is checked first, so that a daemon that starts meanwhile is not taken for another program.
  const wasListening = await isListening(port);
  try {
    return { state: "healthy", status: await readStatus(settings) };
  } catch (error) {
    if (!(error instanceof HiveError)) throw error;
    if (!wasListening || !(await isListening(port))) return { state: "down", problem: errorMessage(error) };
    const holder = await findPortHolder(port);
    // A user with no credentials yet, and a holder that stays silent, both look like no daemon to `readStatus`.
    const reason = isDown(error) ? NO_ANSWER : error.message;
    return { state: "unverified", problem: `Port ${port} is held by ${describePortHolder(holder)}. ${reason}`, holder };
  }
}
