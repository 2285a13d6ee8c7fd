import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { Option } from "commander";
import { errorMessage, HiveError } from "../../common/errors.ts";
import { recordHostFact, removeHostFacts } from "../../common/host-state.ts";
import { CALLER_HEADER, type CallerIntroduction, TOOLSETS } from "../../common/protocol/daemon.ts";
import { credentialFiles, readToken } from "../../common/security/credentials.ts";
import type { Environment, Settings } from "../../common/settings/load.ts";
import { SETTINGS } from "../../common/settings/schema.ts";
import { LAUNCHER } from "../../common/system/installation.ts";
import { UsageError } from "../command-line.ts";
import { HOOK_HOSTS } from "../hook/hosts.ts";
import { configFile, HOSTS_BY_NAME, type Host, thisMachine } from "../hosts/catalog.ts";
import { changeFile } from "../hosts/config-file.ts";
import { connectionOf, isInstalled } from "../hosts/connection.ts";
import {
  carried,
  commandIn,
  directEntry,
  entryName,
  hookArguments,
  refuseVariables,
  relayEntry,
  shellWord,
} from "../hosts/entry.ts";
import { applyChanges, type ConfigChange, valueAt } from "../hosts/format.ts";
import { type HookSetup, hooksFileOf, hooksText, type Recording, writeHooks } from "../hosts/hook-files.ts";
import { readStatus } from "../https/client.ts";
import { offerModel } from "../model/download.ts";
import { canAsk, confirmed } from "../terminal.ts";
import {
  ACCESS,
  addSettingFlags,
  type CommandContext,
  type DefineCommand,
  INSTANCE,
  placeArgument,
} from "./command.ts";

interface Options {
  hooks?: boolean;
  record?: boolean;
  noRecordIn?: string[];
  print?: true;
  remove?: true;
  direct?: true;
  headersFrom?: string;
}

const NAMES = [...HOSTS_BY_NAME.keys()].join(", ");

function hostNamed(name: string): Host {
  const host = HOSTS_BY_NAME.get(name);
  if (!host) throw new UsageError(`${name ? `"${name}" is not a known host` : "Name a host"}. Choose from ${NAMES}.`);
  return host;
}

