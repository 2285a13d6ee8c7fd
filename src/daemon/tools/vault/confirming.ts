/** Replacing a whole note that a tab shows needs the person's word, whichever tool asks. */
import { HiveError } from "../../../common/errors.ts";
import { decodeNote } from "../../text/encoding.ts";
import { withLineEnding } from "../../text/lines.ts";
import type { VaultFile } from "../../vault/note.ts";
import type { Origin, Plan } from "../../vault/write/writer.ts";
import type { VaultParts } from "./parts.ts";

/** Leaves the writer's turn, so that saving goes on while the person thinks. */
class Unconfirmed extends Error {
  readonly ask: () => Promise<void>;

  constructor(ask: () => Promise<void>) {
    super();
    this.ask = ask;
  }
}

/** Like `writer.change` for one file. A plan that replaces all of it calls `confirm` first, and may be run again. */
export async function changeConfirmed<P extends Plan>(
  { writer, desk }: Pick<VaultParts, "writer" | "desk">,
  path: string,
  origin: Origin & { signal: AbortSignal },
  plan: (before: VaultFile | undefined, confirm: (after: Uint8Array, reason: string) => void) => Promise<P>,
): Promise<P> {
  let confirmed: string | undefined;
  const attempt = () =>
    writer.change([path], origin, ([before]) =>
      plan(before, (after, reason) => {
        if (confirmed !== undefined) {
          if (before?.version === confirmed) return;
          throw new HiveError(
            "STALE",
            `Nothing was written: ${path} changed while the person was being asked. Read it again, then retry.`,
          );
        }
        const document = desk.shown(path);
        if (!document || !before || before.bytes.equals(after)) return;
        const proposed = withLineEnding(decodeNote(Buffer.from(after), path).text, "\n");
        throw new Unconfirmed(async () => {
          await desk.confirm(document, { agent: origin.author, reason, proposed }, origin.signal);
          confirmed = before.version;
        });
      }),
    );
  try {
    return await attempt();
  } catch (error) {
    if (!(error instanceof Unconfirmed)) throw error;
    await error.ask();
    return attempt();
  }
}
