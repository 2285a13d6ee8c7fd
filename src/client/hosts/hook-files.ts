/** Writes Hive's hooks beside the user's own, in each host's form, and reads them back. */
import { rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { parseArgs } from "node:util";
import { HiveError } from "../../common/errors.ts";
import { type Fields, objectsOf, parseJson, stringOf } from "../../common/json.ts";
import { settingOptions } from "../command-line.ts";
import { HOOK_HOSTS, type HostEvent } from "../hook/hosts.ts";
import { type HookPlace, type Machine, pathOn } from "./catalog.ts";
import { changeFile, changeText, readConfig } from "./config-file.ts";
import { entryName, shellWord } from "./entry.ts";
import { applyChanges, type ConfigChange, type Table, valueAt } from "./format.ts";
import { jsonc } from "./jsonc.ts";

export interface Recording {
  records: boolean;
  noRecordIn: string[];
}

export interface HookSetup {
  /** Node and the launcher. */
  program: string[];
  /** The flags and variables of the host's entry. */
  args: string[];
  recording: Recording;
}

export interface InstalledHooks extends HookSetup {
  /** The host's events for which Hive has no hook, although it should. */
  missing: string[];
}

const NO_RECORD = "--no-record";
const NO_RECORD_IN = "--no-record-in=";
/** Most hosts block the prompt when a hook exits with 2, as a version of Hive without hooks would. */
const ENDINGS = { posix: " || exit 0", powershell: "; exit 0" };

function flagsOf({ args, recording }: HookSetup): string[] {
  return [
    ...args,
    ...(recording.records ? [] : [NO_RECORD]),
    ...recording.noRecordIn.map((place) => NO_RECORD_IN + place),
  ];
}

/** `words` are Node, the launcher, "hook", the host, the event, and then the flags. */
function setupOf(words: readonly string[]): HookSetup {
  const flags = words.slice(5);
  const noRecordIn = flags.flatMap((flag) => (flag.startsWith(NO_RECORD_IN) ? flag.slice(NO_RECORD_IN.length) : []));
  return {
    program: words.slice(0, 2),
    args: flags.filter((flag) => !flag.startsWith(NO_RECORD)),
    recording: { records: !flags.includes(NO_RECORD), noRecordIn },
  };
}

function commandLine(place: HookPlace, { platform }: Machine, setup: HookSetup, event: string): string {
  const words = [...setup.program, "hook", place.host, event, ...flagsOf(setup)];
  const expanded = platform === "win32" && words.find((word) => /[$`]/.test(word));
  if (expanded) throw new HiveError("BAD_SETTING", `A shell would expand "${expanded}". Use a path without $ or \`.`);
  const line = words.map((word) => shellWord(word, platform)).join(" ");
  return platform === "win32" && place.powershell ? `& ${line}${ENDINGS.powershell}` : line + ENDINGS.posix;
}

/** Undoes `commandLine`. */
function wordsOf(line: string): string[] {
  const ending = Object.values(ENDINGS).find((known) => line.endsWith(known)) ?? "";
  const bare = line.slice(line.startsWith("& ") ? 2 : 0, line.length - ending.length);
  const words = bare.match(/(?:'[^']*'|"[^"]*"|\\'|[^\s'"])+/g) ?? [];
  return words.map((word) => word.replace(/'([^']*)'|"([^"]*)"|\\(')/g, "$1$2$3"));
}

/** The words of a hook, if it is one of those that belong to the entry called `name`. */
function ownWords(hook: Fields, name: string): string[] | undefined {
  const words = wordsOf(stringOf(hook.command ?? hook.bash ?? hook.powershell));
  if (!words[1]?.endsWith("hive.cjs") || words[2] !== "hook") return undefined;
  const { profile } = parseArgs({ args: words, options: settingOptions(), strict: false }).values;
  return entryName({ profile: stringOf(profile) }) === name ? words : undefined;
}

const eventsOf = (place: HookPlace): readonly HostEvent[] => HOOK_HOSTS[place.host].events;
/** In the shared form an item is a group of hooks, and in Copilot's it is one hook. */
const hooksIn = (item: Fields) => (Array.isArray(item.hooks) ? objectsOf(item.hooks) : [item]);

function changesFor(place: HookPlace, machine: Machine, name: string, setup: HookSetup | undefined, content: Table) {
  const changes = eventsOf(place).flatMap(({ name: hostEvent, event, matcher }): ConfigChange[] => {
    const path = ["hooks", hostEvent];
    const present = valueAt(content, path) ?? [];
    if (!Array.isArray(present) || objectsOf(present).length < present.length) {
      throw new Error(`${path.join(".")} is not a list of hooks`);
    }
    const line = setup && commandLine(place, machine, setup, event);
    const item =
      place.form === "shared"
        ? { ...(matcher && { matcher }), hooks: [{ type: "command", command: line }] }
        : {
            type: "command",
            ...(matcher && { matcher }),
            [machine.platform === "win32" ? "powershell" : "bash"]: line,
          };
    const own = objectsOf(present)
      .flatMap(hooksIn)
      .flatMap((hook) => (ownWords(hook, name) ? [hook] : []));
    // A hook that is right stays where it is, with what the user added to it, such as a timeout.
    const isRight = own.length === 1 && own.every((hook) => Object.values(hook).includes(line));
    if (line ? isRight : own.length === 0) return [];
    const others = objectsOf(present).flatMap((group) => {
      const kept = hooksIn(group).filter((hook) => !own.includes(hook));
      if (kept.length === hooksIn(group).length) return [group];
      return kept.length > 0 ? [{ ...group, hooks: kept }] : [];
    });
    const value = line ? [...others, item] : others;
    return [{ path, value: value.length > 0 ? value : undefined }];
  });
  const emptied = changes.filter(({ value }) => !value).length;
  if (emptied > 0 && emptied === Object.keys(valueAt(content, ["hooks"]) ?? {}).length) return [{ path: ["hooks"] }];
  return place.form === "copilot" && setup ? [{ path: ["version"], value: 1 }, ...changes] : changes;
}

function pluginText(setup: HookSetup): string {
  const module = pathToFileURL(join(dirname(setup.program[1] ?? ""), "opencode-plugin.js")).href;
  const command = [...setup.program, "hook", "opencode", "<event>", ...flagsOf(setup)];
  return `// Written by \`hive connect opencode --hooks\`, and removed by \`hive connect opencode --remove\`.
const command = ${JSON.stringify(command)};
export const Hive = (input) =>
  import(${JSON.stringify(module)}).then(({ plugin }) => plugin(command, input), () => ({}));
`;
}

export function hooksFileOf(place: HookPlace, machine: Machine, name: string): string {
  return pathOn(machine, place.file(machine, name));
}

/** The file as it would be with these hooks alone. */
export function hooksText(place: HookPlace, machine: Machine, name: string, setup: HookSetup): string {
  return place.form === "plugin"
    ? pluginText(setup)
    : applyChanges(jsonc, "", changesFor(place, machine, name, setup, {}));
}

export function readHooks(place: HookPlace, machine: Machine, name: string): InstalledHooks | undefined {
  const file = hooksFileOf(place, machine, name);
  if (place.form === "plugin") {
    const words = readConfig(file, (text) => parseJson(/^const command = (.*);\r?$/m.exec(text)?.[1] ?? ""));
    return Array.isArray(words) ? { ...setupOf(words.map(String)), missing: [] } : undefined;
  }
  const content = readConfig(file, jsonc.parse);
  const found = eventsOf(place).map(({ name: event }) => {
    const hooks = objectsOf(valueAt(content, ["hooks", event])).flatMap(hooksIn);
    return { event, words: hooks.map((hook) => ownWords(hook, name)).find(Boolean) };
  });
  const words = found.find((hook) => hook.words)?.words;
  return words && { ...setupOf(words), missing: found.flatMap((hook) => (hook.words ? [] : hook.event)) };
}

/** Without a `setup`, it takes the hooks out. Returns the file, if that changed. */
export function writeHooks(place: HookPlace, machine: Machine, name: string, setup: HookSetup | undefined) {
  const file = hooksFileOf(place, machine, name);
  if (place.form !== "plugin") {
    const changed = changeFile(file, jsonc, (content) => changesFor(place, machine, name, setup, content));
    if (changed && place.form === "copilot" && !readConfig(file, jsonc.parse).hooks) rmSync(file);
    return changed ? file : undefined;
  }
  const isOwn = readHooks(place, machine, name) !== undefined;
  if (!setup) {
    if (isOwn) rmSync(file);
    return isOwn ? file : undefined;
  }
  const changed = changeText(file, (before) => {
    if (before && !isOwn) throw new Error("it holds a plugin that Hive did not write");
    return pluginText(setup);
  });
  return changed ? file : undefined;
}
