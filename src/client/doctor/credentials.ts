/** The token, key and certificate, and who can read them and hive.env. */
import { accessSync, constants, existsSync } from "node:fs";
import { errorMessage, isAbsent } from "../../common/errors.ts";
import { credentialFiles } from "../../common/security/credentials.ts";
import { readIdentity } from "../../common/security/identity.ts";
import { isOwnerOnly } from "../../common/security/private-files.ts";
import { readEnvFile } from "../../common/settings/env-file.ts";
import { SETTINGS } from "../../common/settings/schema.ts";
import { type Finding, failed, failedWith, type Instance, ok, warning } from "./check.ts";

function closeIt(path: string): string {
  return process.platform === "win32"
    ? `In the Security properties of ${path}, turn inheritance off and leave only your account.`
    : `Make it yours, and run \`chmod go-rwx '${path.replaceAll("'", "'\\''")}'\`.`;
}

function identity(stateDir: string): Finding {
  const { marker, pending } = credentialFiles(stateDir);
  if (!existsSync(marker)) return ok("None yet. The daemon makes them when it first starts.");
  if (existsSync(pending)) return warning("A renewal was cut short.", "Run `hive restart`, which finishes it.");
  try {
    const { expiresAt, renewAt } = readIdentity(stateDir);
    const day = new Date(expiresAt).toISOString().slice(0, 10);
    if (Date.now() < renewAt) return ok(`Owner-only, in ${stateDir}, valid until ${day}`);
    return warning(`The certificate's last day is ${day}.`, "The daemon renews it when it next starts.");
  } catch (error) {
    return failedWith(errorMessage(error));
  }
}

function stateFolder(stateDir: string): Finding[] {
  try {
    accessSync(stateDir, constants.R_OK | constants.W_OK | constants.X_OK);
  } catch (error) {
    if (isAbsent(error)) return [];
    return [failed(`The state folder cannot be used (${errorMessage(error)}).`, `Give ${stateDir} to your account.`)];
  }
  return isOwnerOnly(stateDir) ? [] : [warning(`${stateDir} is open to other users.`, closeIt(stateDir))];
}

function secretsIn(envFile: string): Finding[] {
  const secret = Object.values(SETTINGS).flatMap((setting) => (setting.secret ? [setting.name] : []));
  const held = Object.entries(readEnvFile(envFile))
    .filter(([name, value]) => value && (secret.includes(name) || /^AWS_(SECRET|SESSION)_/.test(name)))
    .map(([name]) => name);
  if (held.length === 0 || isOwnerOnly(envFile)) return [];
  return [failed(`${envFile} holds ${held.join(", ")} and is not owner-only.`, closeIt(envFile))];
}

export function checkCredentials({ settings: { stateDir, envFile } }: Instance): Finding[] {
  return [identity(stateDir), ...stateFolder(stateDir), ...secretsIn(envFile)];
}