/** What a direct host runs before it connects. It gets the token only once the listener has proved itself. */
async function headers(settings: Settings): Promise<string> {
  if (process.stdout.isTTY) {
    throw new HiveError("FORBIDDEN", "The token is never shown on a terminal. Leave --headers-from to the host.");
  }
  await readStatus(settings);
  // With no relay and no session, only this tells the daemon who calls, and so what that caller has read.
  const introduction: CallerIntroduction = {
    id: randomUUID(),
    cwd: "",
    toolsets: TOOLSETS,
    readOnly: false,
    hiddenPaths: [],
    writablePaths: [],
  };
  return JSON.stringify({
    Authorization: `Bearer ${readToken(settings.stateDir)}`,
    [CALLER_HEADER]: Buffer.from(JSON.stringify(introduction)).toString("base64url"),
  });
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

function listHosts(settings: Settings, env: Environment): string {
  const machine = thisMachine(settings.home, env);
  const rows = [...HOSTS_BY_NAME].flatMap(([name, host]) => {
    if (!isInstalled(host, machine)) return [];
    const connect = `hive connect ${name}${host.hooks ? " --hooks" : ""}`;
    let state: string;
    try {
      const { entry, hooks } = connectionOf(host, machine, entryName(settings));
      if (!entry) state = `not connected: ${connect}`;
      else if (hooks) state = `connected, with hooks${hooks.recording.records ? "" : " that do not record"}`;
      else state = host.hooks ? `connected, without hooks: ${connect}` : "connected";
    } catch (error) {
      state = errorMessage(error);
    }
    return [`  ${host.title.padEnd(16)}${state}`];
  });
  if (rows.length === 0) return `No host was found on this machine. \`hive connect <host>\` takes ${NAMES}.`;
  return ["Hosts on this machine:", ...rows].join("\n");
}

/** What the user has chosen before stays, so that a plain repeat never records more. */
function recordingOf({ record, noRecordIn = [] }: Options, earlier: Recording | undefined): Recording {
  const kept = record || !earlier ? { records: true, noRecordIn: [] } : earlier;
  return { records: record ?? kept.records, noRecordIn: [...new Set([...kept.noRecordIn, ...noRecordIn])] };
}

function whatIsRecorded(settings: Settings, { records, noRecordIn }: Recording): string {
  const tells = "The hooks brief each conversation, and recall what bears on a prompt.";
  if (!records) return `${tells} They record nothing.`;
  const except = [...noRecordIn, ...settings.noRecordIn];
  return [
    tells,
    "They record your prompts, the final answers and the names of changed files, with secrets masked,",
    `in ${join(settings.stateDir, "conversations")}, for you alone: never in the vault, git or a shared store.`,
    except.length > 0 ? `Nothing is recorded in ${except.join(", ")}.` : [],
    "--no-record turns that off, --no-record-in <project> does so for one project, and `hive forget` removes it.",
  ]
    .flat()
    .join("\n");
}

function remove(hostName: string, host: Host, hooksOnly: boolean, context: CommandContext): void {
  const settings = context.settings();
  const machine = thisMachine(settings.home, context.env);
  const name = entryName(settings);
  const file = configFile(host, machine);
  const hooksFile = host.hooks && writeHooks(host.hooks, machine, name, undefined);
  const removed = !hooksOnly && changeFile(file, host.format, () => [{ path: [host.key, name] }]);
  removeHostFacts(settings.stateDir, hostName);
  if (hooksOnly) recordHostFact(settings.stateDir, hostName, "connected", { hooks: false, recording: false });
  if (removed) context.print(`Removed "${name}" from ${file}. Restart ${host.title}.`);
  if (hooksFile) context.print(`Removed the hooks from ${hooksFile}. What they recorded stays until \`hive forget\`.`);
  else if (!removed) context.print(hooksOnly ? `${host.title} has no hooks of Hive's.` : `${file} has no "${name}".`);
}

async function connect(hostName: string, host: Host, options: Options, context: CommandContext): Promise<void> {
  const { env } = context;
  const settings = context.settings();
  const machine = thisMachine(settings.home, env);
  const name = entryName(settings);
  const at = [host.key, name];
  const file = configFile(host, machine);
  const relayed = (earlier?: unknown) => relayEntry(host, settings, env, earlier);
  const placed = (changes: ConfigChange[]) => changes.map(({ path, value }) => ({ path: [...at, ...path], value }));
  const changes = (earlier?: unknown) =>
    placed(options.direct ? directEntry(host, settings, earlier) : relayed(earlier));
  const notes = advice(host, settings, options.direct === true);
  /** A direct entry has no flags, so its hooks take those that a relay's entry would have. */
  const hooksFor = (entry: unknown, recording: Recording): HookSetup => {
    const unwritten = () => valueAt(host.format.parse(applyChanges(host.format, "", placed(relayed()))), at);
    const args = hookArguments(commandIn(entry).length > 0 ? entry : unwritten());
    refuseVariables(host, [...args, ...recording.noRecordIn]);
    return { program: [process.execPath, LAUNCHER], args, recording };
  };

  if (options.print) {
    // The files are not read, as the user's own additions may hold secrets.
    context.print(applyChanges(host.format, "", changes()));
    if (host.hooks && options.hooks) {
      context.print(hooksText(host.hooks, machine, name, hooksFor(undefined, recordingOf(options, undefined))));
      notes.unshift(`The hooks belong in ${hooksFileOf(host.hooks, machine, name)}.`);
    }
    process.stderr.write(`${[`This belongs in ${file}.`, ...notes].join("\n")}\n`);
    return;
  }

  // Hooks that are there follow the entry, or a narrower access policy would not hold for them.
  const earlier = connectionOf(host, machine, name).hooks;
  const outcome = changeFile(file, host.format, (content) => changes(valueAt(content, at)))
    ? `Wrote "${name}" to ${file}. Restart ${host.title} to use it.`
    : `"${name}" in ${file} is up to date.`;
  context.print([outcome, ...notes].join("\n"));
  const recording = recordingOf(options, earlier?.recording);
  const setup = () => hooksFor(connectionOf(host, machine, name).entry, recording);
  const isReadOnly =
    settings.readOnly || hookArguments(connectionOf(host, machine, name).entry).includes("--read-only");
  const records = recording.records && !isReadOnly;
  const about = whatIsRecorded(settings, { ...recording, records });
  let hooks = Boolean(options.hooks || earlier);
  if (host.hooks && !hooks && canAsk()) {
    process.stderr.write(`\nWith hooks, ${host.title} remembers without being asked.\n${about}\n`);
    hooks = await confirmed("Install the hooks?");
  }
  if (host.hooks && hooks) {
    const written = writeHooks(host.hooks, machine, name, setup());
    if (written) removeHostFacts(settings.stateDir, hostName);
    context.print(written ? `Wrote the hooks to ${written}.` : "The hooks are up to date.");
    if (options.hooks) context.print(about);
    if (written && host.hooks.trust) context.print(host.hooks.trust);
  }
  recordHostFact(settings.stateDir, hostName, "connected", { hooks, recording: hooks && records });
  await offerModel(settings, env, (text) => context.print(text));
}

export const define: DefineCommand = (command, context) => {
  const noRecordIn = new Option("--no-record-in <project>", "Do not record in this project, repository or folder.");
  // Commander would take it for the negation of a flag --record-in.
  noRecordIn.negate = false;
  command
    .argument("[host]", `One of ${NAMES}. Without one, the hosts on this machine are listed.`)
    .option("--hooks", "Also install the hooks, by which the host remembers without being asked.")
    .option("--record", "Let the hooks record conversations everywhere, as they do at first.")
    .option("--no-record", "Let the hooks brief and recall, but record nothing.")
    .addOption(noRecordIn.argParser((place, before: string[] = []) => [...before, placeArgument(place)]))
    .option("--print", "Show the entry, and change nothing.")
    .addOption(
      new Option("--remove", "Take the entry and the hooks out; with --hooks, only those.").conflicts([
        "print",
        "direct",
      ]),
    )
    .option("--direct", "Connect over HTTPS, without a relay (claude-code only).")
    .addOption(new Option("--headers-from <state folder>").hideHelp().conflicts(["print", "remove", "direct"]))
    .addHelpText("after", "\nThe entry also carries the notebook's flags, which `hive client --help` lists.");
  addSettingFlags(command);
  const shown = ["vaultPath" as const, ...ACCESS, ...INSTANCE].map((key) => SETTINGS[key]);
  for (const setting of Object.values(SETTINGS).filter((known) => !shown.includes(known))) {
    command.options.find((option) => option.name() === setting.flag)?.hideHelp();
  }
  command.action(async (typed: string | undefined, given: Options) => {
    if (given.headersFrom !== undefined) {
      return context.print(await headers({ ...context.settings(), stateDir: given.headersFrom }));
    }
    const choosesRecording = given.record !== undefined || given.noRecordIn !== undefined;
    const options = { ...given, hooks: given.hooks || choosesRecording };
    if (typed === undefined && !(options.hooks || options.remove || options.print || options.direct)) {
      return context.print(listHosts(context.settings(), context.env));
    }
    const name = typed?.toLowerCase() ?? "";
    const host = hostNamed(name);
    if (options.hooks && !host.hooks) {
      throw new UsageError(`Hive has no hooks for ${host.title}, only for ${Object.keys(HOOK_HOSTS).join(", ")}.`);
    }
    if (options.remove) remove(name, host, options.hooks, context);
    else await connect(name, host, options, context);
  });
};
