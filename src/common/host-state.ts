/** What is known of each host, in small files of the state folder, because a hook must leave word also with no daemon. */
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { isAbsent } from "./errors.ts";
import { parseFields } from "./json.ts";
import type { HostState } from "./protocol/conversations.ts";

type Fact = Exclude<keyof HostState, "host">;

const folderIn = (stateDir: string) => join(stateDir, "hosts");

/** Each fact has a file of its own, so that hooks which run at once need no lock. */
export function recordHostFact<Name extends Fact>(
  stateDir: string,
  host: string,
  fact: Name,
  value: Omit<NonNullable<HostState[Name]>, "time">,
): void {
  mkdirSync(folderIn(stateDir), { recursive: true, mode: 0o700 });
  const text = JSON.stringify({ time: new Date().toISOString(), ...value });
  writeFileSync(join(folderIn(stateDir), `${host}.${fact}.json`), text, { mode: 0o600 });
}

export function removeHostFacts(stateDir: string, host: string): void {
  for (const fact of ["connected", "lastHook", "problem"] satisfies Fact[]) {
    rmSync(join(folderIn(stateDir), `${host}.${fact}.json`), { force: true });
  }
}

export function hostStates(stateDir: string): HostState[] {
  const states = new Map<string, HostState>();
  try {
    for (const name of readdirSync(folderIn(stateDir)).sort()) {
      const [host = "", fact] = name.split(".");
      const { time, event, message, hooks, recording } = parseFields(readFileSync(join(folderIn(stateDir), name)));
      // A file that is being written holds nothing yet.
      if (typeof time !== "string") continue;
      const state = states.get(host) ?? { host };
      states.set(host, state);
      if (fact === "connected") state.connected = { time, hooks: hooks === true, recording: recording === true };
      if (fact === "lastHook") state.lastHook = { time, event: String(event) };
      if (fact === "problem") state.problem = { time, event: String(event), message: String(message) };
    }
  } catch (error) {
    if (!isAbsent(error)) throw error;
  }
  return [...states.values()];
}
