/** A host whose hooks record one turn after another, and what its conversations must then hold. */
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { parseConversation } from "../../src/daemon/text/conversation.ts";
import { runHook } from "../harness/hook.ts";
import { filesBelow } from "./ground.ts";
import type { Job, JobParts } from "./job.ts";
import { adding } from "./lines.ts";
import type { Write } from "./model.ts";

export const answerTo = ({ word }: Write) => `The answer to ${word}`;

export function turnJob(parts: JobParts): Job {
  const { hive } = parts.ground;
  // Only the run may start daemons. A hook that has no temporary folder cannot, and leaves its turn on disk.
  const host = { launcher: hive.launcher, env: { ...hive.env, TMPDIR: join(hive.home, "none") } };
  async function send(write: Write) {
    const session = { session_id: write.path, cwd: hive.home };
    await runHook(host, "prompt", { ...session, prompt: write.line });
    await runHook(host, "turn", { ...session, last_assistant_message: answerTo(write) });
  }
  return { step: adding(parts, "turn", (page) => `session-${page}`, send) };
}

/** How the conversations in `folder` differ from the turns among these writes. */
export function turnDifferences(folder: string, writes: readonly Write[]): string[] {
  const files = existsSync(folder) ? filesBelow(folder).filter((file) => file.endsWith(".md")) : [];
  const answers = new Map<string, string[]>();
  for (const { prompt, answer } of files.flatMap((file) => parseConversation(readFileSync(file, "utf8"))?.turns ?? []))
    answers.set(prompt, [...(answers.get(prompt) ?? []), answer]);
  const faults: string[] = [];
  for (const write of writes.filter(({ kind }) => kind === "turn")) {
    const found = answers.get(write.line) ?? [];
    if (found.length > 1) faults.push(`The turn ${write.word} is recorded ${found.length} times`);
    else if (write.acknowledged && found[0] !== answerTo(write))
      faults.push(`The turn ${write.word} ${found.length === 0 ? "is missing" : `has the answer "${found[0]}"`}`);
    answers.delete(write.line);
  }
  return [...faults, ...[...answers.keys()].map((prompt) => `Nobody asked ${JSON.stringify(prompt.slice(0, 80))}`)];
}
