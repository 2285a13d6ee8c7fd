/** Each connected host's entry and hooks. A hook keeps silent when it fails, so this is where that shows. */
import { isDeepStrictEqual } from "node:util";
import { errorMessage } from "../../common/errors.ts";
import { hostStates } from "../../common/host-state.ts";
import type { HostState } from "../../common/protocol/conversations.ts";
import { DAY_MS } from "../../common/time.ts";
import { HOSTS_BY_NAME, type Host, type Machine, thisMachine } from "../hosts/catalog.ts";
import { connectionOf, isRunnable } from "../hosts/connection.ts";
import { commandIn, entryName, hookArguments } from "../hosts/entry.ts";
import { type Finding, failed, failedWith, type Instance, ok, skipped, warning } from "./check.ts";

const minute = (time: string) => `${time.slice(0, 16).replace("T", " ")} UTC`;

interface Subject {
  host: Host;
  machine: Machine;
  /** The name of Hive's entry in the host's configuration. */
  name: string;
  /** The command that connects it. */
  connect: string;
  state: HostState | undefined;
}

function checkHost({ host, machine, name, connect, state }: Subject): Finding[] {
  const { title } = host;
  const { entry, hooks } = connectionOf(host, machine, name);
  const again = `Run \`${connect}${hooks || state?.connected?.hooks ? " --hooks" : ""}\`.`;
  if (!entry) return hooks || state?.connected ? [warning(`${title} no longer has the entry "${name}".`, again)] : [];
  const command = commandIn(entry);
  const programs = [...command.filter((word, at) => at === 0 || word.endsWith("hive.cjs")), ...(hooks?.program ?? [])];
  const gone = programs.find((program) => !isRunnable(program, machine));
  if (gone) return [failed(`${title} runs ${gone}, which does not exist.`, again)];
  if (!hooks && state?.connected?.hooks) return [warning(`${title} no longer has Hive's hooks.`, again)];
  if (!hooks) return [ok(`${title} is connected${host.hooks ? `, without hooks (${connect} --hooks)` : ""}`)];
  if (hooks.missing.length > 0) return [warning(`${title} lacks the hook for ${hooks.missing.join(", ")}.`, again)];
  if (command.length > 0 && !isDeepStrictEqual(hooks.args, hookArguments(entry))) {
    return [failed(`The hooks of ${title} have other settings or another access policy than its entry.`, again)];
  }
  const { lastHook, problem } = state ?? {};
  if (problem && (problem.time > (lastHook?.time ?? "") || Date.now() - Date.parse(problem.time) < DAY_MS)) {
    const opening = `The ${problem.event} hook of ${title} went wrong at ${minute(problem.time)}:`;
    return [failedWith(`${opening} ${problem.message}`, warning)];
  }
  if (!lastHook) return [warning(`No hook of ${title} has run yet.`, host.hooks?.trust ?? `Restart ${title}.`)];
  const recording = hooks.recording.records ? "" : " that do not record";
  return [ok(`${title} is connected, with hooks${recording}; the last ran at ${minute(lastHook.time)}`)];
}

export function checkHosts({ settings, sources }: Instance): Finding[] {
  const machine = thisMachine(settings.home, sources.env);
  const states = hostStates(settings.stateDir);
  const findings = [...HOSTS_BY_NAME].flatMap(([hostName, host]) => {
    const connect = `hive connect ${hostName}${settings.profile && ` --profile ${settings.profile}`}`;
    const state = states.find((known) => known.host === hostName);
    try {
      return checkHost({ host, machine, name: entryName(settings), connect, state });
    } catch (error) {
      return [warning(errorMessage(error), `Until then, Hive cannot tell whether ${host.title} is connected.`)];
    }
  });
  return findings.length > 0 ? findings : [skipped("No host is connected. `hive connect` lists those found here.")];
}
