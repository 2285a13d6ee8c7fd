/** Offers one table of requests twice: to the memory page's tabs, and to commands as a tool that no host sees. */
import * as z from "zod";
import { HiveError } from "../../../../common/errors.ts";
import { MEMORY_TOOL } from "../../../../common/protocol/memory.ts";
import type { Handler } from "../../../editor/tabs/handler.ts";
import { type Call, defineTool, type Tool } from "../../tool.ts";
import { changingRequests } from "./changing.ts";
import { conversationRequests } from "./conversations.ts";
import { listingRequests } from "./listing.ts";
import type { MemoryRequest, RequestParts, RequestTable } from "./request.ts";
import { stateRequests } from "./state.ts";

/** What the page does is a person's own doing, as a typed command is. */
const PAGE_CALLER = { name: "memory page", isCommand: true };

export function memoryRequests(parts: RequestParts): { tool: Tool; handlers: Record<string, Handler<unknown>> } {
  const { settings } = parts;
  const table: RequestTable = {
    ...listingRequests(parts),
    ...changingRequests(parts),
    ...conversationRequests(parts),
    ...stateRequests(parts),
  };
  const requests = new Map<string, MemoryRequest<unknown>>(Object.entries(table));

  function answer(method: string, params: unknown, call: Call): Promise<unknown> {
    const request = requests.get(method);
    if (!request) throw new HiveError("INVALID_REQUEST", "The daemon does not know that request. Run `hive restart`.");
    if (request.effect === "write" && call.access.readOnly) {
      throw new HiveError("FORBIDDEN", "Nothing was changed: Hive is read-only (HIVE_READ_ONLY).");
    }
    return request.run(params, call);
  }

  const forTab =
    (method: string): Handler<unknown> =>
    (params, access) =>
      answer(method, params, {
        caller: PAGE_CALLER,
        access,
        signal: AbortSignal.timeout(Math.max(settings.toolTimeoutS, settings.notebookTimeoutS) * 1000),
        receipt: undefined,
        budget: settings.maxReplyBytes,
        progress() {},
      });

  const tool = defineTool({
    name: MEMORY_TOOL,
    toolset: "vault",
    effect: "write",
    commandOnly: true,
    description: "List and change what is remembered.",
    input: { method: z.string(), params: z.record(z.string(), z.unknown()).default({}) },
    onlyReads: ({ method }) => requests.get(method)?.effect !== "write",
    run: async ({ method, params }, call) => ({
      texts: [],
      structured: { result: await answer(method, params, call) },
    }),
  });
  return { tool, handlers: Object.fromEntries([...requests.keys()].map((method) => [method, forTab(method)])) };
}
