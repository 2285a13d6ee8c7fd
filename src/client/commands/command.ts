/** What every command is made from. */
import { isAbsolute, resolve } from "node:path";
import { type Command, InvalidArgumentError, Option } from "commander";
import type { LaunchMode } from "../../common/protocol/daemon.ts";
import { flag } from "../../common/settings/kinds.ts";
import { type Environment, type Flags, loadSettings, type Settings } from "../../common/settings/load.ts";
import { SETTING_KEYS, SETTINGS, type SettingKey } from "../../common/settings/schema.ts";
import { checkHost, repeatFlag } from "../command-line.ts";
import type { SettingSources } from "../relay/reconnect.ts";

export interface CommandProcess {
  env: Environment;
  /** Passed in because client/ may not import daemon/. */
  loadDaemon(): Promise<{
    runDaemon(options: { env: Environment; flags: Flags; mode: LaunchMode }): Promise<number>;
  }>;
}

export interface CommandContext extends CommandProcess {
  /** The environment and the setting flags, once the command line is parsed. */
  sources(): SettingSources;
  settings(): Settings;
  print(text: string): void;
  /** Sets the exit code, which is otherwise 0. */
  exitWith(code: number): void;
}

/** What a command's file exports as `define`: it adds the arguments, options and action. */
export type DefineCommand = (command: Command, context: CommandContext) => void;

/** The settings that pick a daemon. */
export const INSTANCE: readonly SettingKey[] = ["profile", "port"];

/** The settings that narrow what one caller may do. */
export const ACCESS: readonly SettingKey[] = ["readOnly", "hiddenPaths", "writablePaths", "toolsets"];

/** Adds the flags of these settings; by default, of all that have one. */
export function addSettingFlags(command: Command, keys: readonly SettingKey[] = SETTING_KEYS): Command {
  for (const setting of keys.map((key) => SETTINGS[key])) {
    if (!setting.flag) continue;
    const about = `${setting.about} (${setting.name})`;
    if (setting.kind === flag) command.option(`--${setting.flag}`, about);
    else command.option(`--${setting.flag} <value>`, about, (value, old?: string) => repeatFlag(setting, value, old));
  }
  return command;
}

export function hostOption(): Option {
  return new Option("--host <address>").argParser(checkHost).hideHelp();
}

export function wholeNumber(value: string): number {
  if (!/^\d+$/.test(value)) throw new InvalidArgumentError("Expected a whole number.");
  return Number(value);
}

export function contextFor(command: Command, around: CommandProcess, exitWith: (code: number) => void): CommandContext {
  const sources = () => {
    const flags: Record<string, string> = {};
    for (const option of command.options) {
      const value: unknown = command.getOptionValue(option.attributeName());
      if (value !== undefined) flags[option.name()] = String(value);
    }
    return { env: around.env, flags };
  };
  return {
    ...around,
    sources,
    settings: () => loadSettings(around.env, sources().flags),
    print: (text) => void process.stdout.write(text.endsWith("\n") ? text : `${text}\n`),
    exitWith,
  };
}

/** A project's name, or a folder. A folder such as `.` gets its full path, since the daemon works elsewhere. */
export function placeArgument(value: string): string {
  if (value.trim() === "") throw new InvalidArgumentError("Expected a project, a repository or a folder.");
  return /^\.\.?([\\/]|$)/.test(value) || isAbsolute(value) ? resolve(value) : value;
}
