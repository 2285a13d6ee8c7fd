/** Tells a relay's or a hook's command line from a command's, without loading commander. */
import { parseArgs } from "node:util";
import { errorMessage } from "../common/errors.ts";
import { flag } from "../common/settings/kinds.ts";
import type { Flags } from "../common/settings/load.ts";
import { SETTINGS, type Setting } from "../common/settings/schema.ts";

/** The command line itself is wrong. The program exits with 2. */
export class UsageError extends Error {
  override name = "UsageError";
}

export type Invocation =
  { kind: "relay"; onDemand: boolean; flags: Flags } | { kind: "hook" | "command"; args: string[] };

/** What `hive hook` takes beside the settings' flags. */
export const HOOK_OPTIONS = {
  "no-record": { type: "boolean" },
  "no-record-in": { type: "string", multiple: true },
  env: { type: "string", multiple: true },
} as const;

export function checkHost(host: string): string {
  if (/^(127\.0\.0\.1|localhost)$/i.test(host)) return host;
  throw new UsageError(`--host ${host} is refused: the daemon listens on 127.0.0.1 only. Leave the flag out.`);
}

/** A repeated flag adds to a list, so that a second `--hidden` uncovers nothing. Elsewhere the last one counts. */
export function repeatFlag(setting: Setting, value: string, earlier: string | undefined): string {
  return earlier !== undefined && setting.kind.expects.endsWith("separated by commas") ? `${earlier},${value}` : value;
}

type FlagOptions = Record<string, { type: "string" | "boolean" }>;

/** The settings' flags, as `parseArgs` takes them. */
export function settingOptions(): FlagOptions {
  const options: FlagOptions = {};
  for (const setting of Object.values(SETTINGS)) {
    if (setting.flag) options[setting.flag] = { type: setting.kind === flag ? "boolean" : "string" };
  }
  return options;
}

/** The settings among the tokens of `parseArgs`. */
export function settingFlags(tokens: readonly { kind: string; name?: string; value?: string | undefined }[]): Flags {
  const flags: Record<string, string> = {};
  for (const { name, value = "true" } of tokens) {
    const setting = name && Object.values(SETTINGS).find((candidate) => candidate.flag === name);
    if (setting) flags[name] = repeatFlag(setting, value, flags[name]);
  }
  return flags;
}

function relayFlags(args: string[], options: FlagOptions): Flags {
  try {
    const { tokens } = parseArgs({ args, options, tokens: true });
    for (const token of tokens) if (token.kind === "option" && token.name === "host") checkHost(token.value ?? "");
    return settingFlags(tokens);
  } catch (error) {
    throw error instanceof UsageError ? error : new UsageError(`${errorMessage(error)}. See \`hive client --help\`.`);
  }
}

/** Flags may stand before the command's name. A command's `args` start with its name. */
export function readInvocation(args: string[], onTerminal: () => boolean): Invocation {
  const options: FlagOptions = { ...settingOptions(), host: { type: "string" } };
  const { tokens } = parseArgs({ args, options, strict: false, tokens: true });
  const name = tokens.find((token) => token.kind === "positional");
  const rest = name ? args.toSpliced(name.index, 1) : args;
  const asksAbout = tokens.some((token) => token.kind === "option" && /^(h|help|V|version)$/.test(token.name));
  if (name?.value === "hook" && !asksAbout && !onTerminal()) return { kind: "hook", args: rest };
  if (asksAbout || (name && name.value !== "client")) {
    return { kind: "command", args: name ? [name.value, ...rest] : rest };
  }
  const flags = relayFlags(rest, options);
  return !name && onTerminal() ? { kind: "command", args: ["--help"] } : { kind: "relay", onDemand: !name, flags };
}
