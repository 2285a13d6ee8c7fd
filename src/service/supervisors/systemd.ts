/** Linux: a unit of the user's own systemd. */
import { existsSync, rmSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { EXIT_MISCONFIGURED, EXIT_UPGRADED } from "../../common/protocol/daemon.ts";
import {
  MAX_QUICK_FAILURES,
  type ServiceDefinition,
  STOP_TIMEOUT_S,
  type Supervisor,
  type SupervisorContext,
  succeed,
  writeDefinition,
} from "./definition.ts";

function quote(word: string): string {
  const escaped = word
    .replace(/["\\]/g, "\\$&")
    .replaceAll("%", "%%")
    .replace(/\p{Cc}/gu, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`);
  return `"${escaped}"`;
}

export function systemdUnit({ argv, env }: ServiceDefinition): string {
  // systemd refuses a quote or a backslash in the program's path, but not in an argument.
  const words = ["/bin/sh", "-c", 'exec "$@"', "hive", ...argv];
  // Only a command line expands variables, so only there is a dollar doubled.
  const command = words.map((word) => quote(word).replace(/\$/g, "$$$$"));
  const variables = Object.entries(env).map(([name, value]) => `Environment=${quote(`${name}=${value}`)}`);
  return `# Written by "hive service install", which replaces it. Settings belong in hive.env.
[Unit]
Description=Hive, shared memory for AI assistants
StartLimitIntervalSec=60
StartLimitBurst=${MAX_QUICK_FAILURES}

[Service]
Type=simple
ExecStart=${command.join(" ")}
${variables.join("\n")}
SyslogIdentifier=hive
Restart=on-failure
RestartSec=1
# Another version is installed.
SuccessExitStatus=${EXIT_UPGRADED}
RestartForceExitStatus=${EXIT_UPGRADED}
# Starting again cannot help: a bad setting, a taken port, or a program that is gone.
RestartPreventExitStatus=${EXIT_MISCONFIGURED} 126 127
# The daemon alone gets SIGTERM, so that git can finish its commit.
KillMode=mixed
TimeoutStopSec=${STOP_TIMEOUT_S}

[Install]
WantedBy=default.target
`;
}

export function systemd({ settings, env, run }: SupervisorContext): Supervisor {
  const unit = `${basename(settings.configDir)}.service`;
  const file = join(dirname(settings.configDir), "systemd", "user", unit);
  // MCP hosts launch the relay with few variables, and systemctl finds the manager by this one.
  const runtimeDir = env.XDG_RUNTIME_DIR || `/run/user/${process.getuid?.()}`;
  const systemctl = (...args: string[]) =>
    run("systemctl", ["--user", ...args], { ...env, XDG_RUNTIME_DIR: runtimeDir });
  const isAvailable = async () => existsSync(join(runtimeDir, "systemd", "private"));

  return {
    kind: "systemd",
    definition: () => (existsSync(file) ? file : undefined),
    isAvailable,
    async register(job) {
      writeDefinition(file, systemdUnit(job));
      if (!job.enabled) await systemctl("disable", unit);
      // By path, which links the unit in when the manager has another XDG_CONFIG_HOME than this shell.
      await succeed(`register ${unit}`, systemctl(job.enabled ? "enable" : "link", file));
      await succeed("reload systemd", systemctl("daemon-reload"));
      return job.enabled ? ["To keep it running while you are logged out, run `loginctl enable-linger`."] : [];
    },
    async unregister() {
      await systemctl("disable", unit);
      await systemctl("reset-failed", unit);
      // With no manager running, the link that enables the unit is still there.
      for (const path of [join(dirname(file), "default.target.wants", unit), file]) rmSync(path, { force: true });
      await systemctl("daemon-reload");
    },
    async start() {
      // A unit that has reached its start limit refuses even a start by hand.
      await systemctl("reset-failed", unit);
      await succeed(`start ${unit}`, systemctl("start", unit));
    },
    async stop() {
      if ((await this.activity()).active) await succeed(`stop ${unit}`, systemctl("stop", unit));
    },
    async activity() {
      const { ok, output } = await systemctl(
        "show",
        unit,
        "--property=ActiveState,SubState,UnitFileState,ExecMainStatus",
      );
      if (!ok) return { active: null, detail: `${unit}: ${output}` };
      const value = (name: string) => new RegExp(`^${name}=(.*)$`, "m").exec(output)?.[1] ?? "";
      const state = value("ActiveState");
      const ending = state === "failed" ? `, exit status ${value("ExecMainStatus")}` : "";
      return {
        active: state !== "inactive" && state !== "failed",
        detail: `${unit} is ${state} (${value("SubState")}${ending}), ${value("UnitFileState") || "not registered"}`,
      };
    },
  };
}
