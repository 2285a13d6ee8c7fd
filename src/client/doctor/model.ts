import { modelPlace } from "../../common/model/model-files.ts";
import { modelProblem } from "../model/download.ts";
import { type Finding, failedWith, type Instance, ok, skipped, warning } from "./check.ts";

/** Search works without a model, so nothing here is a failure. */
export function checkModel({ settings, listener }: Instance): Finding[] {
  const place = settings.embedBaseUrl ? undefined : modelPlace(settings);
  if (!place && !settings.embedBaseUrl) return [skipped("The local model is off, so search goes by words alone.")];
  const onDisk = place && modelProblem(place);
  if (onDisk) return [failedWith(`Search goes by words alone. ${onDisk}`, warning)];
  // A daemon of an earlier release reports nothing of this.
  const running = listener.state === "healthy" ? listener.status.embeddings : undefined;
  if (running?.problem) return [warning(running.problem, "Search by words still works. `hive model` shows the state.")];
  const progress = running ? `; ${running.embedded} of ${running.total} passages are embedded` : "";
  return [ok(`${place?.name ?? `${settings.embedModel} at the embeddings endpoint`}${progress}`)];
}
