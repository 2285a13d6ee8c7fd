import { editorTools } from "./editor/tools.ts";
import { conversationCommands } from "./hooks/commands.ts";
import { briefingTool } from "./memory/briefing.ts";
import { inferringProject } from "./memory/caller-project.ts";
import { captureTool } from "./memory/capture.ts";
import { recallTool } from "./memory/recall.ts";
import { notesTools } from "./notes/tools.ts";
import type { Services } from "./parts.ts";
import { tellingWhatIsHeldBack } from "./sharing/held-back.ts";
import { awaitingPendingProject } from "./sharing/pending-project.ts";
import { shareTool } from "./sharing/share.ts";
import type { Tool } from "./tool.ts";
import { activityTool } from "./vault/activity.ts";
import { askTool } from "./vault/ask.ts";
import { commitTool } from "./vault/commit.ts";
import { dailyNoteTool } from "./vault/daily.ts";
import { deleteTool } from "./vault/delete.ts";
import { healthTool } from "./vault/health/report.ts";
import { historyTool } from "./vault/history.ts";
import { listTool } from "./vault/list.ts";
import { moveTool } from "./vault/move.ts";
import { patchTool } from "./vault/patch.ts";
import { queryTool } from "./vault/query.ts";
import { rewriteTool } from "./vault/rewrite.ts";
import { searchTool } from "./vault/search.ts";
import { selectTool } from "./vault/select.ts";
import { writeTool } from "./vault/write.ts";
import { delegateTool } from "./worker/delegate.ts";
import { workerStatusTool } from "./worker/status.ts";

/** Every tool, in the order in which hosts list them. */
export function allTools(parts: Services): Tool[] {
  return [
    briefingTool,
    recallTool,
    () => awaitingPendingProject(parts, searchTool(parts)),
    () => inferringProject(parts, queryTool(parts)),
    selectTool,
    listTool,
    () => inferringProject(parts, writeTool(parts)),
    () => inferringProject(parts, patchTool(parts)),
    deleteTool,
    commitTool,
    askTool,
    moveTool,
    rewriteTool,
    dailyNoteTool,
    historyTool,
    healthTool,
    captureTool,
    delegateTool,
    workerStatusTool,
    notesTools,
    editorTools,
    shareTool,
    activityTool,
    conversationCommands,
  ]
    .flatMap((tool) => tool(parts))
    .map((tool) => tellingWhatIsHeldBack(parts, tool));
}
