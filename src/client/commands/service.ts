import type { Command } from "commander";
import { HiveError } from "../../common/errors.ts";
import type { Settings } from "../../common/settings/load.ts";
import { readRecord } from "../../service/record.ts";
import { installedService, serviceState, supervisorFor } from "../../service/supervisors/supervisor.ts";
import { isDown, readStatus } from "../https/client.ts";
import { install, uninstall } from "../install-service.ts";
import { painter, withProgress } from "../terminal.ts";
import { addSettingFlags, type CommandContext, contextFor, type DefineCommand, INSTANCE } from "./command.ts";

const defineInstall: DefineCommand = (command, context) => {
  addSettingFlags(command)
    .argument("[prefix...]", "With --exec-prefix, after --: the launcher and its arguments")
    .option("--no-enable", "Write the definition, but start it neither now nor at login")
    .option("--exec-prefix", "Start the daemon through a launcher, such as a secret manager's. Later installs keep it")
    .option("--no-exec-prefix", "Forget the launcher")
    .action(async (words: string[], { enable, execPrefix }: { enable: boolean; execPrefix?: boolean }) => {
      if (Boolean(execPrefix) !== words.length > 0)
        command.error("error: a launcher is given as --exec-prefix -- ARGV");
      const settings = context.settings();
      const supervisor = supervisorFor(settings, context.env);
      const notes = [...settings.warnings];
      const status = await withProgress("Installing the service", () =>
        install({
          supervisor,
          settings,
          env: context.env,
          enable,
          execPrefix: execPrefix === undefined ? undefined : words,
          say: (note) => notes.push(note),
        }),
      ).finally(() => notes.map(context.print));
      context.print(`${painter(context.env)("green", "Installed")} ${supervisor.definition()}`);
      if (!status)
        return context.print("It is not enabled. `hive restart` starts it, and so does a host that needs it.");
      context.print(`The daemon (pid ${status.pid}) serves ${status.binding.vault} on port ${settings.port}.`);
      if (!status.ready) context.print("That vault does not exist yet. Run `hive init`.");
    });
};

async function listener(settings: Settings) {
  try {
    const status = await readStatus(settings);
    return { state: "healthy", about: `version ${status.version}, pid ${status.pid}, ${status.mode}` };
  } catch (error) {
    if (!(error instanceof HiveError)) throw error;
    return { state: isDown(error) ? "down" : "unverified listener", about: error.message };
  }
}

function prefixOf(settings: Settings): string[] | null {
  try {
    return readRecord(settings).exec_prefix;
  } catch {
    // The service's state names a record that cannot be read.
    return null;
  }
}

const defineStatus: DefineCommand = (command, context) => {
  addSettingFlags(command, INSTANCE)
    .option("--json", "Print the report as JSON")
    .action(async ({ json }: { json?: true }) => {
      const settings = context.settings();
      const [service, daemon] = await Promise.all([serviceState(settings, context.env), listener(settings)]);
      const prefix = prefixOf(settings);
      const healthy = daemon.state === "healthy";
      context.exitWith(healthy ? 0 : 1);
      if (json) return context.print(JSON.stringify({ service, exec_prefix: prefix, daemon }, null, 2));
      const paint = painter(context.env);
      context.print(`service: ${service.detail}`);
      if (service.problem) context.print(`  ${paint("yellow", service.problem)} ${service.cure}`);
      if (prefix) context.print(`exec prefix: ${prefix.length > 0 ? JSON.stringify(prefix) : "none"}`);
      context.print(`hive daemon: ${paint(healthy ? "green" : "red", daemon.state)}\n  ${daemon.about}`);
    });
};

const defineUninstall: DefineCommand = (command, context) => {
  addSettingFlags(command, INSTANCE).action(async () => {
    const settings = context.settings();
    const service = installedService(settings, context.env);
    if (!service) return context.print("No service is installed.");
    await withProgress("Removing the service", () => uninstall(service, settings));
    context.print(`Removed the service. The vault, the credentials and ${settings.envFile} stay.`);
  });
};

const defineRotate: DefineCommand = (command, context) => {
  addSettingFlags(command, INSTANCE).action(async () => {
    const { rotateWhileStopped } = await import("../../service/rotate-credentials.ts");
    const { fingerprint } = await rotateWhileStopped(context.settings().stateDir);
    context.print(`Replaced the token, the key and the certificate.\nSHA-256 fingerprint: ${fingerprint}`);
    context.print("Run `hive restart`. Relays follow by themselves; restart any host that connects directly.");
  });
};

const SUBCOMMANDS: [name: string, summary: string, define: DefineCommand][] = [
  ["install", "Save the current settings, register the daemon with the system, and start it", defineInstall],
  ["status", "Show the service, and exit 0 if the daemon proves its certificate", defineStatus],
  ["uninstall", "Stop and remove the service", defineUninstall],
  ["rotate-identity", "Replace the token, key and certificate of a stopped daemon", defineRotate],
];

export function define(parent: Command, context: CommandContext): void {
  for (const [name, summary, defineOne] of SUBCOMMANDS) {
    const command = parent.command(name).description(summary);
    defineOne(command, contextFor(command, context, context.exitWith));
  }
}
