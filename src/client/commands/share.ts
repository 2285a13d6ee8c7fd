import { Option } from "commander";
import { errorMessage, HiveError } from "../../common/errors.ts";
import { bindingOf } from "../../common/instance.ts";
import type { Binding, ShareAnswer, SharePreview } from "../../common/protocol/daemon.ts";
import { firstOf, shareItems, skippedLine } from "../../common/protocol/share-report.ts";
import { readEnvFile, updateEnvFile } from "../../common/settings/env-file.ts";
import { listOf, text } from "../../common/settings/kinds.ts";
import { type Environment, loadSettings, type Settings } from "../../common/settings/load.ts";
import { SETTINGS } from "../../common/settings/schema.ts";
import { UsageError } from "../command-line.ts";
import { confirmed, withProgress } from "../terminal.ts";
import { printable } from "./call-tool.ts";
import { addSettingFlags, type CommandContext, type DefineCommand, INSTANCE } from "./command.ts";
import { askSharing } from "./share-call.ts";

const VARIABLE = SETTINGS.shared.name;

const fold = (folder: string) =>
  folder
    .normalize("NFC")
    .toLowerCase()
    .replaceAll("\\", "/")
    .replace(/^(\.\/)+|\/+$/g, "");

/** Lists the folder in hive.env, or takes it out. True when that changed the file. */
export function record({ envFile, home }: Settings, folder: string, shared: boolean): boolean {
  const before = listOf(text, "vault folders").parse(readEnvFile(envFile)[VARIABLE] ?? "", home);
  const others = before.filter((entry) => fold(entry) !== fold(folder));
  const isListed = others.length < before.length;
  if (isListed === shared) return false;
  try {
    updateEnvFile(envFile, { [VARIABLE]: (shared ? [...others, folder] : others).join(",") });
  } catch (error) {
    const cure = "Make it writable, and run this again.";
    throw new HiveError("IO_ERROR", `Cannot record ${VARIABLE} in ${envFile} (${errorMessage(error)}). ${cure}`);
  }
  return true;
}

function overrideWarnings({ given, envFile }: Settings): string[] {
  if (given.get("shared")?.source !== "environment") return [];
  return [`${VARIABLE} is set in the environment, which overrides ${envFile} at the next start. Unset it.`];
}

/** Warns of settings that the running daemon has, but that one started from hive.env alone would lack. */
function lossWarnings(settings: Settings, env: Environment, running: Binding): string[] {
  const { envFile, profile } = settings;
  const bare = Object.entries(env).filter(([name]) => !/^(HIVE_|SLIVINGDOC_|AWS_|VAULT_PATH$)/.test(name));
  const next = loadSettings(Object.fromEntries(bare), profile ? { profile } : {});
  const { store, vault } = bindingOf(next);
  const names = running.store.startsWith("s3://")
    ? "HIVE_NOTEBOOK_BUCKET, and any prefix, endpoint and region,"
    : SETTINGS.notebookStore.name;
  const keysAreLost = running.store.startsWith("s3://") && env.AWS_ACCESS_KEY_ID && !next.environment.AWS_ACCESS_KEY_ID;
  return [
    store !== running.store &&
      `The store ${running.store} is not in ${envFile}, so a daemon that starts without your environment loses it. Set ${names} there.`,
    keysAreLost && `The AWS keys are only in your environment. Put them in ${envFile} or in ~/.aws/credentials.`,
    vault !== running.vault && `The vault ${running.vault} is not in ${envFile}. \`hive init\` records it.`,
  ].filter((warning) => typeof warning === "string");
}

const LISTED = 200;

interface ShareOptions {
  remove?: true;
  yes?: true;
  json?: true;
  resume?: "restore" | "accept";
  allow?: string;
}

interface Outcome {
  answer: ShareAnswer;
  said?: string;
  warnings?: string[];
}

function describePreview(folder: string, { store, outgoing, incoming, skipped }: SharePreview): string {
  const indented = (lines: string[]) => firstOf(lines, LISTED, "files").map((line) => `  ${line.replace(/\n/g, " ")}`);
  return printable(
    [
      `Sharing ${folder} through ${store}.`,
      "Whoever can read that store can read these notes, their history, and all that is added to the folder later.",
      `Going out: ${outgoing.length}`,
      ...indented(outgoing),
      `Coming in: ${incoming}`,
      ...(skipped.length > 0 ? [`Staying here: ${skipped.length}`, ...indented(skipped.map(skippedLine))] : []),
    ].join("\n"),
  );
}

