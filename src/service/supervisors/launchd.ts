/** macOS: a LaunchAgent in the user's login session. */
import { existsSync, realpathSync, rmSync } from "node:fs";
import { basename, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { EXIT_MISCONFIGURED } from "../../common/protocol/daemon.ts";
import {
  escapeXml,
  type ServiceDefinition,
  STOP_TIMEOUT_S,
  type Supervisor,
  type SupervisorContext,
  succeed,
  writeDefinition,
} from "./definition.ts";

const POLL_MS = 100;

/** launchd tells only success from failure, so an exit that no restart can cure is reported as a success. */
const WRAPPER = [
  `trap 'kill -TERM $!; wait $!; exit 0' TERM`,
  `"$@" & wait $!`,
  "code=$?",
  `case $code in ${EXIT_MISCONFIGURED}|126|127) exit 0;; esac`,
  "exit $code",
].join("; ");

export function launchAgent(label: string, { argv, env }: ServiceDefinition, errorFile: string): string {
  const text = (value: string) => `<string>${escapeXml(value)}</string>`;
  const words = ["/bin/sh", "-c", WRAPPER, "hive", ...argv].map(text);
  const variables = Object.entries(env).map(([name, value]) => `<key>${name}</key>${text(value)}`);
  return `<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0">
<dict>
  <key>Label</key>${text(label)}
  <key>ProgramArguments</key>
  <array>
    ${words.join("\n    ")}
  </array>
  <key>EnvironmentVariables</key>
  <dict>
    ${variables.join("\n    ")}
  </dict>
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
  <key>ExitTimeOut</key><integer>${STOP_TIMEOUT_S}</integer>
  <key>ProcessType</key><string>Interactive</string>
  <key>StandardErrorPath</key>${text(errorFile)}
</dict>
</plist>
`;
}

/** macOS lets a program into these only with the user's consent, which it may never ask for a background job. */
const GUARDED_FOLDERS = ["Documents", "Desktop", "Downloads", "Library/Mobile Documents", "Library/CloudStorage"];

/** What to tell a user whose vault the agent may be kept out of. */
export function privacyObstacle({
  home,
  vaultPath,
}: SupervisorContext["settings"]): { problem: string; cure: string } | undefined {
  const vault = `${existsSync(vaultPath) ? realpathSync.native(vaultPath) : vaultPath}/`.toLowerCase();
  const guarded = [...GUARDED_FOLDERS.map((folder) => join(home, folder)), "/Volumes"];
  const folder = guarded.find((folder) => vault.startsWith(`${folder}/`.toLowerCase()));
  if (folder === undefined) return undefined;
  return {
    problem: `The vault is in ${folder}, which macOS may close to a service.`,
    cure: `If notes cannot be read, add ${process.execPath} in System Settings > Privacy & Security > Full Disk Access, or run \`hive service uninstall\` to have your assistant start Hive.`,
  };
}

export function launchd({ settings, env, run }: SupervisorContext): Supervisor {
  const label = `local.hive-vault.${basename(settings.configDir)}`;
  const domain = `gui/${process.getuid?.()}`;
  const target = `${domain}/${label}`;
  // launchd loads all of LaunchAgents at login, so an agent that is not enabled is kept elsewhere.
  const atLogin = join(settings.home, "Library", "LaunchAgents", `${label}.plist`);
  const onRequest = join(settings.configDir, `${label}.plist`);
  const launchctl = (...args: string[]) => run("/bin/launchctl", args, env);
  const isLoaded = async () => (await launchctl("print", target)).ok;
  const definition = () => [atLogin, onRequest].find((file) => existsSync(file));

  return {
    kind: "launchd",
    definition,
    isAvailable: async () => (await launchctl("print-disabled", domain)).ok,
    async register(job) {
      const agent = launchAgent(label, job, join(settings.stateDir, "service.log"));
      writeDefinition(job.enabled ? atLogin : onRequest, agent);
      rmSync(job.enabled ? onRequest : atLogin, { force: true });
      await succeed(`enable ${label}`, launchctl("enable", target));
      const obstacle = privacyObstacle(settings);
      return obstacle ? [`${obstacle.problem} ${obstacle.cure}`] : [];
    },
    async unregister() {
      for (const file of [atLogin, onRequest]) rmSync(file, { force: true });
    },
    async start() {
      // Loading fails when the agent is loaded already, perhaps by another relay a moment ago.
      const loading = launchctl("bootstrap", domain, definition() ?? atLogin);
      if ((await loading).ok) return;
      await succeed(`start ${label}`, (await isLoaded()) ? launchctl("kickstart", target) : loading);
    },
    async stop() {
      // Unloading also makes the next start read the file again. It may return before the job has ended.
      const unloading = launchctl("bootout", target);
      await unloading;
      for (const deadline = Date.now() + STOP_TIMEOUT_S * 1000; await isLoaded(); await sleep(POLL_MS)) {
        if (Date.now() > deadline) return succeed(`stop ${label}`, unloading);
      }
    },
    async activity() {
      const { ok, output } = await launchctl("print", target);
      if (!ok) return { active: false, detail: `${label} is not loaded` };
      // Apple promises no format for this output, so a state that is not found is unknown.
      const state = /^\s*state = (.+)$/m.exec(output)?.[1];
      return { active: state ? state !== "not running" : null, detail: `${label} is ${state ?? "loaded"}` };
    },
  };
}
