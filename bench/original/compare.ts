/** Sends the same requests to both programs, each on its own copy of the vault, and names what differs. */
import * as z from "zod";
import { errorMessage } from "../../src/common/errors.ts";
import type { McpClient } from "../harness/mcp-client.ts";
import type { Call } from "./calls.ts";
import { changesSince, lastSubject, readNotes } from "./vault.ts";

export interface Side {
  client: McpClient;
  vault: string;
}

export interface Outcome {
  reply: string;
  files: string;
  subject: string;
  isError: boolean;
}

const Text = z.object({ text: z.string() });
/** The result of a tool, a resource or a prompt. */
const Result = z.object({
  content: z.array(Text).optional(),
  contents: z.array(Text).optional(),
  messages: z.array(z.object({ content: Text })).optional(),
  isError: z.boolean().default(false),
});

export async function send({ client, vault }: Side, { method, params, commits }: Call): Promise<Outcome> {
  const before = readNotes(vault);
  const { content, contents, messages, isError } = Result.parse(
    await client
      .request(method, params)
      .catch((error) => ({ content: [{ text: errorMessage(error) }], isError: true })),
  );
  const { text = "" } = content?.[0] ?? contents?.[0] ?? messages?.[0]?.content ?? {};
  return {
    reply: text.replace(/"duration_ms":\d+|\d+\.\ds\)/g, "(time)"),
    // Every lesson of Hive's has this line, which the handover tries on the Python Hive.
    files: changesSince(before, vault).replace(/\*\*Author:\*\* .*?\\n/g, ""),
    subject: commits ? lastSubject(vault) : "",
    isError,
  };
}

/** What is wrong with two outcomes of a call. `rows` holds the subjects of the migration page's rows. */
export function problemsOf(call: Call, theirs: Outcome, ours: Outcome, rows: ReadonlySet<string>): string[] {
  const { refused, shared } = call;
  if (refused) {
    const bothRefuse = refused.test(theirs.reply) && ours.isError && theirs.files + ours.files === "";
    return bothRefuse ? [] : ["both should refuse it"];
  }
  const problems: string[] = [];
  for (const part of ["reply", "files", "subject"] as const) {
    const row = call[part];
    if (theirs[part] !== ours[part] && !row) problems.push(`the ${part} should be the same`);
    if (row && !rows.has(row)) problems.push(`docs/migrating.md has no row '${row}'`);
  }
  if (shared) {
    const found = ({ reply }: Outcome) => reply.match(shared)?.toSorted().join("\n");
    if (!found(theirs) || found(theirs) !== found(ours)) problems.push(`the replies should share ${shared}`);
  }
  return problems;
}

const Parameter = z.object({ type: z.string(), default: z.unknown().optional() });
const Tools = z.object({
  tools: z.array(
    z.object({
      name: z.string(),
      inputSchema: z.object({ properties: z.record(z.string(), Parameter.partial()).default({}) }),
    }),
  ),
});
/** Hive takes these aliases without listing them, as some of the calls show. `ranked` has another default. */
const UNLIKE_PARAMETERS = new Set(["subpath", "identifier", "regex", "old_string", "new_string", "ranked"]);
const LISTS = { "resources/list": "uri", "resources/templates/list": "uriTemplate", "prompts/list": "name" };

/** The tools, parameters, resources and prompts of the Python Hive that Hive lacks, or that no call tries. */
export async function missingOffers(theirs: McpClient, ours: McpClient, calls: readonly Call[]): Promise<string[]> {
  const missing: string[] = [];
  const tools = async (client: McpClient) => Tools.parse(await client.request("tools/list", {})).tools;
  const ourTools = await tools(ours);
  const sent = JSON.stringify(calls);
  for (const { name, inputSchema } of await tools(theirs)) {
    if (!sent.includes(`"name":"${name}"`)) missing.push(`No call tries ${name}`);
    const offered = ourTools.find((tool) => tool.name === name)?.inputSchema.properties ?? {};
    for (const [key, parameter] of Object.entries(inputSchema.properties)) {
      // Hive leaves some defaults out of the list.
      const same = JSON.stringify({ ...parameter, type: undefined, ...offered[key] }) === JSON.stringify(parameter);
      if (!same && !UNLIKE_PARAMETERS.has(key)) missing.push(`${name} has no parameter like ${key}`);
    }
  }
  for (const [method, key] of Object.entries(LISTS)) {
    const names = async (client: McpClient) =>
      JSON.stringify(await client.request(method, {})).match(new RegExp(`"${key}":"[^"]+"`, "g")) ?? [];
    const offered = new Set(await names(ours));
    missing.push(
      ...(await names(theirs)).filter((name) => !offered.has(name)).map((name) => `${method} lacks ${name}`),
    );
  }
  return missing;
}
