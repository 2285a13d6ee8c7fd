/** The store and the worker as the daemon reaches them: with its keys and proxies, which may not be this shell's. */
import { errorMessage } from "../../common/errors.ts";
import { callTool } from "../commands/call-tool.ts";
import { otherRoot } from "../settings-mismatch.ts";
import { type Finding, failed, failedWith, ok, type RunningInstance, skipped, warning } from "./check.ts";

/** A tool's text, or why there is none. It starts no daemon. */
export function ask({ sources: { env, flags } }: RunningInstance, tool: string): Promise<string> {
  const sources = () => ({ env, flags: { ...flags, tools: "vault" } });
  return callTool({ sources }, tool, {}, { onDemand: false }).then(({ texts }) => texts[0] ?? "", errorMessage);
}

const PATIENCE_S = 45;

async function checkStore({ sources: { env, flags }, status }: RunningInstance): Promise<Finding> {
  const { store } = status.notebook;
  const sources = () => ({ env, flags: { ...flags, tools: "notes" } });
  const signal = AbortSignal.timeout(PATIENCE_S * 1000);
  const reply = await callTool({ sources }, "notes_log", { limit: 1 }, { onDemand: false, signal }).catch((error) => {
    if (!signal.aborted) throw error;
  });
  if (!reply)
    return warning(`${store} was not read within ${PATIENCE_S} s.`, "Run `hive notes log`, which waits longer.");
  const { code, message, commits } = reply.structured;
  if (!reply.isError) {
    return ok(`${store} is usable${Array.isArray(commits) && commits.length === 0 ? ", and has no commits yet" : ""}`);
  }
  if (code === "INVALID_REQUEST") {
    return String(message).includes("(HIVE_TOOLS)") ? skipped(String(message)) : failedWith(String(message));
  }
  const cure =
    code === "STORAGE_INTEGRITY"
      ? "Check that this is the store you mean, and restore it from a backup if it is damaged."
      : "Check the daemon's notebook settings and credentials, then run `hive restart`. `hive notes policy` prints the rights that a bucket needs.";
  return failed(`${store}: ${message}`, cure);
}

export async function checkNotebook(instance: RunningInstance): Promise<Finding[]> {
  if (!instance.status.notebook) return [skipped("This daemon's version has no notebook.")];
  const refusal = otherRoot(instance.settings, instance.status);
  return [await checkStore(instance), ...(refusal ? [failedWith(refusal.message)] : [])];
}

export async function checkWorker(instance: RunningInstance): Promise<Finding[]> {
  const { worker: url } = instance.status.binding;
  if (!url) return [ok("None is set. HIVE_WORKER_BASE_URL and HIVE_WORKER_MODEL add one.")];
  const text = await ask(instance, "worker_status");
  const field = (label: string) => new RegExp(`^- ${label}: (.*)$`, "m").exec(text)?.[1];
  const [reachable, model = "", budget = ""] = ["Reachable", "Model", "Budget"].map(field);
  if (reachable === undefined) return [skipped(`The daemon gave no worker status: ${text}`)];
  if (reachable !== "yes") {
    const cure = `Start the server at ${url}, or correct HIVE_WORKER_BASE_URL and HIVE_WORKER_API_KEY and run \`hive restart\`.`;
    return [failed(reachable.replace(/^NO\. /, ""), cure)];
  }
  if (model.startsWith("none (")) {
    return [warning(`${url} answers, but no model is set.`, "Set HIVE_WORKER_MODEL, and run `hive restart`.")];
  }
  if (budget.startsWith("0 of ")) {
    return [warning("This month's tokens are spent.", "Raise HIVE_WORKER_MONTHLY_TOKENS, and run `hive restart`.")];
  }
  return [ok(`${url} answers; the model is ${model}`)];
}
