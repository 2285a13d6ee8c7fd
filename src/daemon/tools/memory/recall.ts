import * as z from "zod";
import { HiveError } from "../../../common/errors.ts";
import type { ConversationSummary, Place } from "../../../common/protocol/conversations.ts";
import { LESSON_KINDS, type LessonKind } from "../../../common/protocol/lesson.ts";
import { mayReadConversations } from "../../conversations/conversations.ts";
import type { FoundLesson } from "../../memory/lessons.ts";
import { placeOf } from "../../memory/project-guess.ts";
import { RELEVANCE } from "../../search/retrieval.ts";
import { optionalText, type Services } from "../parts.ts";
import { type Call, defineTool, type Tool } from "../tool.ts";
import { PARTIAL, shorten } from "../vault/search-reply.ts";
import { callerWorkplace, workplaceNamed } from "./caller-project.ts";
import { fitEntries, lessonEntry } from "./find.ts";

type Parts = Pick<Services, "vault" | "index" | "lessons" | "conversations">;

const EVERY_PROJECT = "*";
const USUAL_LIMIT = { found: 5, listed: 20 };
const MAX_LIMIT = 200;
const TURNS_BESIDE_LESSONS = 2;
const LEAST_TURN_BYTES = 1000;

/** Where to look, and what to call that. Without `folders` or a `place`, it is every project. */
interface Reach {
  lessons: { name: string; folders?: string[] };
  conversations: { name: string; place?: Place };
}

interface Request {
  query: string;
  limit: number;
  reach: Reach;
}

async function reachOf(parts: Parts, name: string, call: Call): Promise<Reach> {
  const everywhere = "every project";
  if (name === EVERY_PROJECT) return { lessons: { name: everywhere }, conversations: { name: everywhere } };
  const projects = parts.vault.projects(call.access);
  const meta = projects.meta();
  const workplace = name ? await workplaceNamed(parts, name, call) : await callerWorkplace(parts, call);
  const project = name && !workplace ? projects.get(name) : workplace?.project;
  const place = workplace ? placeOf(workplace) : { project: project?.folder ?? "", repository: "" };
  const conversations = { name: project?.name ?? (workplace?.repository ? "this repository" : "this folder"), place };
  // A caller that is in no project and no repository has nothing that lessons could be narrowed to.
  if (!project && !workplace?.repository) return { lessons: { name: everywhere }, conversations };
  const all = project && project.folder !== meta.folder ? [project, meta] : [meta];
  const folders = all.map((each) => each.folder);
  return { lessons: { name: all.map((each) => each.name).join(" and "), folders }, conversations };
}

/** `shown` is the number of entries that the text holds. */
function reply(what: string, entries: readonly string[], request: Request, partial: boolean, budget: number) {
  const { query, limit, reach } = request;
  const { lessons, conversations } = reach;
  const [name, isNarrowed] =
    what === "conversation" ? [conversations.name, conversations.place] : [lessons.name, lessons.folders];
  const notices = partial ? [PARTIAL] : [];
  const about = query && ` relevant to '${shorten(query, 100)}'`;
  if (entries.length > 0) {
    const head = `# Recalled ${what}s${about}, from ${name}`;
    return fitEntries(head, entries, { limit, limitName: "limit", budget, notices });
  }
  const further = isNarrowed ? ' project="*" looks in every project.' : "";
  const none = query ? `Nothing is relevant to '${shorten(query, 100)}': no ${what}s found` : `No ${what}s yet`;
  return { text: [`${none} in ${name}.${further}`, ...notices].join("\n"), shown: 0 };
}

async function recallLessons({ lessons }: Parts, request: Request, kind: LessonKind | undefined, call: Call) {
  const { query: text, limit } = request;
  const { folders } = request.reach.lessons;
  const { access, signal, budget } = call;
  let found: FoundLesson[];
  let partial = false;
  if (text) {
    const filter = { ...lessons.filesOf(folders), ...(kind && { kinds: [kind] }), access };
    ({ found, partial } = await lessons.find({ text, limit }, filter, signal));
  } else {
    found = (await lessons.list(folders, access, signal)).filter(({ lesson }) => !kind || lesson.kind === kind);
  }
  const answer = reply(kind ?? "lesson", found.map(lessonEntry), request, partial, budget);
  // Lessons that were only listed, with no query, do not count as used.
  if (text) lessons.told(found.slice(0, answer.shown));
  return answer;
}

function conversationHead({ id, title, host, project, repository }: ConversationSummary, time: string): string {
  return `### [${time.slice(0, 10)}] ${title}\nConversation ${id} with ${host}, in ${project || repository || "no project"}`;
}

async function recallConversations(
  { index, conversations }: Parts,
  request: Request,
  { access, signal, budget }: Call,
) {
  if (!mayReadConversations(access)) {
    throw new HiveError("FORBIDDEN", "Conversations may quote hidden notes, so this caller gets none. Leave kind out.");
  }
  const { query, limit } = request;
  const { place } = request.reach.conversations;
  if (!query) {
    const { items } = conversations.list({ place, limit: MAX_LIMIT });
    const entries = items.map((summary) => conversationHead(summary, summary.updated));
    return reply("conversation", entries, request, false, budget);
  }
  const ids = place && conversations.ids({ place });
  if (ids?.length === 0) return reply("conversation", [], request, false, budget);
  const { hits, partial } = await index.retrieve(
    query,
    { access, kinds: [], conversations: ids ?? "all" },
    { limit, signal, minRelevance: RELEVANCE.recall, private: true },
  );
  const entries = hits.flatMap(({ path, date, text }) => {
    const summary = conversations.summary(path);
    return summary ? [`${conversationHead(summary, date)}\n${text.replace(/^/gm, "> ")}`] : [];
  });
  return reply("conversation", entries, request, partial, budget);
}

/** Lessons come first, since somebody chose to keep them. Turns get the room that they leave. */
async function recallBoth(parts: Parts, request: Request, call: Call): Promise<string> {
  const lessons = await recallLessons(parts, request, undefined, call);
  const budget = call.budget - Buffer.byteLength(lessons.text);
  if (!request.query || !mayReadConversations(call.access) || budget < LEAST_TURN_BYTES) return lessons.text;
  const limit = lessons.shown > 0 ? Math.min(request.limit, TURNS_BESIDE_LESSONS) : request.limit;
  const turns = await recallConversations(parts, { ...request, limit }, { ...call, budget });
  if (turns.shown === 0) return lessons.text;
  return lessons.shown > 0 ? `${lessons.text}\n\n${turns.text}` : turns.text;
}

export function recallTool(parts: Parts): Tool {
  return defineTool({
    name: "recall",
    toolset: "vault",
    effect: "read",
    description: "Recall lessons and conversations that bear on a problem. Use it before you debug or decide.",
    input: {
      query: optionalText("The problem or error, in any words. Omit to list."),
      project: optionalText("Omit to infer it. * means all."),
      kind: z.enum([...LESSON_KINDS, "conversation"]).optional(),
      limit: z.int().optional(),
    },
    aliases: { q: "query", question: "query", find: "query", max_results: "limit" },
    async run({ query: given, project, kind, limit: asked = 0 }, call) {
      parts.vault.require();
      const query = given.trim();
      const limit = asked > 0 ? Math.min(asked, MAX_LIMIT) : USUAL_LIMIT[query ? "found" : "listed"];
      const request = { query, limit, reach: await reachOf(parts, project.trim(), call) };
      if (!kind) return recallBoth(parts, request, call);
      if (kind === "conversation") return (await recallConversations(parts, request, call)).text;
      return (await recallLessons(parts, request, kind, call)).text;
    },
  });
}
