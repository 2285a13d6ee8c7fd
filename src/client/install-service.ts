/** Puts the daemon under its supervisor, and takes it out again. */
import { accessSync, constants, existsSync, readFileSync, rmSync, statSync } from "node:fs";
import { basename, delimiter, join, resolve } from "node:path";
import { errorMessage, HiveError } from "../common/errors.ts";
import type { StatusReport } from "../common/protocol/daemon.ts";
import { makePrivateFolder, writePrivateFile } from "../common/security/private-files.ts";
import { readEnvFile, updateEnvFile } from "../common/settings/env-file.ts";
import type { Environment, Settings } from "../common/settings/load.ts";
import { SETTINGS } from "../common/settings/schema.ts";
import { LAUNCHER } from "../common/system/installation.ts";
import { carry, searchPath } from "../service/environment.ts";
import { readRecord, recordFile, type ServiceRecord, writeRecord } from "../service/record.ts";
import type { ServiceDefinition, Supervisor } from "../service/supervisors/definition.ts";
import { instanceVariables, serviceSettings } from "../service/supervisors/supervisor.ts";
import { probe } from "./https/client.ts";
import { stopDaemon } from "./launch.ts";
import { startService } from "./start-service.ts";

const HEALTH_MS = 30_000;
const PROGRAM = [process.execPath, LAUNCHER];

export interface Installation {
  supervisor: Supervisor;
  settings: Settings;
  env: Environment;
  enable: boolean;
  /** Left out, the prefix of the last install is kept. */
  execPrefix?: string[];
  say(note: string): void;
}

/** The service that an install replaces. */
interface Former {
  settings: Settings;
  wasRunning: boolean;
}

function isExecutable(file: string): boolean {
  try {
    accessSync(file, constants.X_OK);
    return statSync(file).isFile();
  } catch {
    return false;
  }
}

/** The prefix with its program as an absolute path. */
function pinPrefix([program, ...args]: string[], env: Environment): string[] {
  if (program === undefined) return [];
  const isBare = program === basename(program);
  const places = isBare ? searchPath(env).map((folder) => join(folder, program)) : [resolve(program)];
  const found = places
    .flatMap((file) => (process.platform === "win32" ? [`${file}.exe`, file] : file))
    .find(isExecutable);
  if (found) return [found, ...args];
  throw new HiveError(
    "SERVICE_FAILED",
    `The exec prefix starts with "${program}", which is no program here. Give its full path, or --no-exec-prefix.`,
  );
}

/** Node reads NODE_EXTRA_CA_CERTS before Hive reads hive.env, and a prefix needs PATH before that. */
function jobVariables(settings: Settings, env: Environment): ServiceDefinition["env"] {
  const variables = instanceVariables(settings);
  const certificates = readEnvFile(settings.envFile).NODE_EXTRA_CA_CERTS;
  if (certificates) variables.NODE_EXTRA_CA_CERTS = resolve(certificates);
  // A task gets the account's own PATH, and has little room for a copy.
  if (process.platform !== "win32" && searchPath(env).length > 0) variables.PATH = searchPath(env).join(delimiter);
  return variables;
}

function jobFor(
  { exec_prefix, pinned, enabled }: ServiceRecord,
  settings: Settings,
  env: Environment,
): ServiceDefinition {
  const program = pinned.length >= PROGRAM.length ? pinned.slice(-PROGRAM.length) : PROGRAM;
  return {
    argv: [...exec_prefix, ...program, "serve", "--mode", "service"],
    env: jobVariables(settings, env),
    enabled,
  };
}

/** Returns what puts the file back as it is now. */
function snapshot(file: string): () => void {
  const content = existsSync(file) ? readFileSync(file) : undefined;
  return () => (content ? writePrivateFile(file, content) : rmSync(file, { force: true }));
}

/** Where the installed daemon listens, which an install may be about to change. */
function installedSettings(settings: Settings): Settings {
  try {
    return serviceSettings(settings);
  } catch {
    // This install may be the cure for the bad value in hive.env.
    return settings;
  }
}

