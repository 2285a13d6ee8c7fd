/** The table of commands. To add one, write its file and give it a row. */
import { Command, CommanderError } from "commander";
import { errorCode } from "../../common/errors.ts";
import { VERSION } from "../../common/system/installation.ts";
import { type CommandProcess, contextFor, type DefineCommand } from "./command.ts";

const COMMANDS: [name: string, summary: string, load: () => Promise<{ define: DefineCommand }>][] = [
  ["init", "Make a starter vault where none exists, and record its path", () => import("./init.ts")],
  ["serve", "Run the daemon in the foreground", () => import("./serve.ts")],
  ["client", "Relay an MCP host's stdio to the running daemon", () => import("./client.ts")],
  ["status", "Show the daemon", () => import("./status.ts")],
  ["restart", "Restart the daemon, to apply new settings", () => import("./restart.ts")],
  ["stop", "Stop the daemon", () => import("./stop.ts")],
  ["doctor", "Find what is wrong, and say the cure", () => import("./doctor.ts")],
  ["connect", "Add Hive to an MCP host's configuration", () => import("./connect.ts")],
  ["hook", "Answer a host's hook: brief, recall, and record the conversation", () => import("./hook.ts")],
  ["import", "Bring in earlier conversations, and files such as CLAUDE.md", () => import("./import.ts")],
  ["forget", "Remove conversations, or a note's old texts, for good", () => import("./forget.ts")],
  ["service", "Have the system keep the daemon running", () => import("./service.ts")],
  ["self-upgrade", "Install another version beside this one, and switch to it", () => import("./self-upgrade.ts")],
  ["edit", "Write a note together with an assistant, in the browser", () => import("./edit.ts")],
  ["share", "Keep a vault folder in step with other machines", () => import("./share.ts")],
  ["search", "Search the vault", () => import("./search.ts")],
  ["memory", "List, find and retire lessons, or open the memory page", () => import("./memory.ts")],
  ["remember", "Save a lesson, a decision or a preference", () => import("./remember.ts")],
  ["activity", "List what was changed through Hive, and by whom", () => import("./activity.ts")],
  ["undo", "Take back one change, and keep the later ones", () => import("./undo.ts")],
  ["select", "List notes by their properties, count tags, or run a base", () => import("./select.ts")],
  ["tasks", "List the vault's open tasks", () => import("./tasks.ts")],
  ["today", "Show today's daily note and what is due, or add a line to it", () => import("./today.ts")],
  ["notes", "Pull, commit and inspect the shared notebook", () => import("./notes.ts")],
  ["model", "Show the state of the model that finds by meaning, or download it", () => import("./model.ts")],
  ["delegate", "Hand a task to the worker model, and print the outcome as JSON", () => import("./delegate.ts")],
];

const NOTES_COMMANDS = ["pull", "commit", "log", "policy"];

const ABOUT = `Shared memory for AI assistants.

An MCP host launches plain \`hive\`, which relays like \`hive client\`, takes the
same flags, and starts the daemon when none runs.`;

/** `args` start with the command's name. Resolves with the exit code. */
export async function runCommand(args: string[], surroundings: CommandProcess): Promise<number> {
  let code = 0;
  const exitWith = (chosen: number) => {
    code = chosen;
  };
  // A reader such as `head` may leave early.
  process.stdout.on("error", (error) => {
    if (errorCode(error) !== "EPIPE") throw error;
  });
  const program = new Command("hive").description(ABOUT).version(`hive-vault ${VERSION}`).exitOverride();
  const used = args[0] === "help" ? args[1] : args[0];
  // Otherwise a commit message such as "-Very short" would be read as -V.
  program.enablePositionalOptions(used === "notes");
  for (const [name, summary, load] of COMMANDS) {
    const command = program.command(name).description(summary);
    if (name === used) (await load()).define(command, contextFor(command, surroundings, exitWith));
  }
  if (used && NOTES_COMMANDS.includes(used)) program.showHelpAfterError(`(Did you mean \`hive notes ${used}\`?)`);
  try {
    await program.parseAsync(args, { from: "user" });
    return code;
  } catch (error) {
    if (!(error instanceof CommanderError)) throw error;
    if (error.exitCode === 0) return 0;
    // Scripts written for slivingdoc expect 1 of every failure.
    return used === "notes" ? 1 : 2;
  }
}