async function add(context: CommandContext, typed: string, { yes, json }: ShareOptions): Promise<Outcome> {
  const settings = context.settings();
  const looking = () => askSharing(context, { action: "preview", path: typed });
  const { folder = typed, preview } = await withProgress("Looking at the store", looking);
  if (preview) {
    const asks = !yes && process.stdin.isTTY && process.stderr.isTTY;
    (json || asks ? process.stderr : process.stdout).write(`${describePreview(folder, preview)}\n`);
    if (asks && !(await confirmed("Share it?"))) throw new HiveError("INVALID_REQUEST", "Nothing was shared.");
  }
  // The share is written to hive.env first, so that an interrupted command cannot leave one that silently ends when
  // the daemon stops.
  const isNew = record(settings, folder, true);
  try {
    const answer = await withProgress("Sharing", () => askSharing(context, { action: "add", path: folder }));
    return {
      answer: { ...answer, ...(preview && { preview }) },
      said: `${folder} is shared, and recorded in ${settings.envFile}.`,
      warnings: [...overrideWarnings(settings), ...lossWarnings(settings, context.env, answer.binding)],
    };
  } catch (error) {
    const running = await askSharing(context, { action: "list" }, false).catch(() => undefined);
    if (isNew && !running?.shares.some((share) => share.folder === folder)) record(settings, folder, false);
    throw error;
  }
}

async function remove(context: CommandContext, typed: string): Promise<Outcome> {
  const settings = context.settings();
  const answer = await askSharing(context, { action: "remove", path: typed });
  const { folder = typed, removed } = answer;
  if (!record(settings, folder, false) && !removed) {
    throw new HiveError("NOT_FOUND", `${folder} is not shared. \`hive share\` lists those that are.`);
  }
  const said = `${folder} is no longer shared. Its files stay, here and in the store.`;
  return { answer, said, warnings: overrideWarnings(settings) };
}

async function carryOut(context: CommandContext, folder: string | undefined, options: ShareOptions): Promise<Outcome> {
  const { allow, resume } = options;
  if (allow !== undefined) {
    if (folder !== undefined) throw new UsageError("--allow takes the note's path in the vault, and no folder.");
    return { answer: await askSharing(context, { action: "allow", path: allow }), said: `Allowed ${allow}.` };
  }
  if (folder === undefined && !resume && !options.remove) {
    const answer = await askSharing(context, { action: "list" });
    const { shares, offered = [] } = answer;
    const said = [
      ...(shares.length > 0 ? [] : ["Nothing is shared. Run `hive share <folder>`."]),
      ...(offered.length > 0
        ? [`The store has folders that you can join: ${firstOf(offered, LISTED, "folders").join(", ")}`]
        : []),
    ];
    return { answer, said: said.join("\n") };
  }
  if (!folder) throw new UsageError("Name the folder, such as 10_projects/api. `hive share` lists the shared ones.");
  if (!resume) return options.remove ? remove(context, folder) : add(context, folder, options);
  return { answer: await withProgress("Resuming", () => askSharing(context, { action: resume, path: folder })) };
}

export const define: DefineCommand = (command, context) => {
  command
    .argument("[folder]", "A folder of the vault, such as 10_projects/api. Without one, the shared folders are listed")
    .addOption(new Option("--remove", "Stop sharing it, and leave its files").conflicts(["resume", "allow"]))
    .addOption(
      new Option("--resume <choice>", "Answer a pause: take the change back, or let it through")
        .choices(["restore", "accept"])
        .conflicts("allow"),
    )
    .option("--allow <note>", "Send a note although it appears to hold a secret")
    .option("-y, --yes", "Do not ask before the first publication")
    .option("--json", "Print the result as JSON");
  addSettingFlags(command, ["vaultPath", ...INSTANCE]).action(
    async (folder: string | undefined, options: ShareOptions) => {
      const { answer, said, warnings = [] } = await carryOut(context, folder, options);
      const lines = [...(said ? [said] : []), ...answer.shares.flatMap((share) => shareItems(share, LISTED))];
      context.print(options.json ? JSON.stringify({ ...answer, warnings }, null, 2) : printable(lines.join("\n")));
      for (const warning of warnings) process.stderr.write(`hive: ${printable(warning)}\n`);
    },
  );
};
