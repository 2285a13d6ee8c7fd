import { realpathSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, isAbsolute, join, normalize, sep } from "node:path";
import { errorMessage, HiveError } from "../errors.ts";
import { derivePort, userIdentity } from "../system/port.ts";
import { readEnvFile } from "./env-file.ts";
import { adoptVariables } from "./passthrough-env.ts";
import { SETTING_KEYS, SETTINGS, type Setting, type SettingKey, type SettingValues } from "./schema.ts";

export type Environment = Readonly<Record<string, string | undefined>>;

/** Raw values from the command line, by the flag's name without dashes. */
export type Flags = Readonly<Record<string, string | undefined>>;

/** A value that somebody set, as opposed to a default. */
interface Given {
  raw: string;
  source: "flag" | "environment" | "hive.env";
}

export interface Settings extends SettingValues {
  readonly home: string;
  readonly configDir: string;
  /** hive.env in the configuration folder. It may not exist. */
  readonly envFile: string;
  readonly stateDir: string;
  /** The environment, with what it lacks of AWS, proxy and trust variables and of PATH from hive.env. Holds secrets. */
  readonly environment: Environment;
  readonly given: ReadonlyMap<SettingKey, Given>;
  readonly warnings: readonly string[];
}

function lookUp(setting: Setting, flags: Flags, env: Environment, file: Environment): Given | undefined {
  const flagged = setting.flag === undefined ? undefined : flags[setting.flag];
  if (flagged !== undefined) return { raw: flagged, source: "flag" };
  const sources = [
    ["environment", env],
    ["hive.env", file],
  ] as const;
  for (const [source, variables] of sources) {
    for (const name of [setting.name, ...(setting.aliases ?? [])]) {
      const raw = variables[name]?.trim();
      if (raw) return { raw, source };
    }
  }
  return undefined;
}

function realPath(path: string): string {
  try {
    return realpathSync.native(path);
  } catch {
    return path;
  }
}

/** Globs count from the vault's top, so a full path into the vault would match nothing. Either may go through a link. */
function fromVault(glob: string, vault: string, home: string): string {
  const full = normalize(/^~[\\/]/.test(glob) ? join(home, glob.slice(1)) : glob);
  if (!isAbsolute(full)) return glob;
  const top = join(realPath(vault), sep);
  const steps = full.split(sep);
  for (let count = 2; count <= steps.length; count++) {
    const path = join(realPath(steps.slice(0, count).join(sep)), ...steps.slice(count));
    if (path.startsWith(top)) return path.slice(top.length) || glob;
  }
  return glob;
}

/** Parses a setting when it is first asked for. */
function openSettings(env: Environment, flags: Flags) {
  const home = (process.platform === "win32" ? env.USERPROFILE : env.HOME) || homedir();
  const given = new Map<SettingKey, Given>();
  const warnings: string[] = [];
  const values = new Map<SettingKey, unknown>();
  const placeholders: Record<string, () => string> = {};
  let file: Environment = {};

  function read(key: SettingKey): unknown {
    if (values.has(key)) return values.get(key);
    const setting = SETTINGS[key];
    const found = lookUp(setting, flags, env, file);
    if (found) {
      try {
        values.set(key, setting.kind.parse(found.raw, home));
        given.set(key, found);
        return values.get(key);
      } catch (error) {
        const origin = found.source === "flag" ? `--${setting.flag}` : `${setting.name} (from ${found.source})`;
        // A URL can carry a password.
        const shown = setting.secret || found.raw.includes("://") ? "" : ` "${found.raw}"`;
        const problem = `${origin} has the bad value${shown}: ${errorMessage(error)}.`;
        if (!setting.lenient) throw new HiveError("BAD_SETTING", problem);
        warnings.push(`${problem} Using ${setting.default}.`);
      }
    }
    const fallback = setting.default.replace(/^\{(\w+)\}/, (whole, name: string) => placeholders[name]?.() ?? whole);
    values.set(key, setting.kind.parse(fallback, home));
    return values.get(key);
  }

  const profile = String(read("profile"));
  const instance = profile ? `hive-${profile}` : "hive";
  const configDir = join(env.XDG_CONFIG_HOME || join(home, ".config"), instance);
  const envFile = join(configDir, "hive.env");
  file = readEnvFile(envFile);
  const stateDir = () => dirname(String(read("dbPath")));
  placeholders.data = () => join(home, ".local", "share", instance);
  placeholders.cache = () => join(home, ".cache", instance);
  // One installation serves every profile.
  placeholders.runtime = () => join(env.LOCALAPPDATA || join(home, ".local", "share"), "hive", "runtime");
  placeholders.state = stateDir;
  placeholders.port = () => String(derivePort(userIdentity(), profile));
  return { read, home, configDir, envFile, file, stateDir, given, warnings };
}

/** This one setting, whatever is wrong with the others: the version that it leads to may accept them. */
export function loadRuntimeRoot(env: Environment, flags: Flags): string {
  return String(openSettings(env, flags).read("runtimeRoot"));
}

/** Reads every setting: a flag beats the environment, which beats hive.env, which beats the default. */
export function loadSettings(env: Environment, flags: Flags = {}): Settings {
  const { read, file, stateDir, ...found } = openSettings(env, flags);
  const { home } = found;
  const all = Object.fromEntries(SETTING_KEYS.map((key) => [key, read(key)])) as SettingValues;
  const hiddenPaths = all.hiddenPaths.map((glob) => fromVault(glob, all.vaultPath, home));
  const writablePaths = all.writablePaths.map((glob) => fromVault(glob, all.vaultPath, home));
  return { ...all, ...found, hiddenPaths, writablePaths, stateDir: stateDir(), environment: adoptVariables(env, file) };
}
