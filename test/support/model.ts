/** The real sentence model, which is fetched once before any test runs. */
import { homedir } from "node:os";
import { join } from "node:path";
import { getModel } from "../../src/client/model/download.ts";
import { DEFAULT_MODEL, modelPlace } from "../../src/common/model/model-files.ts";

export default async function setup(project) {
  const modelDir = process.env.HIVE_MODEL_DIR || join(homedir(), ".cache", "hive-ci", "models");
  // Throwing here would also stop the tests that need no model. Those that need it fail, and say why.
  const failure = await getModel(modelPlace({ localModel: DEFAULT_MODEL, modelDir }), process.env).then(
    () => undefined,
    (error) => error.message,
  );
  project.provide("model", { modelDir, failure });
}
