/** What `hive hook` sends to the daemon, or keeps on disk for the next one. */
import { isAbsolute, join, relative, sep } from "node:path";
import { realPath } from "../instance.ts";
import { path } from "../settings/kinds.ts";
import { looseName } from "../wording.ts";
import type { AccessRules } from "./daemon.ts";

/** POST, behind the bearer token. The body is a `HookRequest`, and the answer a `HookAnswer`. */
export const HOOK_ROUTE = "/hook";

export const HOOK_EVENTS = ["start", "prompt", "failure", "turn", "end"] as const;
export type HookEvent = (typeof HOOK_EVENTS)[number];

/** Why a conversation starts. With `compacting`, the host is about to compact, and reads no answer. */
export const START_CAUSES = ["new", "resumed", "compacted", "compacting"] as const;

/** What a host said, in the same form for all hosts. A text that the event does not have is empty. */
export interface HookInput {
  /** The host's id for the conversation. */
  session: string;
  cwd: string;
  cause: (typeof START_CAUSES)[number];
  prompt: string;
  /** The transcript's last prompt, for a turn whose prompt no hook has seen. */
  transcriptPrompt: string;
  error: string;
  answer: string;
  files: string[];
}

export interface HookRequest extends HookInput {
  /** The daemon may get a request both directly and from the disk, and records it once. */
  id: string;
  host: string;
  event: HookEvent;
  time: string;
  /** When the hook stops waiting, in milliseconds since the epoch. */
  deadline: number;
  rules: AccessRules;
  /** The vault that the hook was told to use, if it was. */
  vault?: string | undefined;
  tells: boolean;
  records: boolean;
  noRecordIn: readonly string[];
}

export interface HookAnswer {
  /** What to put before the model. Usually nothing. */
  text: string;
}

/** Holds a JSON file for each request that no daemon took. Their names sort by time. */
export function spoolFolder(stateDir: string): string {
  return join(stateDir, "hook-spool");
}

/**
 * Whether any of these places is one that the user keeps unrecorded. A full path covers all that is below it, and a
 * name covers every folder of that name, since to record too little is the smaller harm. Of a name such as
 * `projects/api` the last part counts, because the scope before it is no folder's name.
 */
export function isUnrecorded(noRecordIn: readonly string[], places: readonly string[], home: string): boolean {
  const parts = (name: string) =>
    name
      .split(/[\\/:]/)
      .filter(Boolean)
      .map(looseName);
  const covers = (entry: string, place: string) =>
    isAbsolute(entry)
      ? isAbsolute(place) && relative(entry, place).split(sep)[0] !== ".." && !isAbsolute(relative(entry, place))
      : parts(place).includes(parts(entry).at(-1) ?? "");
  const entries = noRecordIn.map((entry) =>
    /^[~/\\]|^[a-z]:/i.test(entry) ? realPath(path.parse(entry, home)) : entry,
  );
  return entries.some((entry) => places.some((place) => covers(entry, isAbsolute(place) ? realPath(place) : place)));
}

/** The element around all that a hook tells. */
export const RECALLED_TAG = "hive-recalled";

const INJECTED = [RECALLED_TAG, "hook_context", "session_context", "system-reminder"];

/** Takes out what Hive or the host put into a message, so that no memory is recorded again as the user's words. */
export function withoutInjections(text: string): string {
  let rest = text;
  for (const tag of INJECTED) {
    const [first = "", ...opened] = rest.split(`<${tag}>`);
    const closing = `</${tag}>`;
    const kept = opened.map((part) =>
      part.includes(closing) ? part.slice(part.indexOf(closing) + closing.length) : `<${tag}>${part}`,
    );
    rest = first + kept.join("");
  }
  return rest.trim();
}
