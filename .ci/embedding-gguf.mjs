// Writes all-MiniLM-L6-v2 as a GGUF file for llama.cpp, whose own converter needs PyTorch. Takes the file's path.
import { renameSync, writeFileSync } from "node:fs";

const MODEL = `${process.env.HF_ENDPOINT || "https://huggingface.co"}/sentence-transformers/all-MiniLM-L6-v2/resolve/main`;
const ALIGNMENT = 32;
const NAMES = {
  "embeddings.word_embeddings": "token_embd",
  "embeddings.token_type_embeddings": "token_types",
  "embeddings.position_embeddings": "position_embd",
  "embeddings.LayerNorm": "token_embd_norm",
  "attention.self.query": "attn_q",
  "attention.self.key": "attn_k",
  "attention.self.value": "attn_v",
  "attention.output.dense": "attn_output",
  "attention.output.LayerNorm": "attn_output_norm",
  "intermediate.dense": "ffn_up",
  "output.dense": "ffn_down",
  "output.LayerNorm": "layer_output_norm",
};

async function download(name) {
  const response = await fetch(`${MODEL}/${name}`);
  if (!response.ok) throw new Error(`${MODEL}/${name}: HTTP ${response.status}`);
  return Buffer.from(await response.arrayBuffer());
}

const bytes = (array) => Buffer.from(array.buffer);
const u32 = (value) => bytes(Uint32Array.of(value));
const u64 = (value) => bytes(BigUint64Array.of(BigInt(value)));
const string = (text) => [u64(Buffer.byteLength(text)), Buffer.from(text)];
const padding = (length) => Buffer.alloc((ALIGNMENT - (length % ALIGNMENT)) % ALIGNMENT);

/** A value, led by GGUF's number for its type. */
function typed(value) {
  if (Array.isArray(value)) return [u32(9), u32(8), u64(value.length), value.flatMap(string)];
  if (typeof value === "string") return [u32(8), string(value)];
  if (typeof value === "boolean") return [u32(7), Buffer.of(Number(value))];
  return Number.isInteger(value) ? [u32(4), u32(value)] : [u32(6), bytes(Float32Array.of(value))];
}

const config = JSON.parse(await download("config.json"));
const { vocab } = JSON.parse(await download("tokenizer.json")).model;
const weights = await download("model.safetensors");
const dataStart = 8 + Number(weights.readBigUInt64LE());

const metadata = Object.entries({
  "general.architecture": "bert",
  "bert.block_count": config.num_hidden_layers,
  "bert.context_length": config.max_position_embeddings,
  "bert.embedding_length": config.hidden_size,
  "bert.feed_forward_length": config.intermediate_size,
  "bert.attention.head_count": config.num_attention_heads,
  "bert.attention.layer_norm_epsilon": config.layer_norm_eps,
  "bert.attention.causal": false,
  "bert.pooling_type": 1,
  "tokenizer.ggml.model": "bert",
  "tokenizer.ggml.token_type_count": config.type_vocab_size,
  // llama.cpp marks the start of a word, where BERT marks its other pieces.
  "tokenizer.ggml.tokens": Object.keys(vocab)
    .sort((a, b) => vocab[a] - vocab[b])
    .map((token) => (/^\[.+\]$/.test(token) ? token : `▁${token}`.replace("▁##", ""))),
});

const descriptions = [];
const data = [];
let offset = 0;
for (const [name, { shape, data_offsets: range }] of Object.entries(JSON.parse(weights.subarray(8, dataStart)))) {
  const [, layer, part, role] = /^(?:encoder\.layer\.(\d+)\.)?(.*)\.(weight|bias)$/.exec(name) ?? [];
  if (!NAMES[part]) continue;
  const renamed = `${layer ? `blk.${layer}.` : ""}${NAMES[part]}.${role}`;
  descriptions.push([string(renamed), u32(shape.length), shape.toReversed().map(u64), u32(0), u64(offset)]);
  const values = weights.subarray(dataStart + range[0], dataStart + range[1]);
  data.push(values, padding(values.length));
  offset += values.length + padding(values.length).length;
}

const counts = [u64(descriptions.length), u64(metadata.length)];
const pairs = metadata.map(([key, value]) => [string(key), typed(value)]);
const head = Buffer.concat([Buffer.from("GGUF"), u32(3), counts, pairs, descriptions].flat(Number.POSITIVE_INFINITY));
const [file] = process.argv.slice(2);
writeFileSync(`${file}.part`, Buffer.concat([head, padding(head.length), ...data]));
renameSync(`${file}.part`, file);
