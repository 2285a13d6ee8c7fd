/** The commands with which a person uses the notebook from a terminal. */
import { resolve } from "node:path";
import { type Command, Option } from "commander";
import { HiveError } from "../../common/errors.ts";
import { path as pathKind } from "../../common/settings/kinds.ts";
import { loadSettings } from "../../common/settings/load.ts";
import { SETTING_GROUPS, SETTING_KEYS } from "../../common/settings/schema.ts";
import { VERSION } from "../../common/system/installation.ts";
import { painter, withProgress } from "../terminal.ts";
import { callTool, printable } from "./call-tool.ts";
import {
  addSettingFlags,
  type CommandContext,
  contextFor,
  type DefineCommand,
  INSTANCE,
  wholeNumber,
} from "./command.ts";
import { policyDocument } from "./iam-policy.ts";
import { changeReport, failureReport, plainReport, type Report } from "./notes-report.ts";

const FLAGS = [...SETTING_KEYS.filter((key) => key in SETTING_GROUPS.Notebook), ...INSTANCE];
const PATH = ["[path]", "The workspace. By default, the one that an assistant started here would get"] as const;

/** An empty result leaves the choice to the daemon. */
function workspace(context: CommandContext, path: string | undefined): string {
  const { given, workspaceRoot, home } = context.settings();
  if (path) return /^~([\\/]|$)/.test(path) ? pathKind.parse(path, home) : resolve(path);
  return given.has("workspaceRoot") ? workspaceRoot : "";
}

function progressLine(label: string, { progress, total, message }: Record<string, unknown>): string {
  const amount = typeof total === "number" && total > 0 ? ` ${Math.floor((100 * Number(progress)) / total)}%` : "";
  return `${typeof message === "string" ? message : label}${amount}`;
}

async function run(
  context: CommandContext,
  label: string,
  tool: string,
  args: Record<string, unknown>,
  report: Report,
) {
  const stop = new AbortController();
  const cancel = () =>
    stop.abort(new HiveError("OUTCOME_UNKNOWN", "Interrupted. `hive notes status` shows where the workspace stands."));
  process.once("SIGINT", cancel).once("SIGTERM", cancel);
  const reply = await withProgress(label, (say) =>
    callTool(context, tool, args, { signal: stop.signal, onProgress: (step) => say(progressLine(label, step)) }),
  ).finally(() => process.off("SIGINT", cancel).off("SIGTERM", cancel));
  const paint = painter(context.env);
  context.print((reply.isError ? failureReport : report)(reply, (colour, text) => paint(colour, printable(text))));
  context.exitWith(reply.isError ? 1 : 0);
}

export const define: DefineCommand = (notes, outer) => {
  addSettingFlags(notes, FLAGS);

  /** Flags count both before and after the subcommand's name. */
  function subcommand(name: string, summary: string): [Command, CommandContext] {
    const command = notes.command(name).description(summary);
    const own = contextFor(command, outer, outer.exitWith);
    const sources = () => ({ env: outer.env, flags: { ...outer.sources().flags, ...own.sources().flags } });
    return [
      addSettingFlags(command, FLAGS),
      { ...own, sources, settings: () => loadSettings(outer.env, sources().flags) },
    ];
  }

  const [pull, pulling] = subcommand("pull", "Merge the notebook into a folder");
  pull
    .alias("p")
    .argument(...PATH)
    .addOption(new Option("--resolve <side>", "Settle open conflicts for one side").choices(["local", "remote"]))
    .option("--afresh", "Go on with a store that was wiped or rolled back. Your files stay, and count as new")
    .action((path: string | undefined, { resolve, afresh }: { resolve?: string; afresh?: true }) =>
      run(pulling, "Pulling", "notes_pull", { path: workspace(pulling, path), resolve, afresh }, changeReport),
    );

  const [commit, committing] = subcommand("commit", "Publish a folder's changes");
  commit
    .alias("c")
    .argument(...PATH)
    .requiredOption("-m, --message <text>", "What changed, and why")
    .action((path: string | undefined, { message }: { message: string }) =>
      run(committing, "Committing", "notes_commit", { path: workspace(committing, path), message }, changeReport),
    );

  const [status, checking] = subcommand("status", "Show local changes, open conflicts and how far behind a folder is");
  status
    .argument(...PATH)
    .action((path: string | undefined) =>
      run(checking, "Checking", "notes_status", { path: workspace(checking, path) }, plainReport),
    );

  const [log, reading] = subcommand("log", "Show recent commits");
  log
    .option("-n, --limit <count>", "How many commits", wholeNumber)
    .action(({ limit }: { limit?: number }) => run(reading, "Reading", "notes_log", { limit }, plainReport));

  const [policy, granting] = subcommand("policy", "Print the least-privilege IAM policy for the bucket");
  policy.action(() => {
    const { bucket, prefix } = granting.settings();
    granting.print(JSON.stringify(policyDocument(bucket, prefix), null, 2));
  });

  notes
    .command("version")
    .alias("v")
    .description("Print the version")
    .action(() => outer.print(`hive-vault ${VERSION}`));
};
