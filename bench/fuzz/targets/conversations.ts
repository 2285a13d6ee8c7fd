import { isDeepStrictEqual } from "node:util";
import { HOOK_HOSTS } from "../../../src/client/hook/hosts.ts";
import { inputOf } from "../../../src/client/hook/input.ts";
import { fromItems, fromLines } from "../../../src/client/import/conversations.ts";
import { jsonItems } from "../../../src/client/import/json-items.ts";
import { isFields, parseFields, parseJson } from "../../../src/common/json.ts";
import { HOOK_EVENTS, withoutInjections } from "../../../src/common/protocol/hook.ts";
import type { ImportedConversation } from "../../../src/common/protocol/import.ts";
import { parseHookRequest } from "../../../src/daemon/conversations/hook-request.ts";
import { formatConversation, parseConversation } from "../../../src/daemon/text/conversation.ts";
import { WRAPPING_BYTES, wrapped } from "../../../src/daemon/tools/hooks/wrapping.ts";
import type { Random } from "../../harness/random.ts";
import { cutUp, type Grammar, ODD_CHARACTERS, shaped } from "../shapes.ts";
import { hold, refusedWith, type Target } from "../target.ts";

const TIME = "2026-01-02T03:04:05.000Z";
const LIMIT = 1 << 25;
const TAGS = ["<hive-recalled>", "</hive-recalled>", "<hook_context>", "</hook_context>", "<", "/", "hive-recalled>"];
const HEADINGS = [`\\n## Prompt, ${TIME}\\n`, "\\n### Answer\\n", "\\n\\\\### Changed files\\r\\n", "<command-name>"];
const PIECES = [...'{}[]",: \n\\x1', "null", "1e999", "\\n", "\\u0000", '"":', ...TAGS, ...HEADINGS, ...ODD_CHARACTERS];

const lines = (...records: object[]) => records.map((record) => JSON.stringify(record)).join("\n");

const HOOK_INPUT: Grammar = {
  samples: [
    { session_id: "s", cwd: "/a", source: "compact", prompt: "Why? <hook_context>x</hook_context>", files: ["/a/b"] },
    { session_id: "s", error: "Exit code 3\nout\nboom", is_interrupt: false, last_assistant_message: "Done." },
    { sessionId: "s", trigger: "auto", toolResult: { textResultForLlm: "boom\n<exited with exit code 1>" } },
  ].map((input) => JSON.stringify(input)),
  pieces: PIECES,
};

export const hooks: Target = {
  generate: (random, size) => shaped(random, HOOK_INPUT, size),
  async check(input, random) {
    const event = random.pick(HOOK_EVENTS);
    const host = random.pick(Object.values(HOOK_HOSTS));
    const given = await inputOf(host, event, parseFields(input)).catch(refusedWith("INVALID_REQUEST"));
    const rules = { readOnly: false, hiddenPaths: [], writablePaths: [] };
    const terms = { id: "1", host: "h", event, time: TIME, deadline: 0, rules, tells: true, records: true };
    hold(!given || parseHookRequest({ ...given, ...terms, noRecordIn: [] }), "the daemon takes what a hook sends");
    const told = wrapped(input);
    hold(told.match(/<\s*\/\s*hive-recalled/gi)?.length === 1, "only the wrapping's own end closes it");
    hold(Buffer.byteLength(told) <= Buffer.byteLength(input) + WRAPPING_BYTES, "the wrapping has a fixed size");
    hold(withoutInjections(`mine ${told}`) === "mine", "what was told is not recorded");
  },
};

async function checkReader(read: typeof fromLines, input: string, random: Random): Promise<void> {
  const bytes = Buffer.from(input);
  const all = async (chunks: Buffer[]) => {
    const found: ImportedConversation[] = [];
    for await (const conversation of read(chunks, { limit: LIMIT, skip() {}, onEmpty() {}, onBytes() {} }))
      found.push(conversation);
    return found;
  };
  const said = (turns: ImportedConversation["turns"] = []) => turns.map(({ prompt, answer }) => [prompt, answer]);
  const [whole, cut] = [await all([bytes]), await all(cutUp(random, bytes))];
  const texts = (found: ImportedConversation[]) => found.map(({ turns }) => said(turns));
  hold(isDeepStrictEqual(texts(whole), texts(cut)), "any chunking gives the same conversations");
  for (const { host, title, cwd, turns } of whole) {
    const header = { id: "1", host, title, project: "", repository: cwd, started: TIME };
    const kept = parseConversation(formatConversation(header, turns));
    hold(kept?.title === title && isDeepStrictEqual(said(kept.turns), said(turns)), "turns survive being stored");
  }
}

const TRANSCRIPT: Grammar = {
  samples: [
    lines(
      { type: "user", sessionId: "s", cwd: "/a", timestamp: TIME, message: { content: "Why do bees swarm?" } },
      { type: "user", toolUseResult: { structuredPatch: [], filePath: "/a/b" }, message: { content: [] } },
      { type: "assistant", message: { content: [{ type: "text", text: "The hive is crowded." }] } },
    ),
    lines(
      { type: "session_meta", payload: { id: "s", cwd: "/a" } },
      { type: "event_msg", timestamp: TIME, payload: { type: "user_message", message: "Why do bees swarm?" } },
      { type: "event_msg", payload: { type: "item_completed", item: { type: "AgentMessage", content: "Crowding." } } },
    ),
    lines(
      { sessionId: "s" },
      { id: "1", type: "user", timestamp: 1_700_000_000, content: [{ text: "Why do bees swarm?" }] },
      { id: "2", type: "gemini", content: "Crowding.", toolCalls: [{ name: "replace", status: "success" }] },
    ),
    lines({ type: "session.start", data: { sessionId: "s" } }, { type: "user.message", data: { content: "Why?" } }),
  ],
  pieces: [...PIECES, '{"messages":[', '\n{"type":"user","message":{"content":"a"}}\n'],
};

export const transcripts: Target = {
  generate: (random, size) => shaped(random, TRANSCRIPT, size),
  check: (input, random) => checkReader(fromLines, input, random),
};

const node = (parent: string, role: string, text: string) => ({
  parent,
  message: { author: { role }, create_time: 1_700_000_000.5, content: { content_type: "text", parts: [text] } },
});

const EXPORT: Grammar = {
  samples: [
    [
      {
        id: "g",
        title: "{Bees}",
        current_node: "b",
        mapping: { a: node("b", "user", "Why?"), b: node("a", "assistant", "So.") },
      },
    ],
    [
      { uuid: "c", name: "Honey", chat_messages: [{ uuid: "1", sender: "human", text: "When?", created_at: TIME }] },
      { uuid: "d", chat_messages: [{ uuid: "1", parent_message_uuid: "1", sender: "human", text: 'A "quote" \\' }] },
    ],
  ].map((items) => JSON.stringify(items)),
  pieces: [...PIECES, '{"messages":[', '{"sender":"human","text":"a"},'],
};

export const chatExports: Target = {
  generate: (random, size) => shaped(random, EXPORT, size),
  async check(input, random) {
    await checkReader(fromItems, input, random);
    const list = parseJson(input);
    if (!Array.isArray(list) || !list.every(isFields)) return;
    let count = 0;
    for await (const item of jsonItems(cutUp(random, Buffer.from(input)), LIMIT)) {
      hold(item && isFields(parseJson(item.toString())), "an item is cut out whole");
      count++;
    }
    hold(count === list.length, "each item is cut out once");
  },
};
