/** Answers a host's hooks: records the conversation, and decides what the model is told. */
import { setTimeout as sleep } from "node:timers/promises";
import { HiveError } from "../../../common/errors.ts";
import { realPath } from "../../../common/instance.ts";
import type { HookAnswer, HookRequest } from "../../../common/protocol/hook.ts";
import { unlessAborted, withDeadline } from "../../async/abort.ts";
import { conversationId } from "../../conversations/conversations.ts";
import { parseHookRequest } from "../../conversations/hook-request.ts";
import { Access } from "../../vault/access.ts";
import { type BriefingParts, briefingText } from "../memory/briefing.ts";
import type { Services } from "../parts.ts";
import { failureGist, promptGist } from "./gist.ts";
import { lessonMemory, type Memory, type ReminderParts, reminders, turnMemory } from "./reminders.ts";
import { WRAPPING_BYTES, wrapped } from "./wrapping.ts";

/** Claude Code and Codex cut a hook's text at about 10,000 bytes. */
const BRIEFING_BYTES = 8900;
const REMINDER_BYTES = 1500;
/** What is left of a hook's time when it stops waiting for the model, so that an answer without it still arrives. */
const SPARE_MS = { start: 4000, reminder: 400 };

/** Keys among those of the memories that a conversation was told. */
const BRIEFED = "briefing";
const BRIEFING_OWED = "briefing owed";

type HookParts = BriefingParts & ReminderParts & Pick<Services, "recorder" | "sessions">;

interface Told {
  text: string;
  memories: Memory[];
  /** What the memories were looked up by. A briefing has none. */
  gist?: string;
}

interface Asked {
  request: HookRequest;
  conversation: string;
  access: Access;
  signal: AbortSignal;
}

export class Hooks {
  private readonly access: Access;

  constructor(private readonly parts: HookParts) {
    this.access = new Access([parts.settings]);
  }

  async answer(body: unknown): Promise<HookAnswer> {
    const { settings, recorder, recalled, sessions } = this.parts;
    const request = parseHookRequest(body);
    if (!request) throw new HiveError("INVALID_REQUEST", "The hook's request is malformed. Run `hive stop`.");
    if (request.vault !== undefined && request.vault !== realPath(settings.vaultPath)) {
      const cure = "Run `hive stop`, or give one of the two a profile of its own.";
      throw new HiveError("DAEMON_MISMATCH", `The daemon serves ${settings.vaultPath}, not ${request.vault}. ${cure}`);
    }
    const { event, host } = request;
    const place = recorder.placeOf(request);
    await recorder.record(request, place);
    if (event === "turn" || event === "end" || !request.tells || !settings.toolsets.includes("vault")) {
      return { text: "" };
    }

    const conversation = conversationId(host, request.session);
    const access = this.access.narrowedBy(request.rules);
    const overdue = () => new HiveError("DEADLINE", "The daemon could not answer in time. See its log.");
    const told = await withDeadline(Math.min(request.deadline - Date.now(), 60_000), overdue, [], (signal) =>
      unlessAborted(this.tell({ request, conversation, access, signal }), signal),
    );
    // What comes too late reaches no model, so it must not count as told.
    if (!told || Date.now() >= request.deadline) return { text: "" };
    const { memories, gist: prompt = "" } = told;
    const text = wrapped(told.text);
    sessions.markTold(conversation, [...memories.map(({ key }) => key), ...(prompt ? [] : [BRIEFED])]);
    if (place) recalled.record({ host, event, conversation, project: place.project, prompt, text, memories });
    return { text };
  }

  private async tell(asked: Asked): Promise<Told | undefined> {
    const { sessions, index } = this.parts;
    const { request, conversation } = asked;
    const wasBriefed = sessions.wasTold(conversation, BRIEFED);
    if (request.event !== "start") {
      const isOwed = request.event === "prompt" && !wasBriefed && sessions.wasTold(conversation, BRIEFING_OWED);
      return isOwed ? this.briefing(asked) : this.remind(asked);
    }
    if (request.cause === "compacted" || request.cause === "compacting") sessions.clearTold(conversation);
    if (request.cause === "compacting") {
      // Such a host has no event after its compaction, so the next prompt brings the briefing.
      sessions.markTold(conversation, [BRIEFING_OWED]);
      return undefined;
    }
    // The first prompt may follow at once, and has no time to wait for the model.
    const patience = sleep(Math.max(0, request.deadline - Date.now() - SPARE_MS.start), undefined, { ref: false });
    const warm = Promise.race([index.warm(), patience]);
    const told = request.cause === "resumed" && wasBriefed ? undefined : await this.briefing(asked);
    await warm;
    return told;
  }

  private async remind({ request, conversation, access, signal }: Asked): Promise<Told | undefined> {
    const { event, cwd, deadline } = request;
    const gist = event === "failure" ? failureGist(request.error) : promptGist(request.prompt);
    if (!gist) return undefined;
    const { text, memories } = await reminders(this.parts, {
      gist,
      cwd,
      conversation,
      access,
      signal,
      waitMs: Math.max(0, deadline - Date.now() - SPARE_MS.reminder),
      bytes: REMINDER_BYTES - WRAPPING_BYTES,
      wasTold: (key) => this.parts.sessions.wasTold(conversation, key),
    });
    return text ? { text, memories, gist } : undefined;
  }

  private async briefing({ request, conversation, access, signal }: Asked): Promise<Told> {
    const terms = { cwd: request.cwd, access, signal, exceptConversation: conversation };
    const briefing = await briefingText(this.parts, { ...terms, bytes: BRIEFING_BYTES - WRAPPING_BYTES });
    const quoted = briefing.conversation && this.parts.conversations.summary(briefing.conversation);
    const memories = briefing.lessons.map((lesson) => lessonMemory(lesson.path, lesson));
    return { text: briefing.text, memories: quoted ? [...memories, turnMemory(quoted, quoted.updated)] : memories };
  }
}
