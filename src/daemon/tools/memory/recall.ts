import * as z from "zod";
import { HiveError } from "../../../common/errors.ts";
import type { ConversationFilter, ConversationSummary } from "../../../common/protocol/conversations.ts";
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

/** Where to look. Without `folders`, that is every project. */
interface Reach {
  name: string;
  folders: string[] | undefined;
  conversations: ConversationFilter;
}

interface Request {
  query: string;
  limit: number;
  reach: Reach;
}

async function reachOf(parts: Parts, name: string, call: Call): Promise<Reach> {
  if (name === EVERY_PROJECT) return { name: "every project", folders: undefined, conversations: {} };
  const projects = parts.vault.projects(call.access);
  const meta = projects.meta();
  const workplace = name ? await workplaceNamed(parts, name, call) : await callerWorkplace(parts, call);
  const project = name && !workplace ? projects.get(name) : workplace?.project;
  const place = workplace ? placeOf(workplace) : { project: project?.folder ?? "", repository: "" };
  // A caller that is in no project and no repository has nothing to be narrowed to.
  if (!project && !workplace?.repository)
    return { name: "every project", folders: undefined, conversations: { place } };
  const all = project && project.folder !== meta.folder ? [project, meta] : [meta];
  return {
    name: all.map((each) => each.name).join(" and "),
    folders: all.map((each) => each.folder),
    conversations: { place },
  };
}

function reply(what: string, entries: readonly string[], request: Request, partial: boolean, budget: number) {
  const { query, limit, reach } = request;
  const notices = partial ? [PARTIAL] : [];
  const about = query && ` relevant to '${shorten(query, 100)}'`;
  if (entries.length > 0) {
    const head = `# Recalled ${what}s${about}, from ${reach.name}`;
    return fitEntries(head, entries, { limit, limitName: "limit", budget, notices });
  }
  const further =
    reach.folders || (what === "conversation" && reach.conversations.place)
      ? ' project="*" looks in every project.'
      : "";
  const none = query ? `Nothing is relevant to '${shorten(query, 100)}': no ${what}s found` : `No ${what}s yet`;
  return { text: [`${none} in ${reach.name}.${further}`, ...notices].join("\n"), shown: 0 };
}

async function recallLessons({ lessons }: Parts, request: Request, kind: LessonKind | undefined, call: Call) {
  const { query: text, limit, reach } = request;
  const { access, signal, budget } = call;
  let found: FoundLesson[];
  let partial = false;
  if (text) {
    const filter = { ...lessons.filesOf(reach.folders), ...(kind && { kinds: [kind] }), access };
    ({ found, partial } = await lessons.find({ text, limit }, filter, signal));
  } else {
    found = (await lessons.list(reach.folders, access, signal)).filter(({ lesson }) => !kind || lesson.kind === kind);
  }
  const { text: answer, shown } = reply(kind ?? "lesson", found.map(lessonEntry), request, partial, budget);
  // A list is no sign that its lessons were of use.
  if (text) lessons.told(found.slice(0, shown));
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
  const { query, limit, reach } = request;
  const { items } = conversations.list({ ...reach.conversations, limit: query ? Number.MAX_SAFE_INTEGER : MAX_LIMIT });
  if (!query) {
    const entries = items.map((summary) => conversationHead(summary, summary.updated));
    return reply("conversation", entries, request, false, budget).text;
  }
  const byId = new Map(items.map((summary) => [summary.id, summary]));
  const { hits, partial } = await index.retrieve(
    query,
    { access, kinds: [], conversations: reach.conversations.place ? [...byId.keys()] : "all" },
    { limit, signal, minRelevance: RELEVANCE.recall, private: true },
  );
  const entries = hits.flatMap(({ path, date, text }) => {
    const summary = byId.get(path);
    return summary ? [`${conversationHead(summary, date)}\n${text.replace(/^/gm, "> ")}`] : [];
  });
  return reply("conversation", entries, request, partial, budget).text;
}

export function recallTool(parts: Parts): Tool {
  return defineTool({
    name: "recall",
    toolset: "vault",
    effect: "read",
    description: "Recall the lessons that bear on a problem, by meaning. Use it before you debug or decide.",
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
      return kind === "conversation"
        ? recallConversations(parts, request, call)
        : recallLessons(parts, request, kind, call);
    },
  });
}
