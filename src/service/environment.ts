/** What of this shell goes into hive.env, since a supervised daemon sees no shell. */
import { delimiter, isAbsolute, resolve } from "node:path";
import { TOOLSETS } from "../common/protocol/daemon.ts";
import { path, scopeMap } from "../common/settings/kinds.ts";
import type { Environment, Settings } from "../common/settings/load.ts";
import { SETTINGS, type SettingKey } from "../common/settings/schema.ts";

const FOREIGN = /^(AWS_\w+|(HTTPS?|ALL|NO)_PROXY|NODE_EXTRA_CA_CERTS|SSL_CERT_(FILE|DIR))$/i;
/** A relative path in one of these would mean another file to the daemon. */
const FOREIGN_FILE = /_FILE$|^AWS_CA_BUNDLE$|^NODE_EXTRA_CA_CERTS$/i;
const AWS_ACCOUNT = ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_PROFILE"];

/** Of a caller's own settings, only those that narrow access become the daemon's. */
const NARROWS: Partial<Record<SettingKey, (settings: Settings) => boolean>> = {
  readOnly: ({ readOnly }) => readOnly,
  hiddenPaths: ({ hiddenPaths }) => hiddenPaths.length > 0,
  writablePaths: ({ writablePaths }) => writablePaths.length > 0,
  toolsets: ({ toolsets }) => TOOLSETS.some((toolset) => !toolsets.includes(toolset)),
};

export interface Carried {
  variables: Record<string, string>;
  /** They name variables, never values. */
  notes: string[];
}

/** The absolute folders of PATH. A relative one would mean another folder to the daemon. */
export function searchPath(env: Environment): string[] {
  return [...new Set((env.PATH ?? env.Path ?? "").split(delimiter).filter((folder) => isAbsolute(folder)))];
}

/** `file` is what hive.env holds now. */
export function carry(settings: Settings, env: Environment, file: Environment): Carried {
  const variables: Record<string, string> = {};
  const restrictions: string[] = [];
  for (const [key, { raw, source }] of settings.given) {
    const { name, kind, perCaller } = SETTINGS[key];
    if (source === "hive.env" || key === "profile" || (perCaller && !NARROWS[key]?.(settings))) continue;
    if (perCaller) restrictions.push(name);
    if (kind === path) variables[name] = path.parse(raw, settings.home);
    else variables[name] = kind === scopeMap ? JSON.stringify(JSON.parse(raw)) : raw;
  }
  // What the file hides stays hidden.
  const hidden = SETTINGS.hiddenPaths;
  if (variables[hidden.name] && file[hidden.name]) {
    const globs = [file[hidden.name], variables[hidden.name]].flatMap((raw = "") =>
      hidden.kind.parse(raw, settings.home),
    );
    variables[hidden.name] = [...new Set(globs)].join(",");
  }

  for (const [name, value] of Object.entries(env)) {
    if (!value || !FOREIGN.test(name)) continue;
    variables[name.toUpperCase()] = FOREIGN_FILE.test(name) && !value.startsWith("~") ? resolve(value) : value;
  }
  // Half of an earlier account, such as its session token, would spoil the new one.
  if (AWS_ACCOUNT.some((name) => variables[name])) {
    for (const name of AWS_ACCOUNT.filter((known) => file[known])) variables[name] ??= "";
  }
  if (searchPath(env).length > 0) variables.PATH = searchPath(env).join(delimiter);

  const names = Object.keys(variables).filter((name) => variables[name] !== file[name]);
  const notes = [
    names.length > 0 && `Saved in ${settings.envFile}: ${names.join(", ")}.`,
    restrictions.length > 0 &&
      `Every client is now restricted by ${restrictions.join(", ")}, since dropping that would widen access. ` +
        "To restrict one host only, move it from hive.env to that host's configuration.",
    variables.AWS_SESSION_TOKEN && "AWS_SESSION_TOKEN expires. For a daemon that runs for long, prefer AWS_PROFILE.",
  ];
  return { variables, notes: notes.filter((note): note is string => Boolean(note)) };
}
