/** Makes a call that changes something take effect once, however often it arrives. */
import { createHash } from "node:crypto";
import type { Logger } from "pino";
import { HiveError } from "../../../common/errors.ts";
import { META_FIRST_SENT, META_KEY } from "../../../common/protocol/daemon.ts";
import type { Settings } from "../../../common/settings/load.ts";
import { SETTINGS } from "../../../common/settings/schema.ts";
import { DAY_MS } from "../../../common/time.ts";
import { KeyedQueue } from "../../async/queue.ts";
import { type Journal, type Receipt, userKey } from "../../vault/write/journal.ts";
import type { Writer } from "../../vault/write/writer.ts";
import type { Reply, ToolRequest } from "../tool.ts";

/** Far longer than a relay keeps trying, even across a laptop's sleep. */
const RELAY_KEY_MS = DAY_MS;
const MAX_KEY_LENGTH = 512;

export interface Repeatable {
  /** The tool's name and arguments in one spelling. */
  content: string;
  /** The caller's own `idempotency_key`, or "". */
  key: string;
  meta: ToolRequest["meta"];
  signal: AbortSignal;
}

function firstText(reply: Reply): string {
  return typeof reply === "string" ? reply : (reply.texts[0] ?? "");
}

export class Idempotency {
  private readonly parts: { settings: Settings; journal: Journal; writer: Writer; log: Logger };
  private readonly turns: KeyedQueue;

  constructor(parts: Idempotency["parts"]) {
    this.parts = parts;
    this.turns = new KeyedQueue(parts.settings.toolTimeoutS * 1000, SETTINGS.toolTimeoutS.name);
  }

  async run(call: Repeatable, work: (receipt: Receipt | undefined) => Promise<Reply>): Promise<Reply> {
    const { settings, journal, writer, log } = this.parts;
    const sentKey = call.meta?.[META_KEY];
    const relayKey = typeof sentKey === "string" && sentKey ? `relay:${sentKey}` : undefined;
    const keys: Receipt["keys"] = [];
    if (relayKey) keys.push({ key: relayKey, expires: Date.now() + RELAY_KEY_MS });
    if (call.key) keys.push({ key: userKey(call.key), expires: Date.now() + settings.keyRetentionDays * DAY_MS });
    if (keys.length === 0) return work(undefined);
    if (keys.some(({ key }) => key.length > MAX_KEY_LENGTH)) {
      throw new HiveError("INVALID_REQUEST", `An idempotency key must have under ${MAX_KEY_LENGTH - 5} characters.`);
    }
    const receipt = { keys, payload: createHash("sha256").update(call.content).digest("base64url") };

    // A repeat that arrives while the first still runs waits here for its outcome.
    return this.turns.run(
      keys.map(({ key }) => key),
      call.signal,
      async () => {
        await writer.settled();
        const earlier = this.earlierAnswer(receipt, relayKey);
        if (earlier !== undefined) return earlier;
        this.requireKnownPast(call.meta?.[META_FIRST_SENT]);
        const reply = await work(receipt);
        try {
          const failed = typeof reply !== "string" && reply.isError;
          if (!failed && !journal.has(receipt)) journal.remember(receipt, JSON.stringify(reply));
        } catch (error) {
          log.warn({ err: error }, "an idempotency key cannot be recorded");
        }
        return reply;
      },
    );
  }

  private earlierAnswer({ keys, payload }: Receipt, relayKey: string | undefined): Reply | undefined {
    for (const { key } of keys) {
      const answered = this.parts.journal.answered(key);
      if (!answered) continue;
      if (answered.payload !== null && answered.payload !== payload) {
        const cure = "Nothing was changed. Use a new idempotency_key for a new change.";
        throw new HiveError("KEY_REUSED", `That idempotency key was already used with other arguments. ${cure}`);
      }
      const reply: Reply = JSON.parse(answered.reply);
      return key === relayKey ? reply : `Idempotent no-op: this key was already applied. ${firstText(reply)}`.trim();
    }
    return undefined;
  }

  /** A resent call that the journal has no record of may still have taken effect. */
  private requireKnownPast(firstSent: unknown): void {
    if (typeof firstSent !== "number") return;
    if (firstSent >= Math.max(this.parts.journal.createdAt, Date.now() - RELAY_KEY_MS)) return;
    throw new HiveError(
      "OUTCOME_UNKNOWN",
      "Outcome unknown: the connection broke during this call, and the daemon has no record of that time. Check whether the change was made before you repeat it.",
    );
  }
}
