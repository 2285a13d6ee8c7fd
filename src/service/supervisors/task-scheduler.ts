/** Windows: a scheduled task at logon or, where that is denied, a script in the Startup folder. */
import { existsSync, rmSync } from "node:fs";
import { join, win32 } from "node:path";
import { EXIT_MISCONFIGURED } from "../../common/protocol/daemon.ts";
import { userIdentity } from "../../common/system/port.ts";
import {
  escapeXml,
  MAX_QUICK_FAILURES,
  type ServiceDefinition,
  type Supervisor,
  type SupervisorContext,
  succeed,
  writeDefinition,
} from "./definition.ts";

const POWERSHELL = "WindowsPowerShell\\v1.0\\powershell.exe";

/** PowerShell takes the typographic single quotes for quotes too. */
const literal = (text: string) => `'${text.replace(/['\u2018-\u201b]/g, "$&$&")}'`;

/** By the C runtime's rules: backslashes are doubled only before a quote. */
const argument = (word: string) => `"${word.replace(/(\\*)"/g, '$1$1\\"').replace(/\\+$/, "$&$&")}"`;

/** Encoded, so that neither the scheduler nor the script host finds a `%` or a quote to interpret. */
const encoded = (script: string) => [
  "-NoProfile",
  "-NonInteractive",
  "-EncodedCommand",
  utf16(script).toString("base64"),
];

const utf16 = (text: string) => Buffer.from(text, "utf16le");

/** The scheduler does not restart a task for its exit code, so the task is this loop. */
function loopArguments({ argv: [program = "", ...args], env }: ServiceDefinition): string {
  const script = [
    "$ErrorActionPreference='Stop'",
    ...Object.entries(env).map(([name, value]) => `$env:${name}=${literal(value)}`),
    // Windows PowerShell's own call operator mangles arguments that hold quotes.
    `$s=[Diagnostics.ProcessStartInfo]::new(${literal(program)},${literal(args.map(argument).join(" "))})`,
    "$s.UseShellExecute=$false",
    `for($n=0;$n -lt ${MAX_QUICK_FAILURES};$n++){`,
    "$t=Get-Date;$p=[Diagnostics.Process]::Start($s);$p.WaitForExit()",
    `if($p.ExitCode -in 0,${EXIT_MISCONFIGURED}){break}`,
    "if(((Get-Date)-$t).TotalSeconds -gt 60){$n=0}",
    "Start-Sleep 1}",
    "exit $p.ExitCode",
  ];
  return ["-WindowStyle", "Hidden", ...encoded(script.join("\n"))].join(" ");
}

export function scheduledTask(job: ServiceDefinition, sid: string): string {
  return `<?xml version="1.0" encoding="UTF-16"?>
<Task version="1.2" xmlns="http://schemas.microsoft.com/windows/2004/02/mit/task">
  <RegistrationInfo><Description>Hive, shared memory for AI assistants</Description></RegistrationInfo>
  <Triggers>
    <LogonTrigger><Enabled>${job.enabled}</Enabled><UserId>${escapeXml(sid)}</UserId></LogonTrigger>
  </Triggers>
  <Principals>
    <Principal id="Owner">
      <UserId>${escapeXml(sid)}</UserId>
      <LogonType>InteractiveToken</LogonType>
      <RunLevel>LeastPrivilege</RunLevel>
    </Principal>
  </Principals>
  <Settings>
    <MultipleInstancesPolicy>IgnoreNew</MultipleInstancesPolicy>
    <DisallowStartIfOnBatteries>false</DisallowStartIfOnBatteries>
    <StopIfGoingOnBatteries>false</StopIfGoingOnBatteries>
    <AllowStartOnDemand>true</AllowStartOnDemand>
    <ExecutionTimeLimit>PT0S</ExecutionTimeLimit>
    <Priority>5</Priority>
  </Settings>
  <Actions Context="Owner">
    <Exec>
      <Command>%SystemRoot%\\System32\\${POWERSHELL}</Command>
      <Arguments>${loopArguments(job)}</Arguments>
    </Exec>
  </Actions>
</Task>
`;
}

