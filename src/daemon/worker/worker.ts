/** Asks OpenAI-compatible endpoints for completions and embeddings. No key is in anything that it returns or throws. */
import type { Logger } from "pino";
import type { Settings } from "../../common/settings/load.ts";
import { type Endpoint, endpointsOf } from "./endpoints.ts";
import { ModelError, unusable } from "./failure.ts";
import { isStandIn, keyMask, type ModelRequest, Provider } from "./provider.ts";
import { readCompletion, readModels, readVectors } from "./replies.ts";
import { type ModelTotals, ModelUsage, type Totals } from "./usage.ts";

const MAX_BODY_BYTES = 8 * 1024 * 1024;
/** Room for 8,192 dimensions in indented JSON. */
const MAX_VECTOR_BYTES = 320 * 1024;
const MAX_MODEL_NAME = 200;
const PROBE_TIMEOUT_S = 10;
const NEWER_LIMIT = "max_completion_tokens";
/** No model's context is smaller, so a lower count has another cause, such as a cached prompt. */
const SMALLEST_CONTEXT_TOKENS = 500;
/** No tokenizer takes less than one token for a word, or for three characters of a script without spaces. */
const AT_LEAST_A_TOKEN = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]{1,3}|[\p{L}\p{M}\p{N}]{1,15}/gu;
const BROKEN_ENDINGS = new Map([
  ["error", "The model broke off its answer with an error. Try again later."],
  ["content_filter", "The provider's content filter stopped the answer. Reword the request, or use another model."],
]);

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

/** Ollama drops the start of a prompt that is longer than its context, and answers as if it had read all of it. */
function requireWholePrompt(tokensRead: number, prompt: string): void {
  if (tokensRead < SMALLEST_CONTEXT_TOKENS) return;
  let fewest = 0;
  for (const _ of prompt.matchAll(AT_LEAST_A_TOKEN)) if (++fewest > tokensRead) break;
  if (fewest <= tokensRead) return;
  throw new ModelError(
    "MODEL_FAILED",
    `The model read only ${tokensRead} tokens of a longer prompt. Send less, or give the model a longer context (for Ollama, OLLAMA_CONTEXT_LENGTH).`,
  );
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
  private readonly refusingMaxTokens = new Set<string>();

  constructor({ settings, log }: { settings: Settings; log: Logger }) {
    this.endpoints = endpointsOf(settings);
    const { url, model } = this.endpoints.worker;
    this.target = { url, model };
    this.configured = url !== "" && model !== "";
    const keys = [settings.workerApiKey, settings.embedApiKey];
    // A placeholder key may be an ordinary word in notes and answers, so it is masked only in the endpoint's errors.
    this.mask = keyMask(keys.filter((key) => !isStandIn(key)));
    this.timeoutS = settings.httpTimeoutS;
    this.log = log;
    this.provider = new Provider(keyMask(keys));
    this.spent = new ModelUsage(settings, log);
  }

  /** Counted in usage and against the budget. Throws a ModelError, or the signal's reason. */
  async chat(request: ChatRequest): Promise<Completion> {
    const { prompt, system = "", maxTokens, task, timeoutS = this.timeoutS, signal } = request;
    const endpoint = request.synthesis ? this.endpoints.synthesis : this.endpoints.worker;
    const asked = request.model || endpoint.model;
    requireSet(endpoint, asked);
    signal.throwIfAborted();
    const messages = [...(system ? [{ role: "system", content: system }] : []), { role: "user", content: prompt }];
    const body = { model: asked, messages, stream: false };

    const promptTokens = estimateTokens(JSON.stringify(messages));
    const reservation = this.spent.reserve(this.modelName(asked), task, promptTokens + maxTokens);
    const started = performance.now();
    const exchange = { endpoint, route: "/chat/completions", body, maxBytes: MAX_BODY_BYTES, timeoutS, signal };
    const answer = await this.askWithLimit(exchange, asked, maxTokens).then(readCompletion, (error) => {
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
    const broken = BROKEN_ENDINGS.get(answer.ending);
    if (broken) throw new ModelError("MODEL_FAILED", broken);
    requireWholePrompt(answer.promptTokens, `${system} ${prompt}`);
    const cut = answer.ending === "length";
    if (answer.output.trim()) return { ...spent, output: this.mask(answer.output), cut };
    if (!cut) throw unusable("it holds no text");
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

  /** Reasoning models at OpenAI and Azure refuse max_tokens, and many other servers ignore its successor. */
  private async askWithLimit(exchange: ModelRequest, model: string, maxTokens: number): Promise<unknown> {
    const ask = (limit: string) => this.provider.ask({ ...exchange, body: { ...exchange.body, [limit]: maxTokens } });
    const { url } = exchange.endpoint;
    if (new URL(url).hostname !== "api.openai.com" && !this.refusingMaxTokens.has(`${url} ${model}`)) {
      try {
        return await ask("max_tokens");
      } catch (error) {
        const namesSuccessor =
          error instanceof ModelError && error.status === 400 && error.message.includes(NEWER_LIMIT);
        if (!namesSuccessor) throw error;
        this.refusingMaxTokens.add(`${url} ${model}`);
      }
    }
    return ask(NEWER_LIMIT);
  }

  private modelName(name: string): string {
    return this.mask(name)
      .replace(/\p{Cc}+/gu, " ")
      .slice(0, MAX_MODEL_NAME);
  }
}
