/** Checks what a tab sends. */
import * as z from "zod";
import { HiveError } from "../../../common/errors.ts";
import type { TabMessage } from "../../../common/protocol/editor.ts";

const id = z.string().min(1).max(200);
const count = z.int().min(0);

/** A tab cannot say who made an update: `by` is dropped. */
const push = {
  document: id,
  version: count,
  updates: z.array(z.object({ clientID: id, changes: z.array(z.unknown()) })),
  keepsWords: z.boolean().exactOptional(),
};

const message = z.discriminatedUnion("type", [
  z.object({ type: z.literal("join"), document: id, version: count.exactOptional(), clientID: id.exactOptional() }),
  z.object({ type: z.literal("push"), ...push }),
  z.object({ type: z.literal("front") }),
  z.object({ type: z.literal("cursor"), document: id, version: count, anchor: count, head: count, typed: z.boolean() }),
  z.object({
    type: z.literal("ask"),
    id,
    document: id,
    version: count,
    from: count,
    text: z.string(),
    instruction: z.string(),
    agent: id.nullable(),
  }),
  z.object({
    type: z.literal("answer"),
    id,
    answer: z.enum(["accept", "reject", "mine", "theirs", "both"]),
    version: count.exactOptional(),
  }),
  z.object({ type: z.literal("withdraw"), id }),
  z.object({ type: z.literal("decide"), document: id, ids: z.array(id), decision: z.enum(["apply", "drop"]) }),
  z.object({ type: z.literal("request"), id: z.number(), method: id, params: z.unknown() }),
]);

const envelope = z.object({
  type: z.enum(["join", "push", "front", "cursor", "ask", "answer", "withdraw", "decide", "request"]).catch("request"),
  id: z.number().optional().catch(undefined),
});

function parse<T>(schema: z.ZodType<T>, sent: unknown): T {
  const result = schema.safeParse(sent);
  if (result.success) return result.data;
  const [issue] = result.error.issues;
  throw new HiveError("INVALID_REQUEST", `The page sent a bad message (${issue?.path.join(".")}). Reload it.`);
}

export const parseMessage = (sent: unknown): TabMessage => parse(message, sent);

/** As much of a message as it takes to refuse it, however bad the rest is. */
export function envelopeOf(sent: unknown): z.output<typeof envelope> {
  return envelope.catch({ type: "request" }).parse(sent);
}
