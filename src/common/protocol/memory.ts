/** What the memory page and `hive memory` ask of the daemon. Both get the same answers. */
import type { ActivityDetail, ActivityPage, UndoOutcome, Via } from "./activity.ts";
import type {
  Conversation,
  ConversationSummary,
  HostState,
  Paged,
  Paging,
  RecalledDay,
  RecalledEntry,
} from "./conversations.ts";
import type { EmbeddingStatus, ShareReport } from "./daemon.ts";
import { authorText, type LessonAuthor, type LessonKind, type LessonText } from "./lesson.ts";

/** Only a command can call it, with a `method` of `MemoryRequests` and its `params`. */
export const MEMORY_TOOL = "hive_memory";

export interface ProjectChoice {
  /** In the vault. It need not exist yet. */
  folder: string;
  /** The folder's own name, or `_meta`. */
  name: string;
}

export interface ListedLesson extends LessonText {
  /** It changes with the lesson's text, so that an action never hits a text that the person has not seen. */
  id: string;
  path: string;
  line: number;
  project: ProjectChoice;
  date: string;
  author: LessonAuthor | null;
  /** How it was retired, such as "by [date] Title". Null for a live lesson. */
  retired: string | null;
  /** How often an assistant on this machine has read it. */
  reads: number;
  lastRead: string | null;
  writable: boolean;
}

export const LESSON_STATES = ["live", "retired", "all"] as const;
export const LESSON_SORTS = ["newest", "oldest", "reads"] as const;

/** A lesson must meet every condition that is given. */
export interface LessonFilter {
  /** With one, the best match comes first, unless `sort` is given. */
  query?: string | undefined;
  /** A project's name or folder. */
  project?: string | undefined;
  kind?: LessonKind | undefined;
  /** A machine or a host. */
  author?: string | undefined;
  /** Dates, both included. */
  since?: string | undefined;
  until?: string | undefined;
  used?: boolean | undefined;
  state?: (typeof LESSON_STATES)[number] | undefined;
  sort?: (typeof LESSON_SORTS)[number] | undefined;
}

export interface LessonList extends Paged<ListedLesson> {
  /** These three count or cover every lesson, whatever the filter. */
  stored: number;
  projects: ProjectChoice[];
  machines: string[];
  /** Why some lessons may be missing. */
  notices: string[];
}

export interface Proposal extends LessonText {
  id: number;
  /** Where it goes once approved. */
  project: ProjectChoice;
  conversation: Pick<ConversationSummary, "id" | "title" | "host" | "updated">;
}

export interface MemoryStatus {
  vault: string;
  readOnly: boolean;
  /** False under a policy that hides notes, which conversations may quote. */
  showsConversations: boolean;
  /** `notes` is null where the count would reveal hidden ones. */
  index: { indexing: boolean; notes: number | null; skipped: { path: string; reason: string }[] };
  /** The model that finds by meaning. `passages` is null where there are none, or some are hidden. */
  model: Pick<EmbeddingStatus, "state" | "problem"> & {
    name: string;
    passages: Pick<EmbeddingStatus, "embedded" | "total"> | null;
  };
  proposing: { enabled: boolean; problem: string | null };
  hosts: HostState[];
  git: { repository: boolean; waiting: number | null; problem: string | null };
  shares: ShareReport[];
}

export const TOPICS = ["lessons", "conversations", "activity", "recalled"] as const;
export type Topic = (typeof TOPICS)[number];
/** A topic's revision differs from every earlier one once its data may have changed. */
export type Revisions = Record<Topic, number>;

/** What was done, in a sentence or two for a person. */
export interface Outcome {
  message: string;
}

/** `lesson` is the one that now holds the text, which is an earlier one where `saved` is false. */
export type Remembered = Outcome & { saved: boolean; lesson: ListedLesson | null };

type Nothing = Record<string, never>;

