/** What the commands that work on the change log share. */
import { ACTIVITY_TOOL, type ChangedFile } from "../../common/protocol/activity.ts";
import { askDaemon } from "./ask-daemon.ts";
import { printable } from "./call-tool.ts";
import type { CommandContext } from "./command.ts";

/** Throws the daemon's refusal. */
export function askActivity<Answer>(context: CommandContext, args: Record<string, unknown>): Promise<Answer> {
  return askDaemon(context, ACTIVITY_TOOL, args);
}

/** A name from a note or a teammate must not be able to start a line of its own. */
export const inOneLine = (text: string) => printable(text.replace(/[\r\n]+/g, " "));

export function fileLine({ action, path, from }: ChangedFile): string {
  return inOneLine(`  ${action} ${from === undefined ? "" : `${from} to `}${path}`);
}
