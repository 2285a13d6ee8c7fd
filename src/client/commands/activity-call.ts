/** What the commands that work on the change log share. */
import { HiveError } from "../../common/errors.ts";
import { ACTIVITY_TOOL, type ChangedFile } from "../../common/protocol/activity.ts";
import { callTool, printable } from "./call-tool.ts";
import type { CommandContext } from "./command.ts";

/** Throws the daemon's refusal. */
export async function askActivity<Answer>(context: CommandContext, args: Record<string, unknown>): Promise<Answer> {
  const { isError, texts } = await callTool(context, ACTIVITY_TOOL, args);
  const text = texts.join("\n");
  if (isError) throw new HiveError("INVALID_REQUEST", printable(text));
  return JSON.parse(text);
}

/** A name from a note or a teammate must not be able to start a line of its own. */
export const inOneLine = (text: string) => printable(text.replace(/[\r\n]+/g, " "));

export function fileLine({ action, path, from }: ChangedFile): string {
  return inOneLine(`  ${action} ${from === undefined ? "" : `${from} to `}${path}`);
}
