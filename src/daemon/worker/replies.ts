/** Reads the bodies that OpenAI-compatible endpoints send. */
import { unusable } from "./failure.ts";

function field(value: unknown, name: string): unknown {
  return typeof value === "object" && value !== null ? Reflect.get(value, name) : undefined;
}

function list(value: unknown): unknown[] {
  return Array.isArray(value) ? value : [];
}

function string(value: unknown): string {
  return typeof value === "string" ? value : "";
}

function count(value: unknown): number {
  return typeof value === "number" && Number.isSafeInteger(value) && value > 0 ? value : 0;
}

export function complaintIn(body: unknown): string | undefined {
  const error = field(body, "error");
  return string(field(error, "message")) || string(error) || undefined;
}

interface ReadCompletion {
  model: string;
  output: string;
  tokens: number;
  promptTokens: number;
  /** Why the model stopped. */
  ending: string;
}

/** What the body does not say is empty or zero. */
export function readCompletion(body: unknown): ReadCompletion {
  const [choice] = list(field(body, "choices"));
  const content = field(field(choice, "message"), "content");
  const usage = field(body, "usage");
  const parts = list(content).map((part) => string(field(part, "text")));
  return {
    model: string(field(body, "model")),
    output: string(content) || parts.join(""),
    tokens:
      count(field(usage, "total_tokens")) ||
      count(field(usage, "prompt_tokens")) + count(field(usage, "completion_tokens")),
    promptTokens: count(field(usage, "prompt_tokens")),
    ending: string(field(choice, "finish_reason")),
  };
}

export function readVectors(body: unknown, expected: number): Float32Array[] {
  const items = list(field(body, "data"));
  if (items.length !== expected) throw unusable(`it has ${items.length} vectors for ${expected} texts`);
  const byIndex = new Map(items.map((item, place) => [field(item, "index") ?? place, field(item, "embedding")]));
  const vectors = items.map((_, index) => {
    const numbers = list(byIndex.get(index));
    if (numbers.length === 0) throw unusable(`it has no vector for text ${index}`);
    const vector = new Float32Array(numbers.map((value) => (typeof value === "number" ? value : Number.NaN)));
    if (!vector.every(Number.isFinite)) throw unusable("a vector holds something other than finite numbers");
    return vector;
  });
  if (new Set(vectors.map(({ length }) => length)).size > 1) throw unusable("its vectors differ in size");
  return vectors;
}

export function readModels(body: unknown): string[] {
  const items = Array.isArray(body) ? body : field(body, "data");
  if (!Array.isArray(items)) throw unusable("it lists no models");
  return items.map((item) => string(field(item, "id"))).filter(Boolean);
}
