import { HiveError } from "../../common/errors.ts";
import { callTool, printable } from "./call-tool.ts";

/** For a tool that only commands can call, and that answers in JSON. Throws the daemon's refusal. */
export async function askDaemon<Answer>(...call: Parameters<typeof callTool>): Promise<Answer> {
  const { isError, texts } = await callTool(...call);
  const text = texts.join("\n");
  if (isError) throw new HiveError("INVALID_REQUEST", printable(text));
  return JSON.parse(text);
}
