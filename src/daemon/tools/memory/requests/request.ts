/** One thing that the memory page or `hive memory` can ask for. */
import * as z from "zod";
import type { MemoryMethod, MemoryRequests } from "../../../../common/protocol/memory.ts";
import { handler } from "../../../editor/tabs/handler.ts";
import type { LessonLister } from "../../../memory/lesson-list.ts";
import type { Proposer } from "../../../memory/proposer.ts";
import type { Review } from "../../../memory/review.ts";
import type { RevisionWatch } from "../../../memory/revisions.ts";
import type { Services } from "../../parts.ts";
import type { Call } from "../../tool.ts";

export type RequestParts = Services & {
  lister: LessonLister;
  review: Review;
  proposer: Proposer;
  revisions: RevisionWatch;
};

export interface MemoryRequest<Result> {
  /** A read-only caller is refused every `write`. */
  effect: "read" | "write";
  run(params: unknown, call: Call): Promise<Result>;
}

export type RequestTable = { [Method in MemoryMethod]: MemoryRequest<MemoryRequests[Method][1]> };

export function request<Shape extends z.ZodRawShape, Result>(
  effect: MemoryRequest<Result>["effect"],
  shape: Shape,
  run: (params: z.output<z.ZodObject<Shape>>, call: Call) => Result | Promise<Result>,
): MemoryRequest<Result> {
  return { effect, run: (params, call) => handler(shape, async (parsed) => run(parsed, call))(params, call.access) };
}

export const id = z.string().max(200);
export const query = z.string().trim().max(4000).optional();
export const paging = { limit: z.int().min(1), offset: z.int().min(0).default(0) };
