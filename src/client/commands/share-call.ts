import { HiveError } from "../../common/errors.ts";
import { SHARE_TOOL, type ShareAnswer } from "../../common/protocol/daemon.ts";
import { callTool, printable } from "./call-tool.ts";
import type { CommandContext } from "./command.ts";

/** Throws the daemon's refusal. */
export async function askSharing(
  context: Pick<CommandContext, "sources">,
  args: { action: string; path?: string },
  onDemand = true,
): Promise<ShareAnswer> {
  const { isError, texts } = await callTool(context, SHARE_TOOL, args, { onDemand });
  const text = texts.join("\n");
  if (isError) throw new HiveError("INVALID_REQUEST", printable(text));
  return JSON.parse(text);
}
