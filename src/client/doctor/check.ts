/** What a check is given, and what it gives back. A check starts no daemon and changes nothing. */

import type { StatusReport } from "../../common/protocol/daemon.ts";
import type { Settings } from "../../common/settings/load.ts";
import type { SettingSources } from "../relay/reconnect.ts";
import type { Listener } from "./listener.ts";

export type Finding =
  { status: "ok" | "skipped"; detail: string } | { status: "warning" | "failed"; detail: string; cure: string };

export interface Instance {
  sources: SettingSources;
  settings: Settings;
  listener: Listener;
}

export interface RunningInstance extends Instance {
  status: StatusReport;
}

type Run<Given> = (given: Given) => Finding[] | Promise<Finding[]>;

/** A check is skipped when what it `needs` cannot be had. */
export type Check = { name: string } & (
  | { needs: "nothing"; run: Run<SettingSources> }
  | { needs: "settings"; run: Run<Instance> }
  | { needs: "daemon"; run: Run<RunningInstance> }
);

export const ok = (detail: string): Finding => ({ status: "ok", detail });
export const skipped = (detail: string): Finding => ({ status: "skipped", detail });
export const warning = (detail: string, cure: string): Finding => ({ status: "warning", detail, cure });
export const failed = (detail: string, cure: string): Finding => ({ status: "failed", detail, cure });

/** Takes apart the message of a `HiveError`, whose last sentence is the next step. */
export function failedWith(message: string): Finding {
  const [, detail = message, cure = "Put that right, and run `hive doctor` again."] =
    /^(.*\.) ([A-Z].*)$/s.exec(message) ?? [];
  return failed(detail, cure);
}
