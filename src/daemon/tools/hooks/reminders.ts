/** The few memories that bear on a prompt or on a failure, as a hook tells them. */
import type { ConversationSummary, RecalledMemory } from "../../../common/protocol/conversations.ts";
import { authorText, LESSON_KINDS } from "../../../common/protocol/lesson.ts";
import { placeOf, workplaceAt } from "../../memory/project-guess.ts";
import { parseQuery } from "../../search/keyword/query.ts";
import { type PassageHit, RELEVANCE } from "../../search/retrieval.ts";
import { lessonText, oneLine, parseLessons } from "../../text/markdown/lessons.ts";
import type { Access } from "../../vault/access.ts";
import { clip } from "../memory/briefing-budget.ts";
import type { Services } from "../parts.ts";

export type ReminderParts = Pick<Services, "vault" | "index" | "lessons" | "conversations" | "recalled">;
export type Memory = Omit<RecalledMemory, "irrelevant">;

export interface ReminderRequest {
  gist: string;
  cwd: string;
  /** The one that asks. The model has its turns already. */
  conversation: string;
  access: Access;
  signal: AbortSignal;
  /** The longest wait for the sentence model. */
  waitMs: number;
  bytes: number;
  wasTold(key: string): boolean;
}

interface Reminder {
  memory: Memory;
  /** Its title, date, source and author. */
  head: string;
  /** What matters most comes first, since the end may be cut. */
  body: string;
}

const MOST_TOLD = 3;
/** Three turns that answer one prompt say much the same, and would crowd out a lesson. */
const MOST_TURNS = 1;
const LOOKED_AT = 8;
/**
 * The telling words that a prompt needs. "Build it" names no problem, however well it matches a lesson, and "run the
 * tests" resembles many earlier turns, of which none helps.
 */
const LEAST_TERMS = { lessons: 2, turns: 4 };
/** From this likeness on, a prompt is like one for which the user found a memory not relevant. */
const LIKE_PROMPT = 0.5;
const TITLE_BYTES = 140;
const NAME_BYTES = 80;

export function lessonMemory(path: string, { heading, title }: { heading: string; title: string }): Memory {
  return { key: `${path}#${heading}`.normalize(), kind: "lesson", title, source: path };
}

export function turnMemory({ id, title }: Pick<ConversationSummary, "id" | "title">, time: string): Memory {
  return { key: `${id}#${time}`, kind: "conversation", title, source: id };
}

function lessonReminder({ path, text }: PassageHit): Reminder | undefined {
  const [lesson] = parseLessons(text);
  if (!lesson) return undefined;
  const { lead, solution, why, problem, context } = lessonText(lesson);
  const fields = Object.entries({ Why: why, Problem: problem, Context: context }).filter(([, field]) => field);
  const by = lesson.author ? `, by ${clip(authorText(lesson.author), NAME_BYTES)}` : "";
  return {
    memory: lessonMemory(path, lesson),
    head: `## ${clip(lesson.title, TITLE_BYTES)}\nA ${lesson.kind} of ${lesson.date}${by}, in ${clip(path, TITLE_BYTES)}`,
    body: [solution, lead, ...fields.map(([label, field]) => `${label}: ${field}`)].filter(Boolean).join("\n"),
  };
}

/** A turn that was never answered has nothing to tell. */
function turnReminder({ conversations }: ReminderParts, { path: id, date, text }: PassageHit): Reminder | undefined {
  const conversation = conversations.read(id);
  const turn = conversation?.turns.findLast(({ time, answer }) => time === date && answer);
  if (!conversation || !turn) return undefined;
  return {
    memory: turnMemory(conversation, date),
    head: `## The user once asked: ${clip(oneLine(turn.prompt), TITLE_BYTES)}\nAnswered on ${date.slice(0, 10)} by ${clip(conversation.host, NAME_BYTES)}, in conversation ${id}`,
    // If the match lies in the answer, only the matching passage is told.
    body: turn.answer.normalize().includes(text) ? text : turn.answer,
  };
}

/** An identifier, such as an error's code, is enough by itself. */
function tellingTerms(gist: string): number {
  const terms = parseQuery(gist, true).terms.filter(({ isVague }) => !isVague);
  return terms.some(({ isIdentifier }) => isIdentifier) ? Number.POSITIVE_INFINITY : terms.length;
}

async function candidates(parts: ReminderParts, request: ReminderRequest): Promise<Reminder[]> {
  const { vault, index, lessons, conversations } = parts;
  const { gist, access, signal, waitMs } = request;
  const terms = tellingTerms(gist);
  if (terms < LEAST_TERMS.lessons) return [];
  const workplace = workplaceAt(request.cwd, vault, access);
  const folders = [workplace.project, vault.projects(access).meta()].flatMap((project) => project?.folder ?? []);
  const ids = terms >= LEAST_TERMS.turns ? conversations.ids({ place: placeOf(workplace) }) : [];
  const { hits } = await index.retrieve(
    gist,
    {
      ...lessons.filesOf(folders),
      kinds: LESSON_KINDS,
      live: true,
      conversations: ids.filter((id) => id !== request.conversation),
      access,
    },
    { limit: LOOKED_AT, minRelevance: RELEVANCE.tell, private: true, waitMs, signal },
  );
  const found: Reminder[] = [];
  for (const hit of hits) {
    const isTurn = hit.kind === "conversation";
    if (isTurn && found.filter(({ memory }) => memory.kind === "conversation").length === MOST_TURNS) continue;
    const reminder = isTurn ? turnReminder(parts, hit) : lessonReminder(hit);
    if (reminder && found.push(reminder) === MOST_TOLD) break;
  }
  return found;
}

async function wasRejected({ index, recalled }: ReminderParts, key: string, gist: string): Promise<boolean> {
  return (await index.likeness(gist, recalled.promptsRejecting(key))).some((likeness) => likeness >= LIKE_PROMPT);
}

/** Each gets an equal share of the bytes, and the longer ones what the shorter leave. A body is quoted, so it forges no head. */
function layOut(told: readonly Reminder[], bytes: number): string {
  const entries = told.map(({ head, body }) => ({
    text: [head, ...body.split(/[\r\n]+/).flatMap((line) => (line.trim() ? `> ${line}` : []))].join("\n"),
  }));
  let left = bytes;
  const shortestFirst = entries.toSorted((a, b) => Buffer.byteLength(a.text) - Buffer.byteLength(b.text));
  for (const [at, entry] of shortestFirst.entries()) {
    entry.text = `\n${clip(entry.text, Math.floor(left / (entries.length - at)) - 2)}`;
    left -= Buffer.byteLength(entry.text) + 1;
  }
  return entries.map(({ text }) => text).join("\n");
}

/** Nothing takes the place of a memory that was told or rejected, or a repeated prompt would bring ever worse ones. */
export async function reminders(
  parts: ReminderParts,
  request: ReminderRequest,
): Promise<{ text: string; memories: Memory[] }> {
  const untold = (await candidates(parts, request)).filter(({ memory }) => !request.wasTold(memory.key));
  const rejected = await Promise.all(untold.map(({ memory }) => wasRejected(parts, memory.key, request.gist)));
  const told = untold.filter((_, at) => !rejected[at]);
  return { text: layOut(told, request.bytes), memories: told.map(({ memory }) => memory) };
}
