/**
 * A scripted model that speaks the protocols of all five hosts. A request that offers tools takes the next step, and
 * any other, such as one for a title, is answered with "ok". A step is one of:
 *
 * - `{ text }`, the final answer;
 * - `{ tool, args }`, a call of the offered tool whose name ends in `tool`;
 * - `{ item }`, an output item of the Responses protocol, sent as it is;
 * - a function from the request's body to one of these.
 */
import { createServer } from "node:http";

/** Every tool that a request offers, in any of the protocols, as { name, namespace? }. */
export function offeredTools(body) {
  const added = Array.isArray(body.input) ? body.input.flatMap((item) => item.tools ?? []) : [];
  return [...(body.tools ?? []), ...added].flatMap((tool) => {
    if (tool.functionDeclarations) return tool.functionDeclarations;
    if (tool.type === "namespace") return tool.tools.map((inner) => ({ ...inner, namespace: tool.name }));
    return [tool.function ?? { name: tool.type, ...tool }];
  });
}

function json(res, value, status = 200) {
  res.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(value));
}

function stream(res, events) {
  res.writeHead(200, { "content-type": "text/event-stream" });
  for (const event of events) {
    if (event.type) res.write(`event: ${event.type}\n`);
    res.write(`data: ${typeof event === "string" ? event : JSON.stringify(event)}\n\n`);
  }
  res.end();
}

function anthropic(res, body, { id, text, name, args }) {
  const block = name ? { type: "tool_use", id: `toolu_${id}`, name, input: args } : { type: "text", text };
  const stop_reason = name ? "tool_use" : "end_turn";
  const usage = { input_tokens: 10, output_tokens: 10 };
  const message = { id: `msg_${id}`, type: "message", role: "assistant", model: body.model, usage };
  if (!body.stream) return json(res, { ...message, content: [block], stop_reason });
  const empty = name ? { ...block, input: {} } : { ...block, text: "" };
  const delta = name ? { type: "input_json_delta", partial_json: JSON.stringify(args) } : { type: "text_delta", text };
  stream(res, [
    { type: "message_start", message: { ...message, content: [], stop_reason: null } },
    { type: "content_block_start", index: 0, content_block: empty },
    { type: "content_block_delta", index: 0, delta },
    { type: "content_block_stop", index: 0 },
    { type: "message_delta", delta: { stop_reason }, usage },
    { type: "message_stop" },
  ]);
}

function responses(res, _body, { id, text, name, namespace, args, item }) {
  item ??= name
    ? { type: "function_call", id: `fc_${id}`, call_id: `call_${id}`, name, namespace, arguments: JSON.stringify(args) }
    : { type: "message", id: `msg_${id}`, role: "assistant", content: [{ type: "output_text", text }] };
  const usage = { input_tokens: 10, output_tokens: 10, total_tokens: 20 };
  stream(res, [
    { type: "response.created", response: { id: `resp_${id}` } },
    { type: "response.output_item.done", output_index: 0, item },
    { type: "response.completed", response: { id: `resp_${id}`, status: "completed", output: [item], usage } },
  ]);
}

function chat(res, body, { id, text, name, args }) {
  const call = { index: 0, id: `call_${id}`, type: "function", function: { name, arguments: JSON.stringify(args) } };
  const message = name
    ? { role: "assistant", content: null, tool_calls: [call] }
    : { role: "assistant", content: text };
  const finish_reason = name ? "tool_calls" : "stop";
  const usage = { prompt_tokens: 10, completion_tokens: 10, total_tokens: 20 };
  const head = { id: `chat_${id}`, created: 0, model: body.model };
  if (!body.stream)
    return json(res, { ...head, object: "chat.completion", choices: [{ index: 0, message, finish_reason }], usage });
  const chunk = { ...head, object: "chat.completion.chunk" };
  stream(res, [
    { ...chunk, choices: [{ index: 0, delta: message, finish_reason: null }] },
    { ...chunk, choices: [{ index: 0, delta: {}, finish_reason }], usage },
    "[DONE]",
  ]);
}

function gemini(res, _body, { text, name, args }, path) {
  const parts = [name ? { functionCall: { name, args } } : { text }];
  const reply = {
    candidates: [{ index: 0, content: { role: "model", parts }, finishReason: "STOP" }],
    usageMetadata: { promptTokenCount: 10, candidatesTokenCount: 10, totalTokenCount: 20 },
  };
  if (path.includes(":stream")) stream(res, [reply]);
  else json(res, reply);
}

const PROTOCOLS = [
  [/\/messages$/, anthropic],
  [/\/responses$/, responses],
  [/\/chat\/completions$/, chat],
  [/:(streamG|g)enerateContent$/, gemini],
];

export async function startMock(steps = []) {
  const queue = [...steps];
  const requests = [];

  async function nextReply(body) {
    const id = `${Date.now()}_${requests.length}`;
    const tools = offeredTools(body);
    let step = tools.length ? (queue.shift() ?? { text: "done" }) : { text: "ok" };
    if (typeof step === "function") step = await step(body);
    if (!step.tool) return { id, ...step };
    const called = tools.find(({ name }) => name === step.tool) ?? tools.find(({ name }) => name.endsWith(step.tool));
    const { name = step.tool, namespace } = called ?? {};
    return { id, name, namespace, args: step.args ?? {} };
  }

  async function handle(req, res) {
    const chunks = [];
    for await (const chunk of req) chunks.push(chunk);
    const raw = Buffer.concat(chunks);
    const body = raw.length ? JSON.parse(raw) : {};
    const path = req.url.split("?")[0];
    const request = { method: req.method, path, bytes: raw.length, body };
    requests.push(request);
    const tokens = Math.ceil(raw.length / 4);
    if (/count_?tokens$/i.test(path)) return json(res, { input_tokens: tokens, totalTokens: tokens });
    const speak = req.method === "POST" && PROTOCOLS.find(([pattern]) => pattern.test(path))?.[1];
    if (!speak) return json(res, { error: { message: `The mock does not serve ${path}` } }, 404);
    speak(res, body, await nextReply(body), path);
  }

  const server = createServer((req, res) => {
    handle(req, res).catch((error) => json(res, { error: { message: String(error) } }, 400));
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  const close = () => new Promise((resolve) => server.close(resolve).closeAllConnections());
  return { url: `http://127.0.0.1:${server.address().port}`, requests, close };
}
