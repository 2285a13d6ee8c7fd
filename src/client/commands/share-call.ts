import { SHARE_TOOL, type ShareAnswer } from "../../common/protocol/daemon.ts";
import { askDaemon } from "./ask-daemon.ts";
import type { CommandContext } from "./command.ts";

/** Throws the daemon's refusal. */
export function askSharing(
  context: Pick<CommandContext, "sources">,
  args: { action: string; path?: string },
  onDemand = true,
): Promise<ShareAnswer> {
  return askDaemon(context, SHARE_TOOL, args, { onDemand });
}
