import { HiveError } from "../../common/errors.ts";
import { MEMORY_TOOL, type MemoryMethod, type MemoryRequests } from "../../common/protocol/memory.ts";
import { callTool, printable } from "./call-tool.ts";
import type { CommandContext } from "./command.ts";

/** Asks what the memory page would. Throws the daemon's refusal. */
export async function askMemory<Method extends MemoryMethod>(
  context: Pick<CommandContext, "sources">,
  method: Method,
  params: MemoryRequests[Method][0],
): Promise<MemoryRequests[Method][1]> {
  const { isError, texts, structured } = await callTool(
    context,
    MEMORY_TOOL,
    { method, params },
    { afterIndexing: true },
  );
  const message = texts.join("\n");
  if (isError) throw new HiveError("INVALID_REQUEST", printable(message));
  // A change that was sent again after a restart is answered with its recorded words alone.
  return (structured.result ?? { message }) as MemoryRequests[Method][1];
}
