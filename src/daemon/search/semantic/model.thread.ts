/** Runs the sentence model on one core, in ONNX Runtime's WebAssembly build, which reaches no network. */
import { setPriority } from "node:os";
import { type MessagePort, parentPort, workerData } from "node:worker_threads";
import { Tokenizer } from "@huggingface/tokenizers";
import { env, InferenceSession, Tensor } from "onnxruntime-web";
import { errorMessage, HiveError } from "../../../common/errors.ts";
import { type ModelPlace, readModel } from "../../../common/model/model-files.ts";
import { Queue } from "../../async/queue.ts";
import type { ModelAnswer } from "./local-model.ts";

const MAX_TOKENS = 256;
/** Queries run here too, so a busy machine must not starve it. */
const NICENESS = 5;

type Encode = (text: string) => Promise<Float32Array>;

/** The sum of the rows of a matrix. Vectors are compared by their angle, so it serves as their mean. */
function sumOfRows(values: Float32Array, width: number): Float32Array {
  const sum = new Float32Array(width);
  for (let at = 0; at < values.length; at++) sum[at % width] = (sum[at % width] ?? 0) + (values[at] ?? 0);
  return sum;
}

async function load(place: ModelPlace): Promise<Encode> {
  const files = readModel(place);
  const { poolsFirstToken } = files;
  const tokenizer = new Tokenizer(JSON.parse(files.tokenizer.toString()), JSON.parse(files.tokenizerConfig.toString()));
  env.wasm.numThreads = 1;
  env.wasm.wasmPaths = { mjs: new URL("ort-wasm-simd-threaded.mjs", import.meta.url).href };
  env.logLevel = "fatal";
  const session = await InferenceSession.create(files.weights, { logSeverityLevel: 4 });
  return encoderOf(session, tokenizer, poolsFirstToken);
}

/** Apart from `load`, so that the files' bytes are not kept. */
function encoderOf(session: InferenceSession, tokenizer: Tokenizer, poolsFirstToken: boolean): Encode {
  return async (text) => {
    const all: number[] = tokenizer.encode(text).ids;
    const ids = all.length > MAX_TOKENS ? [...all.slice(0, MAX_TOKENS - 1), ...all.slice(-1)] : all;
    const input = (name: string) => {
      const values = name === "input_ids" ? ids : ids.map(() => Number(name === "attention_mask"));
      return new Tensor("int64", BigInt64Array.from(values, BigInt), [1, ids.length]);
    };
    const outputs = await session.run(Object.fromEntries(session.inputNames.map((name) => [name, input(name)])));
    const { data, dims = [] } = outputs.sentence_embedding ?? Object.values(outputs)[0] ?? {};
    const width = dims.at(-1) ?? 0;
    if (!(data instanceof Float32Array) || width < 2) throw new Error("its output is no vector");
    return poolsFirstToken ? data.slice(0, width) : sumOfRows(data, width);
  };
}

function serve(port: MessagePort, place: ModelPlace): void {
  const queue = new Queue();
  let loading: Promise<Encode> | undefined;
  async function answer(texts: readonly string[]): Promise<ModelAnswer> {
    try {
      loading ??= load(place);
      const encode = await loading;
      const vectors: Float32Array[] = [];
      for (const text of texts) vectors.push(await encode(text));
      return { vectors };
    } catch (error) {
      const cause = errorMessage(error);
      return { failure: error instanceof HiveError ? cause : `The model ${place.name} cannot run here (${cause}).` };
    }
  }
  port.on("message", (texts: string[]) => queue.run(async () => port.postMessage(await answer(texts))));
}

try {
  // On Linux a priority belongs to one thread. Elsewhere this would slow the whole daemon.
  if (process.platform === "linux") setPriority(NICENESS);
} catch {
  // The daemon already runs at a lower priority, or may not change it.
}
if (parentPort) serve(parentPort, workerData);
