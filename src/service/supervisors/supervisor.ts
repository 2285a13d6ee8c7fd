/** Picks this system's supervisor, and says how the service is doing. */
import { existsSync } from "node:fs";
import { dirname } from "node:path";
import { errorMessage } from "../../common/errors.ts";
import { type Environment, loadSettings, type Settings } from "../../common/settings/load.ts";
import { readRecord } from "../record.ts";
import { runProgram, type Supervisor } from "./definition.ts";
import { launchd } from "./launchd.ts";
import { systemd } from "./systemd.ts";
import { taskScheduler } from "./task-scheduler.ts";

export interface ServiceState {
  supervisor: Supervisor["kind"] | null;
  installed: boolean;
  active: boolean | null;
  detail: string;
  /** Such as a pinned Node that is gone. */
  problem: string | null;
  cure: string | null;
}

export function supervisorFor(settings: Settings, env: Environment): Supervisor {
  const host = { settings, env, run: runProgram };
  if (process.platform === "win32") return taskScheduler(host);
  return process.platform === "darwin" ? launchd(host) : systemd(host);
}

export function installedService(settings: Settings, env: Environment): Supervisor | undefined {
  const supervisor = supervisorFor(settings, env);
  return supervisor.definition() ? supervisor : undefined;
}

/** The variables that lead the daemon to the same hive.env as this command. */
export function instanceVariables({ home, configDir, profile }: Settings): Record<string, string> {
  const homeName = process.platform === "win32" ? "USERPROFILE" : "HOME";
  return { [homeName]: home, XDG_CONFIG_HOME: dirname(configDir), HIVE_PROFILE: profile };
}

/** The settings as the supervised daemon reads them: from hive.env alone. */
export function serviceSettings(settings: Settings): Settings {
  return loadSettings(instanceVariables(settings));
}

/** What keeps the installed definition from giving this client a daemon, whatever the supervisor says. */
export function obstacle(settings: Settings): { problem: string; cure: string } | undefined {
  const cure = "Run `hive service install` again.";
  try {
    const gone = readRecord(settings).pinned.find((path) => !existsSync(path));
    if (gone) return { problem: `The service starts ${gone}, which is gone.`, cure };
    const { port, stateDir } = serviceSettings(settings);
    if (port === settings.port && stateDir === settings.stateDir) return undefined;
    return {
      problem: `The service has port ${port} and ${stateDir}, but this client has port ${settings.port} and ${settings.stateDir}.`,
      cure: "Unset HIVE_DAEMON_PORT and HIVE_DB_PATH, or run `hive service install` with them set.",
    };
  } catch (error) {
    return { problem: errorMessage(error), cure: "Correct that file, then run `hive restart`." };
  }
}

export async function serviceState(settings: Settings, env: Environment): Promise<ServiceState> {
  const supervisor = supervisorFor(settings, env);
  const installed = supervisor.definition() !== undefined;
  const available = await supervisor.isAvailable();
  const state = { supervisor: available ? supervisor.kind : null, installed, active: null, problem: null, cure: null };
  if (!installed)
    return { ...state, detail: available ? "not installed" : "not installed, and no supervisor runs here" };
  if (!available) {
    return {
      ...state,
      detail: `installed, but ${supervisor.kind} does not run for this account`,
      problem: `The daemon starts only through its service, and ${supervisor.kind} cannot be reached.`,
      cure: "Log in with a full session, or run `hive service uninstall` to have the daemon start on demand.",
    };
  }
  const activity = await supervisor.activity();
  const stopped = {
    problem: "The service is not running.",
    cure: "Run `hive restart`, which starts it or says why not.",
  };
  return { ...state, ...activity, ...(obstacle(settings) ?? (activity.active === false ? stopped : {})) };
}
