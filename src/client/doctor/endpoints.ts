/** The notebook's store, as the daemon reaches it: with its credentials, which may not be this shell's. */
import { callTool } from "../commands/call-tool.ts";
import { otherRoot } from "../relay/other-root.ts";
import { type Finding, failed, failedWith, ok, type RunningInstance, skipped, warning } from "./check.ts";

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
