/** Which hosts this machine has, and what their own files say of Hive. */
import { delimiter, dirname, isAbsolute, join } from "node:path";
import { configFile, type Host, type Machine } from "./catalog.ts";
import { readConfig } from "./config-file.ts";
import { valueAt } from "./format.ts";
import { type InstalledHooks, readHooks } from "./hook-files.ts";

export function isRunnable(program: string, { env, exists }: Machine): boolean {
  if (isAbsolute(program)) return exists(program);
  const folders = (env.PATH ?? env.Path ?? "").split(delimiter).filter(Boolean);
  return folders.some((folder) => ["", ".exe", ".cmd"].some((ending) => exists(join(folder, program + ending))));
}

export function isInstalled(host: Host, machine: Machine): boolean {
  const file = configFile(host, machine);
  const trace = dirname(file) === machine.home ? file : dirname(file);
  return machine.exists(trace) || (host.program !== undefined && isRunnable(host.program, machine));
}

/** `name` is that of Hive's entry. Throws for a file that cannot be parsed. */
export function connectionOf(
  host: Host,
  machine: Machine,
  name: string,
): { entry: unknown; hooks: InstalledHooks | undefined } {
  return {
    entry: valueAt(readConfig(configFile(host, machine), host.format.parse), [host.key, name]),
    hooks: host.hooks && readHooks(host.hooks, machine, name),
  };
}
