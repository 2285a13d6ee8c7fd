/** Node, the native modules that must fit it, and the credentials with their permissions. */
import { accessSync, constants, existsSync } from "node:fs";
import manifest from "../../../package.json" with { type: "json" };
import { errorMessage, isAbsent } from "../../common/errors.ts";
import { credentialFiles } from "../../common/security/credentials.ts";
import { readIdentity } from "../../common/security/identity.ts";
import { isOwnerOnly } from "../../common/security/private-files.ts";
import { readEnvFile } from "../../common/settings/env-file.ts";
import { SETTINGS } from "../../common/settings/schema.ts";
import { PACKAGE_ROOT, programIn } from "../../common/system/installation.ts";
import type { SettingSources } from "../relay/reconnect.ts";
import { type Finding, failed, failedWith, type Instance, ok, tryProgram, warning } from "./check.ts";

const DATABASE = 'new (load("better-sqlite3"))(":memory:")';
const MODULES = [
  { name: "better-sqlite3", trial: `${DATABASE}.exec("CREATE VIRTUAL TABLE t USING fts5(a)")`, report: failed },
  { name: "@parcel/watcher", trial: 'load("@parcel/watcher")', report: warning },
];

export function checkNode(version: string): Finding[] {
  const least = manifest.engines.node.replace(">=", "");
  if (version.localeCompare(least, "en", { numeric: true }) >= 0) return [ok(`Node ${version} at ${process.execPath}`)];
  return [failed(`Node ${version} is too old.`, `Install Node ${least} or later, then install Hive again.`)];
}

/** Each loads in a process of its own, because a module built for another Node can crash whatever loads it. */
export async function checkNativeModules({ env }: SettingSources): Promise<Finding[]> {
  const findings: Finding[] = [];
  for (const { name, trial, report } of MODULES) {
    const script = `const load = require("node:module").createRequire(process.argv[1]);
      try { ${trial} } catch (error) { console.error(error.message.split(/ Tried:|Require stack:/)[0]); process.exitCode = 1 }`;
    const { succeeded, text } = await tryProgram(process.execPath, ["-e", script, programIn(PACKAGE_ROOT)], env);
    if (succeeded) continue;
    const cure = `With this Node, run \`npm rebuild ${name}\` in ${PACKAGE_ROOT}, or install Hive again.`;
    findings.push(report(`${name} does not load in Node ${process.versions.node}: ${text}`, cure));
    // Without SQLite nothing runs.
    if (report === failed) break;
  }
  return findings.length > 0 ? findings : [ok(`${MODULES.map(({ name }) => name).join(", ")} load`)];
}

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
