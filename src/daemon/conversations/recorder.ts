/** Makes turns out of what hooks report: a prompt waits for its answer, and is kept without one if none comes. */
import { existsSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { Logger } from "pino";
import { parseJson } from "../../common/json.ts";
import type { ConversationFilter, Place } from "../../common/protocol/conversations.ts";
import { type HookRequest, isUnrecorded, spoolFolder } from "../../common/protocol/hook.ts";
import type { Settings } from "../../common/settings/load.ts";
import { Queue } from "../async/queue.ts";
import { ABANDONED_MS, type Conversations, conversationId } from "./conversations.ts";
import { parseHookRequest } from "./hook-request.ts";
import type { Recalled } from "./recalled.ts";
import type { HookSessions, Unanswered } from "./sessions.ts";

const UPKEEP_MS = 60_000;

interface RecorderParts {
  settings: Settings;
  log: Logger;
  conversations: Conversations;
  recalled: Recalled;
  sessions: HookSessions;
  placeAt(cwd: string): Place;
}

export class Recorder {
  private readonly queue = new Queue();
  private upkeep: NodeJS.Timeout | undefined;

  constructor(private readonly parts: RecorderParts) {}

  start(): void {
    const keepUp = () =>
      this.queue
        .run(() => this.keepUp())
        .catch((error) => this.parts.log.error({ err: error }, "turns that hooks left on disk cannot be recorded"));
    void keepUp();
    this.upkeep = setInterval(keepUp, UPKEEP_MS).unref();
  }

  /** Where a conversation in this folder takes place. Undefined where the user records none. */
  recordedPlace(cwd: string, noRecordIn: readonly string[] = []): Place | undefined {
    const { settings, placeAt } = this.parts;
    const place = cwd ? placeAt(cwd) : { project: "", repository: "" };
    const entries = [...noRecordIn, ...settings.noRecordIn];
    return isUnrecorded(entries, [cwd, place.project, place.repository], settings.home) ? undefined : place;
  }

  /** Undefined for a request of which nothing may be kept. */
  placeOf({ records, rules, cwd, noRecordIn }: HookRequest): Place | undefined {
    const allowed = records && !rules.readOnly && !this.parts.settings.readOnly;
    return allowed ? this.recordedPlace(cwd, noRecordIn) : undefined;
  }

  /** What earlier hooks left on disk goes first, so that turns keep their order. */
  record(request: HookRequest, place: Place | undefined): Promise<void> {
    return this.queue.run(async () => {
      await this.takeSpooled();
      if (place) await this.apply(request, place);
    });
  }

  /** Like `Conversations.forget`, but it also reaches what has not yet become a turn. */
  forget(filter: ConversationFilter, { dryRun = false } = {}): Promise<string[]> {
    const { conversations, sessions, recalled } = this.parts;
    return this.queue.run(async () => {
      await this.takeSpooled();
      const waiting = sessions.unansweredMatching(filter).filter((id) => !conversations.summary(id));
      if (dryRun) return [...conversations.ids(filter), ...waiting];
      sessions.forget(waiting);
      recalled.forget(waiting);
      // A conversation that was closed before its first prompt has left only its briefing.
      if (!filter.ids) recalled.forget(recalled.conversations(filter).filter((id) => !conversations.summary(id)));
      return [...(await conversations.forget(filter)), ...waiting];
    });
  }

  async close(): Promise<void> {
    clearInterval(this.upkeep);
    await this.queue.drained();
  }

  private async apply(request: HookRequest, place: Place): Promise<void> {
    const { conversations, sessions } = this.parts;
    const { event, host, time, answer, files } = request;
    if (event === "start" || event === "failure" || sessions.wasRecorded(request.id)) return;
    const origin = { id: conversationId(host, request.session), host, ...place };
    const waiting = sessions.unanswered(origin.id);
    if (event === "turn") {
      const prompt = waiting?.prompt || request.prompt || request.transcriptPrompt;
      if (prompt) await conversations.append(origin, { time: waiting?.time ?? time, prompt, answer, files });
    } else if (waiting) await this.keepUnanswered(waiting);
    const { prompt } = request;
    sessions.markRecorded(
      request.id,
      origin.id,
      event === "prompt" && prompt ? { ...origin, time, prompt } : undefined,
    );
    if (event === "end") await conversations.end(origin.id);
  }

  private keepUnanswered({ time, prompt, ...origin }: Unanswered): Promise<void> {
    return this.parts.conversations.append(origin, { time, prompt, answer: "", files: [] });
  }

  private async takeSpooled(): Promise<void> {
    const folder = spoolFolder(this.parts.settings.stateDir);
    const names = existsSync(folder) ? readdirSync(folder).filter((name) => name.endsWith(".json")) : [];
    for (const name of names.sort()) {
      const request = parseHookRequest(parseJson(readFileSync(join(folder, name), "utf8")));
      if (!request) this.parts.log.warn({ name }, "a file among the turns that hooks left is no turn, and is removed");
      const place = request && this.placeOf(request);
      if (request && place) await this.apply(request, place);
      rmSync(join(folder, name));
    }
  }

  private async keepUp(): Promise<void> {
    const { sessions } = this.parts;
    await this.takeSpooled();
    for (const id of sessions.unansweredMatching({ until: new Date(Date.now() - ABANDONED_MS).toISOString() })) {
      const waiting = sessions.unanswered(id);
      if (waiting) await this.keepUnanswered(waiting);
      sessions.forget([id]);
    }
  }
}
