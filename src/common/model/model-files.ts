/** Where the local sentence model lies, and whether it is whole. The commands and the daemon both ask. */
import { createHash } from "node:crypto";
import { existsSync, readFileSync, statSync } from "node:fs";
import { isAbsolute, join } from "node:path";
import { errorMessage, HiveError } from "../errors.ts";
import { parseFields } from "../json.ts";
import type { Settings } from "../settings/load.ts";

const MODEL_OFF = "off";
export const DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2";
/** In the order of preference. */
export const WEIGHT_FILES = ["onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx"];
export const TOKENIZER_FILES = ["tokenizer.json", "tokenizer_config.json"] as const;
export const POOLING_FILE = "1_Pooling/config.json";
/** Holds the SHA-256 of each downloaded file. It is written last, so a download without it is unfinished. */
export const CHECKSUMS_FILE = "checksums.json";

export interface ModelPlace {
  /** As the setting gives it. */
  name: string;
  folder: string;
  /** `hive model get` fills the folder. Otherwise it is the user's own. */
  fromHub: boolean;
}

/** Undefined when the model is turned off. */
export function modelPlace({ localModel: name, modelDir }: Pick<Settings, "localModel" | "modelDir">) {
  if (name === MODEL_OFF) return undefined;
  const fromHub = !isAbsolute(name);
  return { name, folder: fromHub ? join(modelDir, name) : name, fromHub } satisfies ModelPlace;
}

function weightsFile({ folder }: ModelPlace): string | undefined {
  return WEIGHT_FILES.map((file) => join(folder, file)).find((file) => existsSync(file));
}

/** Changes when the model's files do, and is "" while there are none. It reads no file. */
export function modelStamp(place: ModelPlace): string {
  try {
    const weights = weightsFile(place);
    if (!weights) return "";
    const files = [weights, join(place.folder, place.fromHub ? CHECKSUMS_FILE : TOKENIZER_FILES[0])];
    const stats = files.map((file) => statSync(file));
    return stats.map(({ size, mtimeMs }) => `${size}:${mtimeMs}`).join();
  } catch {
    return "";
  }
}

export function sha256(bytes: Uint8Array): string {
  return createHash("sha256").update(bytes).digest("hex");
}

export function cureFor({ fromHub, folder }: ModelPlace): string {
  return fromHub
    ? "Run `hive model get`."
    : `Put model.onnx, ${TOKENIZER_FILES.join(" and ")} in ${folder}, or change HIVE_LOCAL_MODEL.`;
}

export interface ModelFiles {
  weights: Buffer;
  tokenizer: Buffer;
  tokenizerConfig: Buffer;
  /** A text's vector is that of its first token, and not the mean of all. */
  poolsFirstToken: boolean;
}

/** Reads the model, and holds a downloaded one to its checksums. */
export function readModel(place: ModelPlace): ModelFiles {
  const { folder, fromHub, name } = place;
  try {
    const checksums = fromHub ? parseFields(readFileSync(join(folder, CHECKSUMS_FILE), "utf8")) : undefined;
    const has = (file: string) => (checksums ? file in checksums : existsSync(join(folder, file)));
    const read = (file: string) => {
      const bytes = readFileSync(join(folder, file));
      if (checksums && checksums[file] !== sha256(bytes)) throw new Error(`${file} has the wrong checksum`);
      return bytes;
    };
    return {
      weights: read(WEIGHT_FILES.find(has) ?? "model.onnx"),
      tokenizer: read(TOKENIZER_FILES[0]),
      tokenizerConfig: read(TOKENIZER_FILES[1]),
      poolsFirstToken: has(POOLING_FILE) && parseFields(read(POOLING_FILE).toString()).pooling_mode_cls_token === true,
    };
  } catch (error) {
    throw new HiveError("MODEL_FAILED", `The model ${name} is damaged (${errorMessage(error)}). ${cureFor(place)}`);
  }
}
