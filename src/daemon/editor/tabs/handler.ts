/** How a part of the daemon answers a page's request. */
import * as z from "zod";
import { HiveError } from "../../../common/errors.ts";
import type { Requests } from "../../../common/protocol/editor.ts";
import type { Access } from "../../vault/access.ts";

/** `access` is the policy of whoever opened the tab. */
export type Handler<Result> = (params: unknown, access: Access) => Promise<Result>;
export type Handlers = { [Method in keyof Requests]?: Handler<Requests[Method][1]> };

/** The parameters that many requests have. */
export const documentId = z.string().max(200);
export const typedPath = z.string().trim().max(4096);

export function handler<Shape extends z.ZodRawShape, Result>(
  shape: Shape,
  run: (params: z.output<z.ZodObject<Shape>>, access: Access) => Promise<Result>,
): Handler<Result> {
  return (params, access) => {
    const parsed = z.object(shape).safeParse(params);
    if (parsed.success) return run(parsed.data, access);
    const faults = parsed.error.issues.map((issue) => `${issue.path.join(".") || "params"}: ${issue.message}`);
    throw new HiveError("INVALID_REQUEST", `The request is not valid (${faults.join("; ")}).`);
  };
}