export function startupScript(job: ServiceDefinition): string {
  const command = `start "Hive" /min "%SystemRoot%\\System32\\${POWERSHELL}" ${loopArguments(job)}`;
  return `@rem Written by "hive service install".\r\n@${command}\r\n`;
}

export function taskScheduler({ settings, env, run }: SupervisorContext): Supervisor {
  const suffix = settings.profile && `-${settings.profile}`;
  const task = `HiveVaultDaemon${suffix}`;
  const script = `hive-serve${suffix}.cmd`;
  const roaming = env.APPDATA || join(settings.home, "AppData", "Roaming");
  const taskFile = join(settings.configDir, "task.xml");
  const atLogon = join(roaming, "Microsoft", "Windows", "Start Menu", "Programs", "Startup", script);
  const onRequest = join(settings.configDir, script);
  // An earlier version may have left the same script as VBScript, which Windows is withdrawing.
  const scripts = [atLogon, onRequest].flatMap((file) => [file, file.replace(/cmd$/, "vbs")]);
  const definition = () => [taskFile, ...scripts].find((file) => existsSync(file));
  const system = (program: string, args: string[]) =>
    run(win32.join(env.SystemRoot || env.SYSTEMROOT || "C:\\Windows", "System32", program), args, env);
  const schtasks = (verb: string, ...args: string[]) => system("schtasks.exe", [verb, "/TN", task, ...args]);
  const remove = (...files: string[]) => {
    for (const file of files) rmSync(file, { force: true });
  };

  return {
    kind: "task-scheduler",
    definition,
    isAvailable: async () => true,
    async register(job) {
      const hadTask = definition() === taskFile;
      writeDefinition(taskFile, utf16(`\ufeff${scheduledTask(job, userIdentity().replace(/^windows:/, ""))}`));
      const creating = schtasks("/Create", "/XML", taskFile, "/F");
      const { ok, output } = await creating;
      remove(...scripts);
      if (ok) return [];
      // A task that cannot be replaced would go on starting the old definition beside the script.
      if (hadTask && (await schtasks("/Query")).ok) await succeed(`replace the task ${task}`, creating);
      remove(taskFile);
      writeDefinition(job.enabled ? atLogon : onRequest, startupScript(job));
      return [`Task Scheduler refused the task (${output}), so a script starts Hive instead.`];
    },
    async unregister() {
      const hasTask = definition() === taskFile && (await schtasks("/Query")).ok;
      if (hasTask) await succeed(`delete the task ${task}`, schtasks("/Delete", "/F"));
      remove(taskFile, ...scripts);
    },
    start() {
      const file = definition() ?? taskFile;
      // Started this way, the loop inherits no pipe that would keep the caller waiting.
      const open = encoded(`Start-Process -WindowStyle Hidden -FilePath ${literal(file)}`);
      return succeed(`start ${task}`, file === taskFile ? schtasks("/Run") : system(POWERSHELL, open));
    },
    async stop() {
      // Fails when the task is not running. The script's loop ends with the daemon's clean exit.
      if (definition() === taskFile) await schtasks("/End");
    },
    async activity() {
      if (definition() !== taskFile) return { active: null, detail: `${script} starts the daemon` };
      // schtasks prints the state in the user's language.
      const query = `(Get-ScheduledTask -TaskPath '\\' -TaskName ${literal(task)} -ErrorAction Stop).State`;
      const { ok, output } = await system(POWERSHELL, encoded(query));
      if (!ok) return { active: null, detail: `${task} is not known to Task Scheduler` };
      return { active: output === "Running" || output === "Queued", detail: `${task} is ${output.toLowerCase()}` };
    },
  };
}
