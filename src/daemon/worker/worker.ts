/** Asks OpenAI-compatible endpoints for completions and embeddings. No key is in anything that it returns or throws. */
import type { Logger } from "pino";
import type { Settings } from "../../common/settings/load.ts";
import { type Endpoint, endpointsOf } from "./endpoints.ts";
import { ModelError, unusable } from "./failure.ts";
import { keyMask, Provider } from "./provider.ts";
import { readCompletion, readModels, readVectors } from "./replies.ts";
import { type ModelTotals, ModelUsage, type Totals } from "./usage.ts";

const MAX_BODY_BYTES = 8 * 1024 * 1024;
/** Room for 8,192 dimensions in indented JSON. */
const MAX_VECTOR_BYTES = 320 * 1024;
const MAX_MODEL_NAME = 200;
const PROBE_TIMEOUT_S = 10;

export interface ChatRequest {
  prompt: string;
  system?: string;
  model?: string;
  maxTokens: number;
  /** What the request is for, in the usage table. */
  task: string;
  /** Asks the synthesis model, at the embeddings endpoint. */
  synthesis?: boolean;
  /** Replaces HIVE_HTTP_TIMEOUT. */
  timeoutS?: number;
  signal: AbortSignal;
}

export interface Completion {
  model: string;
  output: string;
  tokens: number;
  durationMs: number;
  /** The model stopped at `maxTokens`. */
  cut: boolean;
}

/** On the high side for prose, which takes about four bytes a token. */
function estimateTokens(text: string): number {
  return Math.ceil(Buffer.byteLength(text) / 3);
}

function requireSet({ url, names }: Endpoint, model: string): void {
  const missing = [url ? "" : names.url, model ? "" : names.model].filter(Boolean).join(" and ");
  if (missing) throw new ModelError("MODEL_UNAVAILABLE", `No model is configured. Set ${missing}.`);
}

export class ModelClient {
  /** Delegated tasks have an endpoint and a model. */
  readonly configured: boolean;
  /** Where delegated tasks go. */
  readonly target: { url: string; model: string };
  readonly mask: (text: string) => string;
  private readonly endpoints: ReturnType<typeof endpointsOf>;
  private readonly timeoutS: number;
  private readonly log: Logger;
  private readonly provider: Provider;
  private readonly spent: ModelUsage;

  constructor({ settings, log }: { settings: Settings; log: Logger }) {
    this.endpoints = endpointsOf(settings);
    const { url, model } = this.endpoints.worker;
    this.target = { url, model };
    this.configured = url !== "" && model !== "";
    this.mask = keyMask([settings.workerApiKey, settings.embedApiKey]);
    this.timeoutS = settings.httpTimeoutS;
    this.log = log;
    this.provider = new Provider(this.mask);
    this.spent = new ModelUsage(settings, log);
  }

  /** Counted in usage and against the budget. Throws a ModelError, or the signal's reason. */
  async chat(request: ChatRequest): Promise<Completion> {
    const { prompt, system = "", maxTokens, task, timeoutS = this.timeoutS, signal } = request;
    const endpoint = request.synthesis ? this.endpoints.synthesis : this.endpoints.worker;
    const asked = request.model || endpoint.model;
    requireSet(endpoint, asked);
    signal.throwIfAborted();
    // OpenAI's reasoning models refuse max_tokens, and many other servers ignore its successor.
    const limit = new URL(endpoint.url).hostname === "api.openai.com" ? "max_completion_tokens" : "max_tokens";
    const messages = [...(system ? [{ role: "system", content: system }] : []), { role: "user", content: prompt }];
    const body = { model: asked, messages, [limit]: maxTokens, stream: false };

    const promptTokens = estimateTokens(JSON.stringify(messages));
    const reservation = this.spent.reserve(this.modelName(asked), task, promptTokens + maxTokens);
    const started = performance.now();
    const exchange = { endpoint, route: "/chat/completions", body, maxBytes: MAX_BODY_BYTES, timeoutS, signal };
    const answer = await this.provider.ask(exchange).then(readCompletion, (error) => {
      const failure = error instanceof ModelError ? error : undefined;
      if (failure && !failure.mayHaveRun) reservation.release();
      if (failure) this.log.warn({ task, reason: failure.message }, "a model request failed");
      throw error;
    });
    const spent = {
      model: this.modelName(answer.model || asked),
      tokens: answer.tokens || promptTokens + (answer.output ? estimateTokens(answer.output) : maxTokens),
      durationMs: Math.round(performance.now() - started),
    };
    reservation.settle(spent);
    if (answer.output.trim()) return { ...spent, output: this.mask(answer.output), cut: answer.cut };
    if (!answer.cut) throw unusable("it holds no text");
    throw new ModelError("MODEL_FAILED", `The model used its ${maxTokens} tokens before it answered. Allow it more.`);
  }

  /** One request. The vectors are in the order of `texts`. Throws a ModelError, or the signal's reason. */
  async embed(texts: readonly string[], signal: AbortSignal): Promise<Float32Array[]> {
    const endpoint = this.endpoints.embeddings;
    requireSet(endpoint, endpoint.model);
    if (texts.length === 0) return [];
    const answer = await this.provider.ask({
      endpoint,
      route: "/embeddings",
      body: { model: endpoint.model, input: texts, encoding_format: "float" },
      maxBytes: Math.max(MAX_BODY_BYTES, texts.length * MAX_VECTOR_BYTES),
      timeoutS: this.timeoutS,
      signal,
    });
    return readVectors(answer, texts.length);
  }

  /** What the worker's endpoint offers. It must have one. */
  async models(signal: AbortSignal): Promise<string[]> {
    const timeoutS = Math.min(this.timeoutS, PROBE_TIMEOUT_S);
    const exchange = { endpoint: this.endpoints.worker, route: "/models", maxBytes: MAX_BODY_BYTES, timeoutS, signal };
    return readModels(await this.provider.ask(exchange)).map((name) => this.modelName(name));
  }

  /** This month's chat requests. One under way counts with what it reserved. */
  usage(): Totals {
    return this.spent.totals();
  }

  usageByModel(): ModelTotals[] {
    return this.spent.byModel();
  }

  /** Aborts what is under way. */
  async close(): Promise<void> {
    await this.provider.close();
    this.spent.close();
  }

  private modelName(name: string): string {
    return this.mask(name)
      .replace(/\p{Cc}+/gu, " ")
      .slice(0, MAX_MODEL_NAME);
  }
}
