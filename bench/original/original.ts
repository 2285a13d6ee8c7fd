/** Runs the Python Hive in an instance's home, on its vault and its port. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Instance } from "../harness/instance.ts";
import { McpClient } from "../harness/mcp-client.ts";

const POLL_MS = 200;

export class Original {
  readonly program: string;

  constructor(bin: string) {
    this.program = join(bin, "hive");
  }

  /** With no `args` it is a whole server on stdio, and with `client` the relay to a daemon. */
  async session<Result>(
    { env, home }: Instance,
    args: string[],
    use: (client: McpClient) => Promise<Result>,
  ): Promise<Result> {
    const client = new McpClient({ command: this.program, args, env, cwd: home });
    try {
      await client.initialize();
      return await use(client);
    } finally {
      await client.close();
    }
  }

  /** Runs its daemon, and its relay to that, until `use` ends. */
  async daemon(instance: Instance, use: (client: McpClient) => Promise<void>): Promise<void> {
    const daemon = spawn(this.program, ["serve"], { env: instance.env, cwd: instance.home, stdio: "ignore" });
    const exited = once(daemon, "exit");
    try {
      while (!(await instance.status().catch(() => undefined))) {
        if (daemon.exitCode !== null) throw new Error(`The Python Hive's daemon exited with ${daemon.exitCode}.`);
        await sleep(POLL_MS);
      }
      await this.session(instance, ["client"], use);
    } finally {
      daemon.kill();
      await exited;
    }
  }
}
