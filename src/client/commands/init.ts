import { spawnSync } from "node:child_process";
import { mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { errorCode, errorMessage, HiveError } from "../../common/errors.ts";
import { modelPlace } from "../../common/model/model-files.ts";
import { updateEnvFile } from "../../common/settings/env-file.ts";
import { type Environment, loadSettings, type Settings } from "../../common/settings/load.ts";
import { SETTINGS } from "../../common/settings/schema.ts";
import { withoutGitRedirects } from "../../common/system/git-environment.ts";
import { localDate } from "../../common/time.ts";
import { UsageError } from "../command-line.ts";
import { probe } from "../https/client.ts";
import { getModel } from "../model/download.ts";
import { mismatch } from "../settings-mismatch.ts";
import { addSettingFlags, type DefineCommand } from "./command.ts";

/** The notes that a new vault begins with, by path. */
function starterNotes(scopes: ReadonlyMap<string, string>, today: string): Record<string, string> {
  const note = (id: string, type: string, body: string) =>
    `---\nid: ${id}\ntype: ${type}\nstatus: active\ncreated: "${today}"\n---\n\n${body}\n`;
  const projects = scopes.get("projects") ?? [...scopes].find(([name]) => name !== "meta")?.[1];
  const project = projects ? `${projects}/getting-started` : "getting-started";
  const meta = scopes.get("meta");
  const notes = {
    [`${project}/00-context.md`]: note(
      "getting-started-context",
      "project",
      `# Getting started

This vault is the memory that your AI assistants share. It is a folder of Markdown: open it in Obsidian or any editor.

## How it is laid out

Each project is a folder like this one, with four notes that assistants know by name:

- \`00-context.md\`: what the project is, and what to know before working on it.
- [[10-roadmap]]: where it is going.
- [[11-tasks]]: what to do next.
- [[90-lessons]]: what was learned the hard way.

Add any other notes beside them.`,
    ),
    [`${project}/10-roadmap.md`]: note(
      "getting-started-roadmap",
      "roadmap",
      `# Roadmap

1. Give each thing that you work on a project.
2. Have assistants read a project's context first, and write down what they learn.`,
    ),
    [`${project}/11-tasks.md`]: note(
      "getting-started-tasks",
      "tasks",
      `# Tasks

- [ ] Connect an assistant: \`hive connect\` lists those on this machine.
- [ ] Try \`hive search roadmap\`.
- [ ] See what is remembered, with \`hive memory --open\`.
- [ ] Ask an assistant to write the context note of a project of your own.`,
    ),
    [`${project}/90-lessons.md`]: note("getting-started-lessons", "lesson", "# Lessons"),
  };
  if (meta) {
    notes[`${meta}/patterns/writing-notes.md`] = note(
      "writing-notes",
      "pattern",
      `# Writing notes

- Search before you write, and add to a note that exists.
- Keep one subject to a note, and name the note after it.
- Record the reason beside each decision.
- Keep passwords and keys out of the vault.`,
    );
  }
  return notes;
}

const GIT_MS = 30_000;

/** A folder that holds anything at all, if only .obsidian or .git, is somebody's vault. */
function holdsVault(folder: string): boolean {
  try {
    return readdirSync(folder).some((name) => name !== ".DS_Store");
  } catch (error) {
    if (errorCode(error) === "ENOENT") return false;
    throw error;
  }
}

function writeStarter({ vaultPath, vaultScopes }: Settings): void {
  const files = {
    ...starterNotes(vaultScopes, localDate()),
    ".gitignore": ".DS_Store\n.trash/\n.obsidian/workspace*.json\n",
  };
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(vaultPath, path)), { recursive: true });
    writeFileSync(join(vaultPath, path), text, { flag: "wx" });
  }
}

/** Says what became of the history. A vault works without one. */
function startHistory(vault: string, inherited: Environment): string {
  const env = withoutGitRedirects(inherited);
  // Windows looks for a program in the working folder first, so that is not the vault.
  const cwd = dirname(process.execPath);
  const git = (...args: string[]) =>
    spawnSync("git", ["-C", vault, ...args], { cwd, env, encoding: "utf8", timeout: GIT_MS });
  const inside = git("rev-parse", "--show-toplevel");
  if (inside.error) return "Git was not found, so only Hive's change log keeps its history, for a limited time.";
  if (inside.status === 0 && git("check-ignore", "-q", ".").status !== 0) {
    return `Its history goes to the repository at ${inside.stdout.trim()}.`;
  }
  const identity = Object.entries({ "user.name": "Hive", "user.email": "hive@localhost" })
    .filter(([key]) => git("config", key).status !== 0)
    .flatMap(([key, value]) => ["-c", `${key}=${value}`]);
  const commit = [...identity, "commit", "-q", "--no-verify", "--no-gpg-sign", "-m", "Start the vault"];
  for (const step of [["init", "-q"], ["add", "-A"], commit]) {
    const { status, stderr, error } = git(...step);
    if (status !== 0) return `Git could not start its history: ${stderr.trim() || errorMessage(error)}`;
  }
  return "Git keeps its history.";
}

export const define: DefineCommand = (command, context) => {
  command.argument("[path]", "The vault's folder; by default, the configured one");
  command.option("--no-model", "Do not download the model that finds by meaning");
  addSettingFlags(command, ["vaultPath", "profile"]).action(
    async (path: string | undefined, options: { model: boolean }) => {
      const { env, flags } = context.sources();
      const vault = path ?? flags.vault;
      if (vault === "") throw new UsageError("The path is empty. Name a folder, or leave the path out.");
      if (/[\r\n]/.test(vault ?? "")) throw new UsageError("The path holds a line break. Name another folder.");
      const settings = loadSettings(env, { ...flags, vault });
      const { vaultPath, envFile } = settings;
      try {
        if (holdsVault(vaultPath)) {
          context.print(`Using the vault at ${vaultPath}, unchanged.`);
        } else {
          writeStarter(settings);
          context.print(`Made a starter vault at ${vaultPath}. ${startHistory(vaultPath, env)}`);
        }
        updateEnvFile(envFile, { [SETTINGS.vaultPath.name]: vaultPath });
      } catch (error) {
        if (error instanceof HiveError) throw error;
        const cure = "Name a folder that you can write to.";
        throw new HiveError("IO_ERROR", `Cannot set up a vault at ${vaultPath} (${errorMessage(error)}). ${cure}`);
      }
      context.print(`Recorded its path in ${envFile}.`);

      const place = options.model && !settings.embedBaseUrl ? modelPlace(settings) : undefined;
      // A vault works without the model, so a failed download is printed and does not fail the command.
      if (place) context.print(await getModel(place, env).catch(errorMessage));

      const next = loadSettings(env, { ...flags, vault: undefined });
      if (next.vaultPath !== vaultPath) {
        context.print(`The environment names ${next.vaultPath} and wins. Unset HIVE_VAULT_PATH and VAULT_PATH.`);
      }
      const running = await probe(next).catch(() => undefined);
      if (running && mismatch(next, running)) context.print("The daemon runs with other settings. Run `hive restart`.");
    },
  );
};
