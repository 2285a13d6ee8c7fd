/** Hive's entry among a host's servers, as changes to whatever entry is there. Paths count from the entry. */
import { join, resolve } from "node:path";
import { parseArgs } from "node:util";
import { HiveError } from "../../common/errors.ts";
import { fieldsOf } from "../../common/json.ts";
import { CWD_QUERY } from "../../common/protocol/daemon.ts";
import { flag, path } from "../../common/settings/kinds.ts";
import type { Environment, Settings } from "../../common/settings/load.ts";
import { SETTINGS, type Setting, type SettingKey } from "../../common/settings/schema.ts";
import { LAUNCHER } from "../../common/system/installation.ts";
import { settingOptions } from "../command-line.ts";
import { HOST } from "../https/pinned-socket.ts";
import type { Host } from "./catalog.ts";
import { type ConfigChange, valueAt } from "./format.ts";

/** Taken from the environment too, as a host that starts from the desktop never sees the shell's. */
const LOCATING: readonly SettingKey[] = [
  "profile",
  "port",
  "dbPath",
  "runtimeRoot",
  "vaultPath",
  "bucket",
  "notebookStore",
  "workspaceRoot",
  "privateRoot",
];

/** These locate something only beside a bucket. Many shells set AWS_REGION for other ends. */
const LOCATING_BUCKET: readonly SettingKey[] = ["prefix", "region", "endpoint", "pathStyle"];

/** The keys with which the hosts describe an HTTP server. Beside `command`, they confuse a host or stop it. */
const HTTP_KEYS = "url httpUrl serverUrl headers headersHelper http_headers env_http_headers bearer_token_env_var";

/** The settings that an entry carries. The relay reads hive.env for itself. */
export function carried(settings: Settings): Map<Setting, string> {
  const values = new Map<Setting, string>();
  const locating = settings.bucket ? [...LOCATING, ...LOCATING_BUCKET] : LOCATING;
  for (const [key, { raw, source }] of settings.given) {
    const setting = SETTINGS[key];
    if (setting.secret || source === "hive.env") continue;
    if (source !== "flag" && !setting.perCaller && !locating.includes(key)) continue;
    values.set(setting, setting.kind === path || setting.kind === flag ? String(settings[key]) : raw);
  }
  return values;
}

export function entryName({ profile }: Pick<Settings, "profile">): string {
  return profile ? `hive-${profile}` : "hive";
}

/** The program that an entry runs and its arguments, in any host's form. A direct entry has none. */
export function commandIn(entry: unknown): string[] {
  return [valueAt(entry, ["command"]) ?? [], valueAt(entry, ["args"]) ?? []].flat().map(String);
}

/** Hive's flags among a command's words, each as it was written. */
function flagsIn(args: string[]): { setting: Setting; words: string[] }[] {
  const known = Object.values(SETTINGS);
  return parseArgs({ args, options: settingOptions(), strict: false, tokens: true }).tokens.flatMap((token) => {
    if (token.kind !== "option") return [];
    const setting = known.find((candidate) => candidate.flag === token.name);
    const words = args.slice(token.index, token.index + (token.inlineValue === false ? 2 : 1));
    return setting ? [{ setting, words }] : [];
  });
}

function flagWords(setting: Setting, value: string): string[] {
  if (setting.kind === flag) return value === "true" ? [`--${setting.flag}`] : [];
  return value.startsWith("-") ? [`--${setting.flag}=${value}`] : [`--${setting.flag}`, value];
}

/** The arguments that give a hook the daemon and the access policy of this entry. A secret stays out of them. */
export function hookArguments(entry: unknown): string[] {
  const known = Object.values(SETTINGS).flatMap(({ name, aliases = [], secret }) => (secret ? [] : [name, ...aliases]));
  const variables = Object.entries(fieldsOf(valueAt(entry, ["env"]) ?? valueAt(entry, ["environment"])))
    .filter(([name]) => known.includes(name) || name === "XDG_CONFIG_HOME")
    .flatMap(([name, value]) => ["--env", `${name}=${value}`]);
  return [...flagsIn(commandIn(entry)).flatMap(({ words }) => words), ...variables];
}

function defaultsFor(host: Host, earlier: unknown): ConfigChange[] {
  return Object.entries(host.defaults ?? {})
    .filter(([key]) => valueAt(earlier, [key]) === undefined)
    .map(([key, value]) => ({ path: [key], value }));
}

