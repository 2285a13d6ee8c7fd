/** Parses what arrives at /mcp into typed values, or refuses it. */
import {
  ErrorCode,
  JSONRPCErrorResponseSchema,
  type JSONRPCMessage,
  JSONRPCNotificationSchema,
  type JSONRPCRequest,
  JSONRPCRequestSchema,
  JSONRPCResultResponseSchema,
  type RequestId,
} from "@modelcontextprotocol/sdk/types.js";
import * as z from "zod";
import { errorMessage } from "../../../common/errors.ts";
import { CALLER_HEADER, type CallerIntroduction, TOOLSETS } from "../../../common/protocol/daemon.ts";
import { HttpError } from "../http-error.ts";

const MAX_BATCH = 100;
const utf8 = new TextDecoder("utf-8", { fatal: true });

const introductionSchema = z.object({
  id: z.string().min(1).max(200),
  cwd: z.string(),
  toolsets: z.array(z.enum(TOOLSETS)),
  opensLinks: z.boolean().optional(),
  isCommand: z.boolean().optional(),
  readOnly: z.boolean(),
  hiddenPaths: z.array(z.string().min(1)),
  writablePaths: z.array(z.string().min(1)),
});

export function firstProblem({ issues: [issue] }: z.ZodError): string {
  return [issue?.path.join("."), issue?.message.slice(0, 200)].filter(Boolean).join(": ");
}

export function isRequest(message: JSONRPCMessage): message is JSONRPCRequest {
  return "method" in message && "id" in message;
}

/** A header that cannot be read is refused: to ignore it would lift the caller's own access rules. */
export function parseIntroduction(header: string | string[] | undefined): CallerIntroduction | undefined {
  if (header === undefined) return undefined;
  const refusal = (problem: string) =>
    new HttpError(400, `The ${CALLER_HEADER} header is bad (${problem}). Use a client of the daemon's version.`);
  let value: unknown;
  try {
    if (typeof header === "string" && /^[\w-]+=*$/.test(header)) {
      value = JSON.parse(utf8.decode(Buffer.from(header, "base64url")));
    }
  } catch {
    throw refusal("not JSON");
  }
  if (value === undefined) throw refusal("not base64url");
  const parsed = introductionSchema.safeParse(value);
  if (!parsed.success) throw refusal(firstProblem(parsed.error));
  return parsed.data;
}

export function parseBody(body: unknown): unknown {
  try {
    return JSON.parse(body instanceof Buffer ? utf8.decode(body) : "");
  } catch (error) {
    const message = `The body is not JSON in UTF-8 (${errorMessage(error)}). Send one JSON-RPC message.`;
    throw new HttpError(400, message, ErrorCode.ParseError);
  }
}

/** The id to put on a refusal, even of a message that is otherwise malformed. */
export function requestIdOf(value: unknown): RequestId | null {
  if (typeof value !== "object" || value === null || !("id" in value)) return null;
  return typeof value.id === "string" || typeof value.id === "number" ? value.id : null;
}

function schemaFor(value: unknown) {
  if (typeof value !== "object" || value === null) return JSONRPCRequestSchema;
  if ("result" in value) return JSONRPCResultResponseSchema;
  if ("error" in value) return JSONRPCErrorResponseSchema;
  return "id" in value ? JSONRPCRequestSchema : JSONRPCNotificationSchema;
}

/** One message, or the batch that revision 2025-03-26 allows. */
export function parseMessages(value: unknown): JSONRPCMessage[] {
  const values: unknown[] = Array.isArray(value) ? value : [value];
  if (values.length === 0 || values.length > MAX_BATCH) {
    throw new HttpError(400, `A batch holds 1 to ${MAX_BATCH} messages. Send them one at a time.`);
  }
  return values.map((item) => {
    const parsed = schemaFor(item).safeParse(item);
    if (!parsed.success)
      throw new HttpError(400, `This is not a JSON-RPC 2.0 message (${firstProblem(parsed.error)}).`);
    return parsed.data;
  });
}
