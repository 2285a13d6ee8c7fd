import { homedir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { getModel } from "../../src/client/model/download.ts";
import { DEFAULT_MODEL, type ModelPlace } from "../../src/common/model/model-files.ts";
import type { Instance } from "./instance.ts";

const POLL_MS = 200;
const MODEL_DIR = process.env.HIVE_MODEL_DIR || join(homedir(), ".cache", "hive-ci", "models");

/** The sentence model is fetched once, to where the tests keep it. */
export async function fetchModel(): Promise<ModelPlace> {
  const place = { name: DEFAULT_MODEL, folder: join(MODEL_DIR, DEFAULT_MODEL), fromHub: true };
  await getModel(place, process.env);
  return place;
}

/** The settings with which an instance uses the sentence model. */
export async function modelSettings(): Promise<NodeJS.ProcessEnv> {
  await fetchModel();
  return { HIVE_MODEL_DIR: MODEL_DIR };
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
