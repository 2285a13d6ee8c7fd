import type { Tool } from "../tool.ts";
import { contextTools } from "./cursor-and-events.ts";
import { editingTools, replaceTextTool } from "./editing.ts";
import type { EditorParts } from "./editor-call.ts";
import { lockTools } from "./locks.ts";
import { openTool } from "./open.ts";
import { readingTools } from "./reading.ts";
import { wholeTools } from "./replace-and-restore.ts";

export function editorTools(parts: EditorParts): Tool[] {
  return [openTool, readingTools, replaceTextTool, editingTools, wholeTools, lockTools, contextTools].flatMap((tools) =>
    tools(parts),
  );
}
