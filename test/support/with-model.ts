import { inject } from "vitest";
import { DEFAULT_MODEL } from "../../src/common/model/model-files.ts";

/** The settings with which a daemon uses the real model. The folder is shared, so a test that damages it takes a copy. */
export function modelEnv() {
  const { modelDir, failure } = inject("model");
  if (failure) throw new Error(failure);
  return { HIVE_MODEL_DIR: modelDir, HIVE_LOCAL_MODEL: DEFAULT_MODEL };
}