/** Stops the supervised daemon, and any restart that is pending. A daemon that someone else started stays. */
export async function stopService(supervisor: Supervisor, settings: Settings): Promise<void> {
  const running = await probe(settings).catch(() => undefined);
  // Task Scheduler can only kill, so the daemon is asked first. Should it not leave, the supervisor ends it.
  if (running?.mode === "service") await stopDaemon(settings).catch(() => undefined);
  await supervisor.stop();
}

export async function uninstall(supervisor: Supervisor, settings: Settings): Promise<void> {
  await stopService(supervisor, settings);
  await supervisor.unregister();
}

async function findFormer(supervisor: Supervisor, current: Settings): Promise<Former | undefined> {
  if (supervisor.definition() === undefined) return undefined;
  const settings = installedSettings(current);
  const { active } = await supervisor.activity();
  return { settings, wasRunning: active ?? (await probe(settings).catch(() => undefined))?.mode === "service" };
}

/** Undoes what a failed install told the supervisor, once hive.env and the record are back. Resolves with the outcome. */
async function takeBack({ supervisor, settings, env, enable }: Installation, former: Former | undefined) {
  if (!former) {
    // A service that cannot start would keep the daemon from starting on demand too.
    await uninstall(supervisor, settings);
    return "The service was not installed, and hive.env is as it was before.";
  }
  try {
    const { PATH = env.PATH } = readEnvFile(settings.envFile);
    if (enable) await stopService(supervisor, settings);
    await supervisor.register(jobFor(readRecord(settings), settings, { PATH }));
    if (former.wasRunning) await supervisor.start();
    return "The service and hive.env are as they were before.";
  } catch (error) {
    return `hive.env is as it was before, but the service could not be put back: ${errorMessage(error)}`;
  }
}

/** Resolves with the daemon's status once it has proved itself, or with nothing if it is not to be enabled. */
export async function install(installation: Installation): Promise<StatusReport | undefined> {
  const { supervisor, settings, env, enable, say } = installation;
  if (!(await supervisor.isAvailable())) {
    throw new HiveError(
      "SERVICE_FAILED",
      `No supervisor runs for this account (looked for ${supervisor.kind}), so nothing was installed. ` +
        "Hive works without one: have your MCP host launch plain `hive`, which starts the daemon on demand, " +
        "or run `hive serve` under a supervisor of your own.",
    );
  }
  const prefix = pinPrefix(installation.execPrefix ?? readRecord(settings).exec_prefix, env);
  // If another program holds the port, the new daemon reports which one.
  const running = await probe(settings).catch(() => undefined);
  if (enable && running?.mode === "foreground") {
    throw new HiveError(
      "BUSY",
      `\`hive serve\` is running (pid ${running.pid}). Run \`hive stop\`, then install again.`,
    );
  }

  const { variables, notes } = carry(settings, env, readEnvFile(settings.envFile));
  // A host may have told the running daemon of a vault that this shell does not know.
  if (running && !settings.given.has("vaultPath")) variables[SETTINGS.vaultPath.name] = running.binding.vault;
  const former = await findFormer(supervisor, settings);
  const restorers = [settings.envFile, recordFile(settings)].map(snapshot);
  makePrivateFolder(settings.stateDir);
  updateEnvFile(settings.envFile, variables);

  try {
    for (const note of notes) say(note);
    // From here on, a relay that loses its daemon starts the service, and no other on-demand daemon.
    const record = { exec_prefix: prefix, pinned: [...prefix.slice(0, 1), ...PROGRAM], enabled: enable };
    writeRecord(settings, record);
    const advice = await supervisor.register(jobFor(record, settings, env));
    if (enable && former) await stopService(supervisor, former.settings);
    if (enable && running?.mode === "on-demand") await stopDaemon(settings);
    const status = enable ? await startService(supervisor, settings, HEALTH_MS) : undefined;
    if (status && status.mode !== "service") {
      throw new HiveError(
        "BUSY",
        `Another daemon (pid ${status.pid}) came first. Run \`hive stop\`, then install again.`,
      );
    }
    for (const note of advice) say(note);
    return status;
  } catch (error) {
    for (const restore of restorers) restore();
    const outcome = await takeBack(installation, former);
    throw new HiveError("SERVICE_FAILED", `${errorMessage(error)}\n${outcome}`, { cause: error });
  }
}
