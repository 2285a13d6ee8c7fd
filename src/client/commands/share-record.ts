/** Makes a share outlast the daemon, through hive.env. */

import { errorMessage, HiveError } from "../../common/errors.ts";
import { bindingOf } from "../../common/instance.ts";
import type { Binding } from "../../common/protocol/daemon.ts";
import { readEnvFile, updateEnvFile } from "../../common/settings/env-file.ts";
import { listOf, text } from "../../common/settings/kinds.ts";
import { type Environment, loadSettings, type Settings } from "../../common/settings/load.ts";
import { SETTINGS } from "../../common/settings/schema.ts";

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

export function overrideWarnings({ given, envFile }: Settings): string[] {
  if (given.get("shared")?.source !== "environment") return [];
  return [`${VARIABLE} is set in the environment, which overrides ${envFile} at the next start. Unset it.`];
}

/** What the running daemon has, and one that is started from hive.env alone would lack. */
export function lossWarnings(settings: Settings, env: Environment, running: Binding): string[] {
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
