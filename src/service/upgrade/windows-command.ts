/** The `hive` command on Windows: a batch file in a folder on the user's PATH. */
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Settings } from "../../common/settings/load.ts";
import { LAUNCHER } from "../../common/system/installation.ts";
import { run } from "./programs.ts";

/** The folder arrives in a variable. Going through the registry keeps `%NAME%` in other entries unexpanded. */
const PREPEND_TO_PATH = [
  "$ErrorActionPreference = 'Stop'",
  "$key = [Microsoft.Win32.Registry]::CurrentUser.CreateSubKey('Environment')",
  "$old = @($key.GetValue('Path', '', 'DoNotExpandEnvironmentNames') -split ';' | Where-Object { $_ })",
  "if ($old -notcontains $env:HIVE_BIN) { $key.SetValue('Path', ((@($env:HIVE_BIN) + $old) -join ';'), 'ExpandString') }",
  // Setting any variable this way tells running programs to read the environment again.
  "[Environment]::SetEnvironmentVariable('HIVE_BIN', $null, 'User')",
].join("; ");

export function batchFile(node: string, launcher: string): string {
  const command = `${[node, launcher].map((path) => `"${path.replaceAll("%", "%%")}"`).join(" ")} %*`;
  // cmd reads each line in the console's code page.
  const utf8 = /[^\x20-\x7e]/.test(command) ? ["chcp 65001 >nul"] : [];
  return ["@echo off", "setlocal DisableDelayedExpansion", ...utf8, command, ""].join("\r\n");
}

export async function installWindowsCommand({ environment, home }: Settings): Promise<void> {
  const bin = join(environment.LOCALAPPDATA ?? join(home, "AppData", "Local"), "hive", "bin");
  mkdirSync(bin, { recursive: true });
  writeFileSync(join(bin, "hive.cmd"), batchFile(process.execPath, LAUNCHER));
  const args = ["-NoProfile", "-NonInteractive", "-Command", PREPEND_TO_PATH];
  await run(`Adding ${bin} to the PATH`, "powershell.exe", args, { cwd: bin, env: { ...environment, HIVE_BIN: bin } });
}
