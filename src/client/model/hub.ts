/** Asks Hugging Face, or the mirror in HF_ENDPOINT, which files a model has, and fetches them. */
import { EnvHttpProxyAgent, fetch, type Response } from "undici";
import * as z from "zod";
import { HiveError } from "../../common/errors.ts";
import { DEFAULT_MODEL, POOLING_FILE, TOKENIZER_FILES, WEIGHT_FILES } from "../../common/model/model-files.ts";
import type { Environment } from "../../common/settings/load.ts";

export interface HubFile {
  path: string;
  size: number;
  /** A large file is known by its SHA-256, and a small one by its id in git. */
  digest: { sha256: string } | { gitBlob: string };
}

/** The default model is pinned, so that nothing at the hub can change what is run. */
const DEFAULT_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9";
const DEFAULT_FILES: HubFile[] = [
  {
    path: "tokenizer_config.json",
    size: 366,
    digest: { sha256: "9261e7d79b44c8195c1cada2b453e55b00aeb81e907a6664974b4d7776172ab3" },
  },
  {
    path: "tokenizer.json",
    size: 711_661,
    digest: { sha256: "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0" },
  },
  {
    path: "onnx/model_quantized.onnx",
    size: 22_972_370,
    digest: { sha256: "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1" },
  },
];

const CONNECT_MS = 10_000;
const SILENCE_MS = 30_000;
/** WebAssembly has 4 GB of memory, and holds the weights several times over. */
const MAX_BYTES = 2 ** 30;

const Tree = z.array(
  z.object({ path: z.string(), size: z.number(), oid: z.string(), lfs: z.object({ oid: z.string() }).optional() }),
);

export class Hub {
  readonly url: string;
  private readonly agent: EnvHttpProxyAgent;

  constructor(env: Environment) {
    this.url = (env.HF_ENDPOINT || "https://huggingface.co").replace(/\/+$/, "");
    this.agent = new EnvHttpProxyAgent({
      connect: { timeout: CONNECT_MS },
      headersTimeout: SILENCE_MS,
      bodyTimeout: SILENCE_MS,
    });
  }

  async filesOf(model: string): Promise<HubFile[]> {
    if (model === DEFAULT_MODEL) return DEFAULT_FILES;
    const listed = Tree.parse(await (await this.get(`api/models/${model}/tree/main?recursive=true`)).json());
    const byPath = new Map(listed.map((file) => [file.path, file]));
    const weights = WEIGHT_FILES.find((path) => (byPath.get(path)?.size ?? MAX_BYTES) < MAX_BYTES);
    if (!weights || !TOKENIZER_FILES.every((path) => byPath.has(path))) {
      const needed = `onnx/model_quantized.onnx or model.onnx below 1 GB, and ${TOKENIZER_FILES.join(" and ")}`;
      throw new HiveError(
        "NOT_FOUND",
        `${model} lacks what Hive needs: ${needed}. Name an ONNX model in HIVE_LOCAL_MODEL.`,
      );
    }
    return [...TOKENIZER_FILES, POOLING_FILE, weights]
      .flatMap((path) => byPath.get(path) ?? [])
      .map(({ path, size, oid, lfs }) => ({ path, size, digest: lfs ? { sha256: lfs.oid } : { gitBlob: oid } }));
  }

  async *content(model: string, path: string): AsyncGenerator<Uint8Array> {
    const revision = model === DEFAULT_MODEL ? DEFAULT_REVISION : "main";
    yield* (await this.get(`${model}/resolve/${revision}/${path}`)).body ?? [];
  }

  close(): Promise<void> {
    return this.agent.destroy();
  }

  private async get(route: string): Promise<Response> {
    const response = await fetch(`${this.url}/${route}`, { dispatcher: this.agent });
    if (response.ok) return response;
    const isUnknown = [401, 403, 404].includes(response.status);
    throw new Error(`HTTP ${response.status}${isUnknown ? ": it has no such public model" : ""}`);
  }
}
