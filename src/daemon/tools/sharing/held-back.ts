/** A write that keeps a note from being shared says so, as nobody else would notice. */
import { skippedLine } from "../../../common/protocol/share-report.ts";
import type { Services } from "../parts.ts";
import type { Tool } from "../tool.ts";

const MOST_NAMED = 5;

export function tellingWhatIsHeldBack({ vault, sharing }: Pick<Services, "vault" | "sharing">, tool: Tool): Tool {
  if (tool.effect === "read" || tool.commandOnly) return tool;
  return {
    ...tool,
    async run(args, call) {
      if (!sharing.busy()) return tool.run(args, call);
      const written = new Map<string, Uint8Array>();
      const stop = vault.changes.listen(({ path, by, bytes }) => {
        if (bytes && by?.author === call.caller.name && call.access.canSee(path)) written.set(path, bytes);
      });
      try {
        const reply = await tool.run(args, call);
        const held = [...written].flatMap(([path, bytes]) => sharing.whyNotShared(path, bytes) ?? []);
        if (held.length === 0) return reply;
        const warning = [
          "Saved here, but not shared with the team.",
          ...held.slice(0, MOST_NAMED).map(skippedLine),
        ].join(" ");
        // The warning is a separate item, because a program may parse the reply's first.
        return typeof reply === "string" ? { texts: [reply, warning] } : { ...reply, texts: [...reply.texts, warning] };
      } finally {
        stop();
      }
    },
  };
}
