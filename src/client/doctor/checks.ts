/** The table of checks. To add one, write its function and give it a row. */
import { errorMessage } from "../../common/errors.ts";
import { loadSettings } from "../../common/settings/load.ts";
import type { SettingSources } from "../relay/reconnect.ts";
import { type Check, type Finding, failedWith, type Instance, skipped } from "./check.ts";
import { checkIndex, checkPort, checkService } from "./daemon.ts";
import { checkNotebook, checkWorker } from "./endpoints.ts";
import { checkHosts } from "./hosts.ts";
import { checkCredentials, checkNativeModules, checkNode } from "./installation.ts";
import { examineListener } from "./listener.ts";
import { checkModel } from "./model.ts";
import { checkSettings } from "./settings.ts";
import { checkGit, checkVault } from "./vault.ts";

const CHECKS: readonly Check[] = [
  { name: "node", needs: "nothing", run: () => checkNode(process.versions.node) },
  { name: "modules", needs: "nothing", run: checkNativeModules },
  { name: "settings", needs: "nothing", run: checkSettings },
  { name: "vault", needs: "settings", run: checkVault },
  { name: "git", needs: "settings", run: checkGit },
  { name: "port", needs: "settings", run: checkPort },
  { name: "credentials", needs: "settings", run: checkCredentials },
  { name: "service", needs: "settings", run: checkService },
  { name: "hosts", needs: "settings", run: checkHosts },
  { name: "model", needs: "settings", run: checkModel },
  { name: "index", needs: "daemon", run: checkIndex },
  { name: "worker", needs: "daemon", run: checkWorker },
  { name: "notebook", needs: "daemon", run: checkNotebook },
];

export type CheckResult = Finding & { check: string };

async function findInstance(sources: SettingSources): Promise<Instance | undefined> {
  let settings: Instance["settings"];
  try {
    settings = loadSettings(sources.env, sources.flags);
  } catch {
    // The settings check reports why they cannot be loaded.
    return undefined;
  }
  const listener = await examineListener(settings).catch((error) => ({
    state: "down" as const,
    problem: errorMessage(error),
  }));
  return { sources, settings, listener };
}

async function runCheck(check: Check, sources: SettingSources, instance: Instance | undefined): Promise<Finding[]> {
  if (check.needs === "nothing") return check.run(sources);
  if (!instance) return [skipped("Needs valid settings.")];
  if (check.needs === "settings") return check.run(instance);
  if (instance.listener.state !== "healthy") return [skipped("Needs a running daemon.")];
  return check.run({ ...instance, status: instance.listener.status });
}

/** Runs every check. One that throws has failed, and the others still run. */
export async function examine(sources: SettingSources, onCheck: (name: string) => void): Promise<CheckResult[]> {
  const instance = await findInstance(sources);
  const results: CheckResult[] = [];
  for (const check of CHECKS) {
    onCheck(check.name);
    const findings = await runCheck(check, sources, instance).catch((error) => [failedWith(errorMessage(error))]);
    results.push(...findings.map((finding) => ({ check: check.name, ...finding })));
  }
  return results;
}
