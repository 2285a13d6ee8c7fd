/** Conversations, and the record of what was recalled. A caller from whom notes are hidden sees neither. */
import * as z from "zod";
import { HiveError } from "../../../../common/errors.ts";
import { mayReadConversations } from "../../../conversations/conversations.ts";
import { RELEVANCE } from "../../../search/retrieval.ts";
import type { Call } from "../../tool.ts";
import { MAX_MATCHES, MODEL_WAIT_MS } from "./listing.ts";
import { id, paging, query, type RequestParts, type RequestTable, request } from "./request.ts";

const CHART_DAYS = 30;

function requireVisible({ access }: Call): void {
  if (mayReadConversations(access)) return;
  throw new HiveError("FORBIDDEN", "Conversations are not shown while notes are hidden (HIVE_HIDDEN_PATHS).");
}

export function conversationRequests({ conversations, recorder, recalled, index }: RequestParts) {
  return {
    listConversations: request("read", { query, ...paging }, async ({ query: text, limit, offset }, call) => {
      requireVisible(call);
      if (!text) return conversations.list({ limit, offset });
      const { hits } = await index.retrieve(
        text,
        { access: call.access, kinds: [], conversations: "all" },
        { limit: MAX_MATCHES, minRelevance: RELEVANCE.recall, waitMs: MODEL_WAIT_MS, signal: call.signal },
      );
      const found = [...new Set(hits.map(({ path }) => path))].flatMap((each) => conversations.summary(each) ?? []);
      return { items: found.slice(offset, offset + limit), total: found.length };
    }),

    readConversation: request("read", { id }, (asked, call) => {
      requireVisible(call);
      return conversations.read(asked.id) ?? null;
    }),

    forgetConversation: request("write", { id }, async (asked, call) => {
      requireVisible(call);
      await recorder.forget({ ids: [asked.id] });
      return { message: "The conversation is forgotten." };
    }),

    listRecalled: request("read", paging, (asked, call) => {
      requireVisible(call);
      return { ...recalled.list(asked), days: recalled.days(CHART_DAYS) };
    }),

    markIrrelevant: request(
      "write",
      { entry: z.int(), key: z.string(), irrelevant: z.boolean() },
      ({ entry, key, irrelevant }, call) => {
        requireVisible(call);
        recalled.markIrrelevant(entry, key, irrelevant);
        return { message: `It ${irrelevant ? "will not" : "may again"} be told for prompts like this one.` };
      },
    ),
  } satisfies Partial<RequestTable>;
}
