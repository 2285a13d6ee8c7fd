import { HiveError } from "../../common/errors.ts";
import { modelPlace } from "../../common/model/model-files.ts";
import type { EmbeddingStatus } from "../../common/protocol/daemon.ts";
import type { Settings } from "../../common/settings/load.ts";
import { UsageError } from "../command-line.ts";
import { probe } from "../https/client.ts";
import { getModel, modelProblem } from "../model/download.ts";
import { addSettingFlags, type DefineCommand, INSTANCE } from "./command.ts";

const OFF = "The local model is off (HIVE_LOCAL_MODEL), so search goes by words alone.";

function onDisk(settings: Settings): { state: EmbeddingStatus["state"]; text: string } {
  const place = modelPlace(settings);
  if (settings.embedBaseUrl) {
    return {
      state: "endpoint",
      text: `Search uses the model ${settings.embedModel} at the embeddings endpoint (HIVE_EMBED_BASE_URL).`,
    };
  }
  if (!place) return { state: "off", text: OFF };
  const problem = modelProblem(place);
  if (!problem) return { state: "ready", text: `The model ${place.name} is ready, in ${place.folder}.` };
  return { state: "missing", text: `Search goes by words alone. ${problem}` };
}

function inDaemon({ state, embedded, total, loaded, problem }: EmbeddingStatus): string {
  if (state === "off") return "The daemon runs without a model. Run `hive restart`.";
  if (state === "missing" || state === "failed") return `The daemon says: ${problem}`;
  const memory = state === "ready" ? ` The model is ${loaded ? "" : "not "}in memory.` : "";
  return `${embedded} of ${total} passages are embedded.${memory}${problem ? ` ${problem}` : ""}`;
}

export const define: DefineCommand = (command, context) => {
  command.argument("[action]", "`get` downloads the model, or mends it. Without an action, its state is shown");
  addSettingFlags(command, INSTANCE).action(async (action: string | undefined) => {
    const settings = context.settings();
    if (action === "get") {
      const place = modelPlace(settings);
      if (!place) throw new HiveError("INVALID_REQUEST", `${OFF} Remove that setting, or name a model in it.`);
      return context.print(await getModel(place, context.env));
    }
    if (action !== undefined && action !== "status")
      throw new UsageError(`Unknown action '${action}'. Run \`hive model\` or \`hive model get\`.`);
    const { state, text } = onDisk(settings);
    context.print(text);
    // A daemon of an earlier release reports nothing of this.
    const embeddings = (await probe(settings).catch(() => undefined))?.embeddings;
    if (embeddings && (state === "ready" || state === "endpoint")) context.print(inDaemon(embeddings));
  });
};