export interface MemoryRequests {
  listLessons: [LessonFilter & Paging, LessonList];
  /** Pairs of live lessons of one project that seem to say the same, the older first. */
  listDuplicates: [Nothing, Paged<[ListedLesson, ListedLesson]>];
  /** Where a new lesson can go. With a conversation, its own project comes first. */
  listProjects: [{ conversation?: string | undefined }, ProjectChoice[]];
  /** `project` is a name, or a folder after `./`. Without one, it is inferred from the conversation or the working directory. */
  remember: [{ lesson: LessonText; project?: string | undefined; conversation?: string | undefined }, Remembered];
  editLesson: [{ id: string; lesson: LessonText }, Outcome];
  retireLesson: [{ id: string }, Outcome];
  restoreLesson: [{ id: string }, Outcome];
  makeGlobal: [{ id: string }, Outcome];
  /** Retires `drop` in favour of `keep`, which gets the text of `lesson` if there is one. */
  mergeLessons: [{ keep: string; drop: string; lesson?: LessonText | undefined }, Outcome];
  keepBoth: [{ ids: [string, string] }, Outcome];

  listProposals: [Nothing, Paged<Proposal>];
  approveProposal: [{ id: number; lesson?: LessonText | undefined; project?: string | undefined }, Remembered];
  dismissProposal: [{ id: number }, Outcome];

  listConversations: [{ query?: string | undefined } & Paging, Paged<ConversationSummary>];
  readConversation: [{ id: string }, Conversation | null];
  forgetConversation: [{ id: string }, Outcome];

  listActivity: [{ limit: number; before?: string | undefined; via?: Via | undefined }, ActivityPage];
  readChange: [{ id: string }, ActivityDetail];
  undoChange: [{ id: string }, UndoOutcome];

  listRecalled: [Paging, Paged<RecalledEntry> & { days: RecalledDay[] }];
  markIrrelevant: [{ entry: number; key: string; irrelevant: boolean }, Outcome];

  memoryStatus: [Nothing, MemoryStatus];
  answerPause: [{ folder: string; pause: string; answer: "restore" | "accept" }, Outcome];
  /** Answers once the revisions differ from `seen`, or after a while with the same ones. */
  awaitChange: [{ seen?: Revisions | undefined }, Revisions];
  /** Sends the calling command a link to the page. */
  openMemoryPage: [Nothing, Outcome];
}

export type MemoryMethod = keyof MemoryRequests;

export const BLANK_LESSON: LessonText = {
  title: "",
  kind: "lesson",
  lead: "",
  context: "",
  problem: "",
  solution: "",
  why: "",
  tags: [],
};

const TITLE_LENGTH = 120;

/** A short text is a title. A longer one gives its first line or sentence as the title, and loses no word. */
export function lessonFromText(typed: string): LessonText {
  const text = typed.trim().replace(/^#{1,6}[ \t]+/, "");
  const [line = ""] = text.split(/[\r\n]/, 1);
  const first = line.length <= TITLE_LENGTH ? line : /^.+?(?:[.!?](?= )|。)/.exec(line)?.[0];
  if (first !== undefined && first.length <= TITLE_LENGTH) {
    return { ...BLANK_LESSON, title: first.trim(), lead: text.slice(first.length).trim() };
  }
  const start = [...line.slice(0, 2 * TITLE_LENGTH)].slice(0, TITLE_LENGTH).join("");
  return { ...BLANK_LESSON, title: `${start.replace(/\s+\S*$/, "")}…`, lead: text };
}

/** A lesson's texts that are not empty, each with its label. The lead has none. */
export function labelledTexts({ lead, context, problem, solution, why }: LessonText): [string, string][] {
  const all = Object.entries({ "": lead, Context: context, Problem: problem, Solution: solution, Why: why });
  return all.filter(([, text]) => text !== "");
}

/** Who wrote a lesson, when, and how much it is used. */
export function provenance({ author, date, reads }: ListedLesson): string[] {
  const use = ["not read yet", "read once"][reads] ?? `read ${reads} times`;
  return [author ? `by ${authorText(author)}` : "author unknown", date, use];
}
