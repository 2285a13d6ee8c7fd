/** A client that replaces one word in many notes at once, and undoes some of those changes. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { errorMessage } from "../../src/common/errors.ts";
import { ACTIVITY_TOOL } from "../../src/common/protocol/activity.ts";
import { REWRITTEN, REWRITTEN_NOTES, revision } from "./ground.ts";
import type { Job, JobParts } from "./job.ts";

/** The different texts of the notes. There is one, except while a change is under way. */
export function revisionsIn(vault: string): string[] {
  return [...new Set(REWRITTEN_NOTES.map((path) => readFileSync(join(vault, path), "utf8").trim()))];
}

export async function rewriteJob({ ground, model, random, connect }: JobParts): Promise<Job> {
  const relay = await connect();
  let issued = 0;
  let present = revision(0);
  /** What a call that failed may have made of the notes. */
  let attempted = present;

  function settle(after: string, possible: readonly string[]): void {
    const found = revisionsIn(ground.hive.vault);
    const [only = ""] = found;
    if (found.length > 1 || !possible.includes(only))
      model.violations.push(`After ${after}, the notes hold ${found.join(" and ")}, and not ${possible.join(" or ")}.`);
    present = only;
    attempted = only;
  }

  /** While the index is rebuilt, the tool rightly changes nothing and asks to be called again. */
  async function rewrite(args: Record<string, unknown>): Promise<string> {
    for (; ; await sleep(100)) {
      try {
        return await relay.call("vault_rewrite", args);
      } catch (error) {
        if (!/being (scanned|rebuilt)/.test(errorMessage(error))) throw error;
      }
    }
  }

  return {
    async begin() {
      // A daemon may finish a failed change later. If it never does, this client never makes progress.
      const found = revisionsIn(ground.hive.vault);
      if (found.length > 1) throw new Error(`A change stays half made: the notes hold ${found.join(" and ")}.`);
      settle("a failed call", [present, attempted]);
    },
    async step() {
      const find = present;
      attempted = revision(++issued);
      const where = `file.inFolder("${REWRITTEN}")`;
      const reply = await rewrite({ find, replace: attempted, where, apply: true });
      // A resent call that found some notes changed already would hide that the first was half made.
      if (!reply.includes(`in ${REWRITTEN_NOTES.length} notes`)) model.violations.push(`A rewrite replied: ${reply}`);
      settle("a rewrite", [attempted]);
      if (random.fraction() < 0.5) return;
      const id = /change-\d+/.exec(reply)?.[0];
      if (!id) throw new Error(`vault_rewrite named no change to undo: ${reply}`);
      attempted = find;
      await ground.command(ACTIVITY_TOOL, { action: "undo", id });
      settle("an undo", [find]);
    },
  };
}
