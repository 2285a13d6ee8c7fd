import * as z from "zod";
import { errorMessage, HiveError } from "../../../common/errors.ts";
import type { CommitOutcome } from "../../vault/git/committer.ts";
import { safeComplaint } from "../../vault/git/queries.ts";
import type { Services } from "../parts.ts";
import { defineTool, type Tool } from "../tool.ts";

const MAX_NAMED = 20;

function report({ sha, committed, leftOut }: CommitOutcome, all: boolean): string {
  const clean = all
    ? "Nothing to commit: the working tree is clean."
    : "Nothing to commit: Hive's own changes are clean. Pass all=true to commit edits made outside Hive.";
  const lines = sha
    ? [`Committed ${sha}.`, `${committed.length} path(s).`]
    : [leftOut.size ? "Nothing to commit." : clean];
  if (leftOut.size > 0) lines.push("Left out:");
  for (const [path, reason] of [...leftOut].slice(0, MAX_NAMED)) lines.push(`- ${path} (${reason})`);
  if (leftOut.size > MAX_NAMED) lines.push(`- and ${leftOut.size - MAX_NAMED} more`);
  return lines.join("\n");
}

export function commitTool({ vault, commits }: Pick<Services, "vault" | "commits">): Tool {
  return defineTool({
    name: "vault_commit",
    toolset: "vault",
    effect: "add",
    description: "Commit Hive's pending changes to git now, including those written with commit=false. Never pushes.",
    input: {
      message: z.string().default("").describe("The commit message."),
      all: z.boolean().default(false).describe("Also commit edits made outside Hive, except staged ones."),
    },
    aliases: { commit_message: "message", msg: "message" },
    async run({ message, all }, { access, caller, signal }) {
      vault.require();
      if (access.readOnly) access.requireWritable("the vault's history");
      const wants = (path: string) => access.canWrite(path);
      const order = { wants, alsoWants: all ? wants : undefined, signature: { message, client: caller.name } };
      try {
        return report(await commits.commit(order, signal), all);
      } catch (error) {
        signal.throwIfAborted();
        const code = error instanceof HiveError ? error.code : "GIT_FAILED";
        throw new HiveError(
          code,
          `Commit failed: ${safeComplaint(errorMessage(error), access)}. The notes are saved on disk.`,
          {
            cause: error,
          },
        );
      }
    },
  });
}
