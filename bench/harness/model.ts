import { homedir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { getModel } from "../../src/client/model/download.ts";
import { DEFAULT_MODEL, modelPlace } from "../../src/common/model/model-files.ts";
import type { Instance } from "./instance.ts";

const POLL_MS = 200;

/** The settings with which an instance uses the sentence model. It is fetched once, to where the tests keep it. */
export async function modelSettings(): Promise<NodeJS.ProcessEnv> {
  const modelDir = process.env.HIVE_MODEL_DIR || join(homedir(), ".cache", "hive-ci", "models");
  const place = modelPlace({ localModel: DEFAULT_MODEL, modelDir });
  if (place) await getModel(place, process.env);
  return { HIVE_MODEL_DIR: modelDir };
}

/** Resolves once every passage has its vector. */
export async function untilEmbedded(hive: Instance): Promise<void> {
  for (;;) {
    const { embedding, embeddings } = await hive.status();
    if (embeddings.problem) throw new Error(embeddings.problem);
    if (!embedding && embeddings.embedded === embeddings.total) return;
    await sleep(POLL_MS);
  }
}
