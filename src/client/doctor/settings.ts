/** Settings that are refused, and those that are accepted but do not do what was meant. */
import { existsSync } from "node:fs";
import { distance } from "fastest-levenshtein";
import { errorMessage } from "../../common/errors.ts";
import { readEnvFile } from "../../common/settings/env-file.ts";
import { type Environment, loadSettings, type Settings } from "../../common/settings/load.ts";
import { SETTINGS } from "../../common/settings/schema.ts";
import type { SettingSources } from "../relay/reconnect.ts";
import { type Finding, failed, ok, warning } from "./check.ts";

const MAX_SLIPS = 2;
const CORRECT_IT = "Correct or remove it there. docs/settings.md lists what each setting takes.";

/** The setting that an unknown name most likely stands for: a slip or two away, or the same with its end left off. */
export function nearMiss(name: string): string | undefined {
  const known = Object.values(SETTINGS).flatMap((setting) => [setting.name, ...(setting.aliases ?? [])]);
  const upper = name.toUpperCase();
  if (!upper.startsWith("HIVE_") || known.includes(process.platform === "win32" ? upper : name)) return undefined;
  return known
    .filter((real) => distance(upper, real) <= MAX_SLIPS || real.startsWith(`${upper}_`))
    .sort((a, b) => distance(upper, a) - distance(upper, b))[0];
}

/** Names only: a misspelt setting may hold a secret. */
function misspelt(variables: Environment, where: string): Finding[] {
  return Object.keys(variables).flatMap((name) => {
    const meant = nearMiss(name);
    return meant ? [warning(`${name} in ${where} is not a setting, and does nothing.`, `Rename it to ${meant}.`)] : [];
  });
}

function joinedGlobs(settings: Settings): Finding[] {
  const effects = [
    ["hiddenPaths", "hides"],
    ["writablePaths", "allows"],
  ] as const;
  return effects.flatMap(([key, verb]) =>
    settings[key]
      .filter((glob) => glob.includes(";"))
      .map((glob) =>
        warning(
          `${SETTINGS[key].name} takes "${glob}" as one glob, which ${verb} only a path with a semicolon in it.`,
          `Separate globs with commas: ${glob.replaceAll(";", ",")}`,
        ),
      ),
  );
}

export function checkSettings({ env, flags }: SettingSources): Finding[] {
  const inEnvironment = misspelt(env, "the environment");
  let settings: Settings;
  try {
    settings = loadSettings(env, flags);
  } catch (error) {
    return [failed(errorMessage(error), CORRECT_IT), ...inEnvironment];
  }
  const { envFile } = settings;
  const inFile = readEnvFile(envFile);
  const findings = [
    ...settings.warnings.map((problem) => warning(problem, CORRECT_IT)),
    ...inEnvironment,
    ...misspelt(inFile, envFile),
    ...joinedGlobs(settings),
  ];
  if (inFile[SETTINGS.profile.name]) {
    findings.push(warning(`HIVE_PROFILE does nothing in ${envFile}.`, "Set it in the environment, or pass --profile."));
  }
  return findings.length > 0 ? findings : [ok(existsSync(envFile) ? `Valid, with ${envFile}` : "Valid")];
}
