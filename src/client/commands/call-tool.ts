/** The one way in which a command calls a tool: through a relay of its own, with all that a relay guarantees. */
import { setTimeout as sleep } from "node:timers/promises";
import { HiveError } from "../../common/errors.ts";
import { fieldsOf, parseFields } from "../../common/json.ts";
import { VERSION } from "../../common/system/installation.ts";
import { probe } from "../https/client.ts";
import { readHostLine } from "../relay/messages.ts";
import { Relay } from "../relay/relay.ts";
import type { CommandContext } from "./command.ts";

const POLL_MS = 100;

export interface ToolReply {
  isError: boolean;
  /** The text items, in order. */
  texts: string[];
  structured: Record<string, unknown>;
}

interface CallOptions {
  /** Cancels the call in the daemon. */
  signal?: AbortSignal;
  onDemand?: boolean;
  /** Holds the call back while the daemon scans the vault. */
  afterIndexing?: boolean;
  /** Gets the parameters of each progress notification. */
  onProgress?(progress: Record<string, unknown>): void;
  /** Gets a link to the editor. */
  onLink?(link: string): void;
}

/** By default it starts the daemon on demand. Arguments that are undefined are left out. */
export async function callTool(
  context: Pick<CommandContext, "sources">,
  name: string,
  args: Record<string, unknown>,
  { signal, onDemand = true, afterIndexing, onProgress, onLink }: CallOptions = {},
): Promise<ToolReply> {
  let answer: Record<string, unknown> = {};
  let failure: unknown;
  const relay = new Relay({
    sources: context.sources(),
    onDemand,
    isCommand: true,
    onLink,
    toHost(message) {
      const fields = parseFields(message);
      if (!("method" in fields)) answer = fields;
      else if (fields.method === "notifications/progress") onProgress?.(fieldsOf(fields.params));
    },
    onFailure(error) {
      failure = error;
    },
  });
  const post = (message: object) => {
    const line = Buffer.from(JSON.stringify({ jsonrpc: "2.0", ...message }));
    relay.accept(readHostLine(line, relay.settings.maxRequestBytes));
  };
  const cancelled = new Promise<void>((resolve) =>
    signal?.addEventListener("abort", () => {
      post({ method: "notifications/cancelled", params: { requestId: 2 } });
      resolve(relay.settled());
    }),
  );
  const send = async (message: object) => {
    signal?.throwIfAborted();
    post(message);
    await Promise.race([relay.settled(), cancelled]);
    signal?.throwIfAborted();
    if (failure) throw failure;
    if (answer.error) throw new HiveError("INVALID_REQUEST", String(fieldsOf(answer.error).message));
  };
  try {
    const clientInfo = { name: "hive-cli", version: VERSION };
    await send({
      id: 1,
      method: "initialize",
      params: { protocolVersion: "2025-11-25", capabilities: {}, clientInfo },
    });
    await send({ method: "notifications/initialized" });
    while (afterIndexing && (await probe(relay.settings))?.indexing) await sleep(POLL_MS);
    const _meta = onProgress && { progressToken: 2 };
    await send({ id: 2, method: "tools/call", params: { name, arguments: args, _meta } });
  } finally {
    await relay.close();
  }
  const { isError, content, structuredContent } = fieldsOf(answer.result);
  const texts = (Array.isArray(content) ? content : []).map((item) => fieldsOf(item).text);
  return {
    isError: isError === true,
    texts: texts.filter((text) => typeof text === "string"),
    structured: fieldsOf(structuredContent),
  };
}

/** A note's text must not be able to steer the terminal. */
export function printable(text: string): string {
  return text.replace(/(?![\n\t]|\r\n)\p{Cc}/gu, "\uFFFD");
}

/** A failure goes to stderr and exits with 1. */
export function printReply(context: CommandContext, { isError, texts }: ToolReply): void {
  const text = printable(texts.join("\n"));
  if (isError) process.stderr.write(`hive: ${text}\n`);
  else context.print(text);
  context.exitWith(isError ? 1 : 0);
}
