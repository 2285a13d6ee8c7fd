/** Has the worker propose lessons from conversations that have ended. Only a person's approval puts one in the vault. */
import type { Logger } from "pino";
import { errorMessage, HiveError } from "../../common/errors.ts";
import type { Place, Turn } from "../../common/protocol/conversations.ts";
import { BLANK_LESSON } from "../../common/protocol/memory.ts";
import type { Settings } from "../../common/settings/load.ts";
import { startOf } from "../../common/wording.ts";
import { Queue } from "../async/queue.ts";
import type { Conversations } from "../conversations/conversations.ts";
import { parseLessons } from "../text/markdown/lessons.ts";
import { Access } from "../vault/access.ts";
import type { Vault } from "../vault/vault.ts";
import { ModelError } from "../worker/failure.ts";
import type { ModelClient } from "../worker/worker.ts";
import { type Candidate, titleKey } from "./capture.ts";
import { EXTRACTED_CHARACTERS, extractionRequest, readExtraction } from "./extraction.ts";
import { INITIAL_CONFIDENCE } from "./lesson-usage.ts";
import type { Lessons } from "./lessons.ts";
import { projectFor } from "./project-guess.ts";
import type { Review } from "./review.ts";

const LESSONS_PER_REQUEST = 3;
/** Of a longer conversation only the end is read, where its conclusions are. */
const MAX_REQUESTS = 4;
const PROMPT_CHARACTERS = 1500;
const ANSWER_CHARACTERS = 3500;
const ABOUT_CONVERSATIONS =
  'The text is a conversation between a user and an assistant. Give each lesson a "kind": "preference" for a lasting wish of the user, "decision" for a choice that was settled, or else "lesson". Leave out what mattered only to the task in hand.';

/** The folder in which a lesson from this place belongs. */
export function folderForPlace({ project, repository }: Place, vault: Vault, access: Access): string {
  return project || projectFor(repository, vault, access).folder;
}

/** Whole turns from `from` on, in texts that fit a request. `until` counts the turns up to a text's end. */
function stretches(turns: readonly Turn[], from: number): { text: string; until: number }[] {
  const all: { text: string; until: number }[] = [];
  for (const [at, { prompt, answer }] of turns.entries()) {
    if (at < from) continue;
    const text = `User: ${startOf(prompt, PROMPT_CHARACTERS)}\nAssistant: ${startOf(answer, ANSWER_CHARACTERS)}\n\n`;
    const last = all.at(-1);
    const fits = last !== undefined && last.text.length + text.length <= EXTRACTED_CHARACTERS;
    if (fits) Object.assign(last, { text: last.text + text, until: at + 1 });
    else all.push({ text, until: at + 1 });
  }
  return all.slice(-MAX_REQUESTS);
}

interface Parts {
  settings: Settings;
  log: Logger;
  vault: Vault;
  conversations: Conversations;
  worker: ModelClient;
  lessons: Lessons;
  review: Review;
}

export class Proposer {
  /** Why the last request failed, until one succeeds. */
  problem: string | null = null;
  private readonly queue = new Queue();
  private readonly closing = new AbortController();
  private readonly access: Access;
  private running = 0;

  constructor(private readonly parts: Parts) {
    const { settings, conversations, review } = parts;
    this.access = new Access([settings]);
    conversations.onForgotten((ids) => review.forget(ids));
    if (!settings.proposeLessons) return;
    conversations.onEnded((id) => {
      review.enqueue(id);
      this.work();
    });
    if (!parts.worker.configured)
      this.problem = "No worker is configured. Set HIVE_WORKER_BASE_URL and HIVE_WORKER_MODEL.";
    this.work();
  }

  busy(): boolean {
    return this.running > 0;
  }

  async close(): Promise<void> {
    this.closing.abort();
    await this.queue.drained();
  }

  /** With the worker away or the budget spent, conversations wait until another one ends or the daemon starts. */
  private work(): void {
    if (!this.parts.worker.configured) return;
    this.running++;
    this.queue
      .run(() => this.examineWaiting())
      .catch((error) => {
        if (this.closing.signal.aborted) return;
        this.problem = errorMessage(error);
        this.parts.log.warn({ err: error }, "lessons cannot be proposed for now");
      })
      .finally(() => this.running--);
  }

  private async examineWaiting(): Promise<void> {
    const { review, conversations } = this.parts;
    for (;;) {
      this.closing.signal.throwIfAborted();
      const next = review.nextWaiting();
      if (!next) return;
      // It is read afresh for each request, since it may have gone on or been forgotten.
      const conversation = conversations.read(next.id);
      const [stretch] = stretches(conversation?.turns ?? [], next.examined);
      if (!conversation || !stretch) review.dequeue(next.id);
      else review.record(next.id, stretch.until, await this.newAmong(await this.extract(stretch.text), conversation));
    }
  }

  private async extract(text: string): Promise<Candidate[]> {
    const request = extractionRequest(text, LESSONS_PER_REQUEST);
    const system = `${request.system} ${ABOUT_CONVERSATIONS}`;
    try {
      const { signal } = this.closing;
      const { output } = await this.parts.worker.chat({ ...request, system, task: "propose_lessons", signal });
      const { candidates } = readExtraction(output, LESSONS_PER_REQUEST);
      this.problem = null;
      return candidates.filter(({ confidence }) => confidence >= INITIAL_CONFIDENCE);
    } catch (error) {
      const mayPass = error instanceof ModelError && (error.status ?? 0) >= 500;
      if (mayPass || !(error instanceof HiveError && error.code === "MODEL_FAILED")) throw error;
      // The same text would fail again, at the same cost. The error may quote it, so it is not kept.
      this.problem = "The worker gave no usable answer for the last conversation.";
      return [];
    }
  }

  /** A title that the project has, or had until somebody retired it, is not proposed. */
  private async newAmong(candidates: readonly Candidate[], place: Place) {
    const { vault, lessons } = this.parts;
    const folder = folderForPlace(place, vault, this.access);
    const folders = [folder, vault.projects(this.access).meta().folder];
    const notes = await Promise.all(folders.map((each) => lessons.read(each, this.access)));
    const known = notes.flatMap((note) => parseLessons(note?.text ?? ""));
    const taken = new Set(known.map(({ title }) => titleKey(title)));
    return candidates
      .filter(({ title }) => !taken.has(titleKey(title)))
      .map(({ title, kind = "lesson", context = "", problem = "", solution = "", tags = [] }) => ({
        key: `${folder}\n${titleKey(title)}`,
        lesson: { ...BLANK_LESSON, title, kind, context, problem, solution, tags },
      }));
  }
}
