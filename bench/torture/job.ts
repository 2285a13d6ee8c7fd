import type { McpClient } from "../harness/mcp-client.ts";
import type { Random } from "../harness/random.ts";
import type { Ground } from "./ground.ts";
import type { Model } from "./model.ts";

/** What one client does over and over. A step that resolves is acknowledged. */
export interface Job {
  /** Before the first step, and after a failed one. */
  begin?(): Promise<unknown>;
  step(): Promise<unknown>;
}

export interface JobParts {
  ground: Ground;
  model: Model;
  random: Random;
  /** The client's own. */
  connect(): Promise<McpClient>;
}
