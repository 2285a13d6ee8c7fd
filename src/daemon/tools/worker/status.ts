import * as z from "zod";
import { counted } from "../../../common/wording.ts";
import { ModelError } from "../../worker/failure.ts";
import { type Totals, thisMonth } from "../../worker/usage.ts";
import type { Services } from "../parts.ts";
import { defineTool, type Tool } from "../tool.ts";

/** A gateway offers hundreds. */
const MAX_MODELS = 100;

function section(title: string, items: string[]): string {
  return [`## ${title}`, ...(items.length > 0 ? items : ["none"]).map((item) => `- ${item}`)].join("\n");
}

function spending({ request_count: requests, total_tokens: tokens }: Totals): string {
  return `${counted(requests, "request")}, ${tokens} tokens`;
}

export function workerStatusTool({ settings, worker }: Pick<Services, "settings" | "worker">): Tool {
  const { url, model } = worker.target;

  async function probe(signal: AbortSignal): Promise<{ reachable: string; models?: string[] }> {
    try {
      const models = (await worker.models(signal)).sort();
      const more = models.splice(MAX_MODELS).length;
      return { reachable: "yes", models: more > 0 ? [...models, `and ${more} more`] : models };
    } catch (error) {
      if (!(error instanceof ModelError)) throw error;
      return { reachable: `NO. ${error.message}` };
    }
  }

  function usage(): string[] {
    const { request_count: requests, total_tokens: tokens } = worker.usage();
    const budget = settings.workerMonthlyTokens;
    return [
      `Month: ${thisMonth()} (UTC)`,
      `Requests: ${requests}`,
      `Tokens: ${tokens}`,
      `Budget: ${budget > 0 ? `${Math.max(budget - tokens, 0)} of ${budget} tokens left` : "none"}`,
    ];
  }

  return defineTool({
    name: "worker_status",
    toolset: "vault",
    effect: "read",
    description: "The worker's endpoint, models, usage and budget.",
    input: { include_models: z.boolean().default(true).describe("false avoids the network.") },
    async run(args, call) {
      const { reachable, models } = url && args.include_models ? await probe(call.signal) : { reachable: "unprobed" };
      const provider = [
        `Configured: ${url ? `yes (${url})` : "no. Set HIVE_WORKER_BASE_URL and HIVE_WORKER_MODEL."}`,
        `Model: ${model || "none (HIVE_WORKER_MODEL)"}`,
        `Reachable: ${reachable}`,
      ];
      const byModel = worker.usageByModel().map((totals) => `${totals.model}: ${spending(totals)}`);
      const sections = [
        section("Provider", provider),
        section("Usage this month", usage()),
        section("By model", byModel),
        ...(models ? [section("Available Models", models)] : []),
      ];
      return worker.mask(sections.join("\n\n"));
    },
  });
}
