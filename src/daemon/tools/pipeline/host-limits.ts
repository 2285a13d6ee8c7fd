/** Fits what a call sends to what its host can take. */
import type { Settings } from "../../../common/settings/load.ts";
import type { Progress } from "../../async/abort.ts";
import type { Caller } from "../tool.ts";

/** These hosts give the model a reply's text items joined with nothing between them. */
const JOINING_HOSTS = new Set(["copilot-cli"]);

/** A host that cuts a reply does not say so, and Hive would count what was cut as read. */
export function replyBudget({ maxReplyBytes, hostReplyBytes }: Settings, { name }: Caller): number {
  const limit = hostReplyBytes.find(({ host }) => host === name.toLowerCase());
  return Math.min(maxReplyBytes, limit?.bytes ?? maxReplyBytes);
}

export function keptApart(texts: readonly string[], { name }: Caller): readonly string[] {
  return JOINING_HOSTS.has(name.toLowerCase()) ? texts.map((text, at) => (at > 0 ? `\n\n${text}` : text)) : texts;
}

/** MCP demands that progress only rises, but each stage of a call counts from zero. A stage adds to those before it. */
export function rising(report: Progress): Progress {
  let earlier = 0;
  let last: { done: number; message: string | undefined } | undefined;
  let reported = Number.NEGATIVE_INFINITY;
  return (done, total, message) => {
    if (last && (done <= last.done || message !== last.message)) earlier += last.done;
    last = { done, message };
    if (earlier + done <= reported) return;
    reported = earlier + done;
    report(reported, total === undefined ? undefined : earlier + total, message);
  };
}
