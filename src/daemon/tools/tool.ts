/** What a tool is, and the catalog of tools that the server offers over every transport. */
import type { CallToolResult, Tool as ToolListing } from "@modelcontextprotocol/sdk/types.js";
import type * as z from "zod";
import type { HiveError } from "../../common/errors.ts";
import type { AccessRules, Toolset } from "../../common/protocol/daemon.ts";
import type { Access } from "../vault/access.ts";
import type { Receipt } from "../vault/write/journal.ts";

export interface Caller {
  /** The relay's id, or else the MCP session's. It keys what the caller has read. A direct host of revision 2026-07-28 has none. */
  id?: string | undefined;
  /** The MCP client's name. */
  name: string;
  cwd?: string | undefined;
  /** One of Hive's own commands, which a person typed. Never an MCP host behind a relay. */
  isCommand?: boolean | undefined;
  /** The folders that the host has open, if it tells. Never rejects. */
  roots?(): Promise<string[]>;
  /** Sends a log message on the caller's standing stream, if it has one. Best effort, and usable after the call. */
  notify?(data: Record<string, unknown>): void;
  /** Has the relay or command open a link, out of the assistant's sight. Absent without a desktop. Only during the call. */
  openLink?(link: string): void;
  /** What the caller narrowed itself to. A direct host has neither. */
  toolsets?: readonly Toolset[] | undefined;
  rules?: AccessRules | undefined;
}

export interface ToolRequest {
  name: string;
  arguments: unknown;
  /** The request's `_meta`. */
  meta: Readonly<Record<string, unknown>> | undefined;
  caller: Caller;
  /** Aborted when the caller cancels. A lost connection is no cancellation of a write. */
  signal: AbortSignal;
  progress?: ((done: number, total?: number, message?: string) => void) | undefined;
}

export interface Catalog {
  /** Told to the host at `initialize` or `server/discover`. */
  readonly instructions: string;
  listTools(caller: Caller): ToolListing[];
  /** Never rejects: a failure is a result with `isError`. */
  callTool(request: ToolRequest): Promise<CallToolResult>;
}

/** What a handler knows of the call that it serves. */
export interface Call {
  caller: Caller;
  /** The daemon's access policy, narrowed by the caller's. */
  access: Access;
  /** Aborted on cancellation and at the deadline. */
  signal: AbortSignal;
  /** Handed to the writer, which records it together with the change. */
  receipt: Receipt | undefined;
  /** The bytes that a reply may take. A handler that can page stops here and says how to go on. */
  budget: number;
  /** Tells a caller that asked for it how far a long call has got. */
  progress(done: number, total?: number, message?: string): void;
}

export interface Picture {
  bytes: Buffer;
  mimeType: string;
}

/** One text, or several content items. A handler fails by throwing a HiveError. */
export type Reply =
  string | { texts: string[]; pictures?: Picture[]; structured?: Record<string, unknown>; isError?: boolean };

export interface Tool<Input extends z.ZodRawShape = z.ZodRawShape> {
  name: string;
  toolset: Toolset;
  description: string;
  /**
   * The most that any call can do, from which hosts decide whether to ask the user. A `read` changes nothing: it is
   * offered to read-only callers and needs no idempotency. An `add` keeps all that was there. A `write` can overwrite,
   * move or remove something.
   */
  effect: "read" | "add" | "write";
  /** The tool can send to, or fetch from, people and services beyond the user's own notes. */
  openWorld?: true;
  /** For Hive's own commands, whatever the toolsets. To an MCP host it does not exist. */
  commandOnly?: true;
  /** Flat: one plain type a parameter, never a union or null. */
  input: Input;
  /** Other names for parameters, accepted but not advertised. */
  aliases?: Record<string, string>;
  /** For a tool that takes a deadline of its own, in seconds. Zero leaves the usual one. */
  deadlineS?(args: z.output<z.ZodObject<Input>>): number;
  /** For a changing tool that also has a reading mode: true when this call is in it. */
  onlyReads?(args: z.output<z.ZodObject<Input>>): boolean;
  /** For a tool whose failures have a form of their own. It gets every one, the pipeline's included. */
  failure?(error: HiveError, budget: number): Exclude<Reply, string>;
  /** The tool keeps its own replies within the budget, because a cut would break their form. */
  keepsBudget?: true;
  run(args: z.output<z.ZodObject<Input>>, call: Call): Promise<Reply> | Reply;
}

export function defineTool<Input extends z.ZodRawShape>(tool: Tool<Input>): Tool {
  // Sound because the pipeline runs a tool only with arguments that its own `input` has parsed.
  return tool as unknown as Tool;
}