export function refuseVariables(host: Host, values: readonly string[]): void {
  const risky = values.find((value) => host.variable?.test(value));
  if (risky === undefined) return;
  const cure = "Use a path without the $, such as a link to it, or put the setting in hive.env.";
  throw new HiveError("BAD_SETTING", `${host.title} would read part of "${risky}" as a variable. ${cure}`);
}

/** A flag in the `earlier` entry stays unless it is given anew, so that a plain repeat never widens access. */
export function relayEntry(host: Host, settings: Settings, env: Environment, earlier: unknown): ConfigChange[] {
  const given = carried(settings);
  const flags = flagsIn(commandIn(earlier)).filter(({ setting }) => !given.has(setting));
  const variables: Record<string, string> = {};
  for (const [setting, value] of given) {
    if (setting.flag) flags.push({ setting, words: flagWords(setting, value) });
    else variables[setting.name] = value;
  }
  if (env.XDG_CONFIG_HOME && resolve(env.XDG_CONFIG_HOME) !== join(settings.home, ".config")) {
    variables.XDG_CONFIG_HOME = resolve(env.XDG_CONFIG_HOME);
  }
  refuseVariables(host, [process.execPath, LAUNCHER, ...given.values(), ...Object.values(variables)]);
  const order = Object.values(SETTINGS);
  flags.sort((a, b) => order.indexOf(a.setting) - order.indexOf(b.setting));
  const type = host.type ?? (valueAt(earlier, ["type"]) === undefined ? undefined : "stdio");
  const args = [LAUNCHER, ...flags.flatMap(({ words }) => words)];
  const variablesKey = host.commandList ? "environment" : "env";
  return [
    { path: ["type"], value: type },
    { path: ["command"], value: host.commandList ? [process.execPath, ...args] : process.execPath },
    { path: ["args"], value: host.commandList ? undefined : args },
    ...defaultsFor(host, earlier),
    ...Object.entries(variables).map(([name, value]) => ({ path: [variablesKey, name], value })),
    ...HTTP_KEYS.split(" ").map((key) => ({ path: [key] })),
  ];
}

/** One word for sh, or on Windows for cmd.exe. */
export function shellWord(word: string, platform = process.platform): string {
  if (/^[\w./:-]+$/.test(word)) return word;
  if (platform !== "win32") return `'${word.replaceAll("'", "'\\''")}'`;
  if (!/["%\r\n]/.test(word)) return `"${word.replace(/\\+$/, "$&$&")}"`;
  throw new HiveError(
    "BAD_SETTING",
    `cmd.exe cannot quote "${word}". Use a path without " or %, such as a link to it.`,
  );
}

export function directEntry(host: Host, settings: Settings, earlier: unknown): ConfigChange[] {
  if (!host.direct) {
    const cause = `--direct needs a host that trusts a private certificate and runs a command for its headers`;
    throw new HiveError("INVALID_REQUEST", `${cause}. Hive knows no such set-up for ${host.title}: leave it out.`);
  }
  const needsRelay = [
    ...carried(settings).keys(),
    ...flagsIn(commandIn(earlier)).map(({ setting }) => setting),
    ...Object.values(SETTINGS).filter(({ name }) => valueAt(earlier, ["env", name]) !== undefined),
  ].find((setting) => setting.perCaller);
  if (needsRelay) {
    const name = needsRelay.flag ? `--${needsRelay.flag} (${needsRelay.name})` : needsRelay.name;
    const cure = "Leave out --direct, or drop that setting here and from the host's entry.";
    throw new HiveError("INVALID_REQUEST", `${name} needs the relay, which --direct goes around. ${cure}`);
  }
  const instance = ["--port", String(settings.port), ...(settings.profile ? [`--profile=${settings.profile}`] : [])];
  const helper = [process.execPath, LAUNCHER, "connect", "--headers-from", settings.stateDir, ...instance];
  refuseVariables(host, helper);
  return [
    { path: ["type"], value: "http" },
    // The host fills in its folder. The helper cannot, since it is run elsewhere, and a header takes only ASCII.
    { path: ["url"], value: `https://${HOST}:${settings.port}/mcp${CWD_QUERY}\${PWD:-}` },
    { path: ["headersHelper"], value: helper.map((word) => shellWord(word)).join(" ") },
    ...defaultsFor(host, earlier),
    { path: ["command"] },
    { path: ["args"] },
  ];
}
