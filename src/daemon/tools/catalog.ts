/** What the server sees of the tools: one door, whatever the transport. */
import type { CallToolResult, Tool as ToolListing } from "@modelcontextprotocol/sdk/types.js";
import type { AccessRules, Toolset } from "../../common/protocol/daemon.ts";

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
  /** A relay has opened its stream, as it does unasked after a restart. It may say nothing more until it leaves. */
  attached?(callerId: string): void;
  /**
   * The caller's last session has ended, or its stream has been away for 10 s. Both may happen to one caller,
   * and it may still come back. A daemon that stops does not call this.
   */
  left?(callerId: string): void;
}
