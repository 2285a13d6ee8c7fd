import { existsSync } from "node:fs";
import { Option } from "commander";
import { HiveError } from "../../common/errors.ts";
import { credentialFiles, readToken } from "../../common/security/credentials.ts";
import type { Settings } from "../../common/settings/load.ts";
import { SETTINGS } from "../../common/settings/schema.ts";
import { UsageError } from "../command-line.ts";
import { configFile, HOSTS, type Host } from "../hosts/catalog.ts";
import { changeFile } from "../hosts/config-file.ts";
import { carried, directEntry, relayEntry, shellWord } from "../hosts/entry.ts";
import { applyChanges, valueAt } from "../hosts/format.ts";
import { readStatus } from "../https/client.ts";
import { addSettingFlags, type CommandContext, type DefineCommand } from "./command.ts";

interface Options {
  print?: true;
  remove?: true;
  direct?: true;
  headersFrom?: string;
}

const NAMES = Object.keys(HOSTS).join(", ");

function hostNamed(name = ""): Host {
  const host = new Map<string, Host>(Object.entries(HOSTS)).get(name.toLowerCase());
  if (!host) throw new UsageError(`${name ? `"${name}" is not a known host` : "Name a host"}. Choose from ${NAMES}.`);
  return host;
}

/** What a direct host runs before it connects. It gets the token only once the listener has proved itself. */
async function headers(settings: Settings): Promise<string> {
  if (process.stdout.isTTY) {
    throw new HiveError("FORBIDDEN", "The token is never shown on a terminal. Leave --headers-from to the host.");
  }
  await readStatus(settings);
  return JSON.stringify({ Authorization: `Bearer ${readToken(settings.stateDir)}` });
}

function advice(host: Host, settings: Settings, direct: boolean): string[] {
  if (direct) {
    const { certificate } = credentialFiles(settings.stateDir);
    return [
      `Start ${host.title} with this in its environment: NODE_EXTRA_CA_CERTS=${shellWord(certificate)}`,
      "Restart it whenever that certificate is renewed.",
      "A direct host starts no daemon and chooses no vault: keep one running with `hive service install`.",
    ];
  }
  const inEntry = carried(settings);
  const left = [...settings.given]
    .filter(([key, { source }]) => source !== "hive.env" && !inEntry.has(SETTINGS[key]))
    .map(([key]) => SETTINGS[key].name);
  return left.length > 0
    ? [`The entry does not carry ${left.join(", ")}. To keep a setting, put it in ${settings.envFile}.`]
    : [];
}

function connect(host: Host, { print, remove, direct }: Options, { env, ...context }: CommandContext): void {
  const settings = context.settings();
  const name = settings.profile ? `hive-${settings.profile}` : "hive";
  const at = [host.key, name];
  const file = configFile(host, { platform: process.platform, home: settings.home, env, exists: existsSync });
  if (remove) {
    const removed = changeFile(file, host.format, () => [{ path: at }]);
    context.print(removed ? `Removed "${name}" from ${file}. Restart ${host.title}.` : `${file} has no "${name}".`);
    return;
  }
  const changes = (earlier?: unknown) => {
    const entry = direct ? directEntry(host, settings, earlier) : relayEntry(host, settings, env, earlier);
    return entry.map(({ path, value }) => ({ path: [...at, ...path], value }));
  };
  const notes = advice(host, settings, direct === true);
  if (print) {
    // The file is not read, as the user's own additions may hold secrets.
    context.print(applyChanges(host.format, "", changes()));
    process.stderr.write(`${[`This belongs in ${file}.`, ...notes].join("\n")}\n`);
    return;
  }
  const outcome = changeFile(file, host.format, (content) => changes(valueAt(content, at)))
    ? `Wrote "${name}" to ${file}. Restart ${host.title} to use it.`
    : `"${name}" in ${file} is up to date.`;
  context.print([outcome, ...notes].join("\n"));
}

export const define: DefineCommand = (command, context) => {
  command
    .argument("[host]", `One of ${NAMES}.`)
    .option("--print", "Show the entry, and change nothing.")
    .addOption(new Option("--remove", "Take the entry out.").conflicts(["print", "direct"]))
    .option("--direct", "Connect over HTTPS, without a relay (claude-code only).")
    .addOption(new Option("--headers-from <state folder>").hideHelp().conflicts(["print", "remove", "direct"]));
  addSettingFlags(command).action(async (name: string | undefined, options: Options) => {
    if (options.headersFrom === undefined) connect(hostNamed(name), options, context);
    else context.print(await headers({ ...context.settings(), stateDir: options.headersFrom }));
  });
};
