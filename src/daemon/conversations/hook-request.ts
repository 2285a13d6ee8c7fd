/** Checks a hook's request, whether it came over the network or from the disk. */
import * as z from "zod";
import { HOOK_EVENTS, type HookRequest, START_CAUSES } from "../../common/protocol/hook.ts";

const texts = z.array(z.string());

const schema = z.object({
  id: z.string().min(1),
  host: z.string().regex(/^[\w-]{1,40}$/),
  event: z.enum(HOOK_EVENTS),
  time: z.iso.datetime(),
  deadline: z.number(),
  rules: z.object({ readOnly: z.boolean(), hiddenPaths: texts, writablePaths: texts }),
  vault: z.string().optional(),
  tells: z.boolean(),
  records: z.boolean(),
  noRecordIn: texts,
  session: z.string().min(1),
  cwd: z.string(),
  cause: z.enum(START_CAUSES),
  prompt: z.string(),
  transcriptPrompt: z.string(),
  error: z.string(),
  answer: z.string(),
  files: texts,
});

export function parseHookRequest(value: unknown): HookRequest | undefined {
  return schema.safeParse(value).data;
}
