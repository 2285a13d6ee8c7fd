/** The port, the service that keeps the daemon on it, and the index as the daemon sees it. */
import { once } from "node:events";
import { createServer } from "node:net";
import { errorCode } from "../../common/errors.ts";
import { VERSION } from "../../common/system/installation.ts";
import { counted } from "../../common/wording.ts";
import { privacyObstacle } from "../../service/supervisors/launchd.ts";
import { serviceState } from "../../service/supervisors/supervisor.ts";
import { HOST } from "../https/pinned-socket.ts";
import { mismatch } from "../settings-mismatch.ts";
import { type Finding, failed, failedWith, type Instance, ok, type RunningInstance, warning } from "./check.ts";
import { ask } from "./endpoints.ts";

const FIRST_UNPRIVILEGED_PORT = 1024;

/** Binds only where a refusal is possible, since a daemon that starts in that moment finds its port taken. */
async function isReserved(port: number): Promise<boolean> {
  if (process.platform !== "win32" && port >= FIRST_UNPRIVILEGED_PORT) return false;
  const server = createServer();
  try {
    await once(server.listen({ host: HOST, port }), "listening");
    server.close();
    return false;
  } catch (error) {
    return errorCode(error) === "EACCES";
  }
}

export async function checkPort({ settings, listener }: Instance): Promise<Finding[]> {
  const { port } = settings;
  if (listener.state === "unverified") return [failedWith(listener.problem)];
  if (listener.state === "down") {
    if (!(await isReserved(port))) return [ok(`${port} is free. No daemon runs; plain \`hive\` starts one on demand.`)];
    const ranges = " `netsh interface ipv4 show excludedportrange protocol=tcp` lists the reserved ones.";
    const cure = `Set HIVE_DAEMON_PORT to another port.${process.platform === "win32" ? ranges : ""}`;
    return [failed(`Port ${port} is privileged or reserved (EACCES).`, cure)];
  }
  const { pid, mode, version } = listener.status;
  const findings = [ok(`${port} is held by your daemon (pid ${pid}, ${mode}), which proved its certificate`)];
  const refusal = mismatch(settings, listener.status);
  if (refusal) findings.push(failedWith(refusal.message));
  if (version !== VERSION) {
    const cure = "Run `hive stop`, then start the daemon from the version that you want.";
    findings.push(warning(`The daemon is version ${version}, and this command is ${VERSION}.`, cure));
  }
  return findings;
}

export async function checkService({ settings, sources }: Instance): Promise<Finding[]> {
  const { installed, supervisor, detail, problem, cure } = await serviceState(settings, sources.env);
  // Hive works without a service, so only an installed one can fail.
  const state = installed && problem ? failed(problem, cure || "Run `hive service install`.") : ok(detail);
  const obstacle = installed && supervisor === "launchd" ? privacyObstacle(settings) : undefined;
  return obstacle ? [state, warning(obstacle.problem, obstacle.cure)] : [state];
}

export async function checkIndex(instance: RunningInstance): Promise<Finding[]> {
  const { ready, index, indexing, watcher } = instance.status;
  if (!ready) return [failed("The daemon finds no vault to index.", "Run `hive init`, or set HIVE_VAULT_PATH.")];
  // The status counts an index that is down as one skipped file. Only vault_health tells the two apart.
  const health = index.skipped === 1 ? await ask(instance, "vault_health") : "";
  const down = /^## index\n- state: down\n(?:- notes: .*\n)?(?:- problem: (.*))?/m.exec(health);
  if (down) {
    const cure = "Check that HIVE_CACHE_DIR is a writable folder with free space, then run `hive restart`.";
    return [failed(`The index is down: ${down[1] ?? "see the daemon's log"}`, cure)];
  }
  const findings = [ok(`${counted(index.notes, "note")}${indexing ? ", still indexing" : ""}`)];
  if (index.skipped > 0) {
    const cure = "Have your assistant call vault_health, which names each file and the reason.";
    findings.push(warning(`Files left out of the index: ${index.skipped}.`, cure));
  }
  if (watcher.problem) {
    const cure = "Put that right and run `hive restart`, or set HIVE_WATCH=poll.";
    findings.push(warning(`Outside edits are noticed late: ${watcher.problem}`, cure));
  }
  return findings;
}
