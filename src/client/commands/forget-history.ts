/** `hive forget --history`: purges a note's old texts from the change log, and says who else still has them. */
import type { PurgeOutcome } from "../../common/protocol/activity.ts";
import { firstOf } from "../../common/protocol/share-report.ts";
import { counted } from "../../common/wording.ts";
import { askActivity, inOneLine } from "./activity-call.ts";
import type { CommandContext } from "./command.ts";

const LISTED = 10;

function inGit(commits: PurgeOutcome["commits"]): string[] {
  if (commits === null) return ["Git could not be asked, and may still hold its texts."];
  if (commits.length === 0) return ["No git commit holds it."];
  const lines = commits.map(({ hash, at, path }) => `${hash.slice(0, 8)} ${at.slice(0, 10)} ${path}`);
  return [
    `Git still holds its texts in ${counted(commits.length, "commit")}, and so does each copy of the repository:`,
    ...firstOf(lines, LISTED, "commits").map((line) => `  ${line}`),
    "Hive does not rewrite git's history; git filter-repo can.",
  ];
}

function describe({ path, purged, exists, commits, shared }: PurgeOutcome): string[] {
  if (!exists && purged === 0 && commits?.length === 0) {
    return [`Nothing was purged: there is no note ${path}, and no earlier text of one. Give its path in the vault.`];
  }
  return [
    purged > 0
      ? `Purged ${counted(purged, "version")} of ${path} from the change log, for good.`
      : `The change log holds no text of ${path}.`,
    ...(exists ? ["The note itself stays. If it still holds the secret, take that out and run this again."] : []),
    ...inGit(commits),
    ...(shared ? ["It lies in a shared folder, so the store and your teammates keep the texts that were sent."] : []),
  ];
}

export async function forgetHistory(context: CommandContext, path: string, json: boolean): Promise<void> {
  const outcome = await askActivity<PurgeOutcome>(context, { action: "purge", path });
  context.print(json ? JSON.stringify(outcome, null, 2) : describe(outcome).map(inOneLine).join("\n"));
}
