/** What a person does to lessons and proposals. */
import * as z from "zod";
import { HiveError } from "../../../../common/errors.ts";
import { LESSON_KINDS, type LessonText } from "../../../../common/protocol/lesson.ts";
import type { ListedLesson, Remembered } from "../../../../common/protocol/memory.ts";
import { mayReadConversations } from "../../../conversations/conversations.ts";
import { titleKey } from "../../../memory/capture.ts";
import { lessonWithId, noSuchProject, projectChoice } from "../../../memory/lesson-list.ts";
import { INITIAL_CONFIDENCE } from "../../../memory/lesson-usage.ts";
import { folderForPlace } from "../../../memory/proposer.ts";
import { oneLine } from "../../../text/markdown/lessons.ts";
import type { Project } from "../../../vault/projects.ts";
import type { Call } from "../../tool.ts";
import { chooseProject } from "../caller-project.ts";
import { captureLessons, restoreLesson, retireLessons, rewriteLessons } from "../lesson-changes.ts";
import { makeGlobal } from "../make-global.ts";
import { id, type RequestParts, type RequestTable, request } from "./request.ts";

const SHOWN_PROPOSALS = 200;

const text = z.string().default("");
const lesson = z.object({
  title: z.string().transform(oneLine).pipe(z.string().min(1, "a lesson needs a title")),
  kind: z.enum(LESSON_KINDS).default("lesson"),
  lead: text,
  context: text,
  problem: text,
  solution: text,
  why: text,
  tags: z.array(z.string()).default([]),
});
const project = z.string().max(4096).optional();

export function changingRequests(parts: RequestParts) {
  const { vault, lister, review, conversations } = parts;
  const listed = (lessonId: string, { access, signal }: Call) => lister.get(lessonId, access, signal);

  /** A conversation's own project may not exist yet, which no other that a person names may do. */
  async function destination(name: string | undefined, conversation: string | undefined, call: Call) {
    const { access } = call;
    const meta = vault.projects(access).meta();
    const place = conversation && mayReadConversations(access) ? conversations.summary(conversation) : undefined;
    const own = place && folderForPlace(place, vault, access);
    if (own !== undefined && (!name || name === `./${own}`)) return { ...projectChoice(own, meta.folder), remark: "" };
    return chooseProject(parts, name === `./${meta.folder}` ? meta.name : (name ?? ""), call).catch((error) => {
      // The refusal that tools share tells an assistant which tool to call.
      const isUnknown = name && error instanceof HiveError && error.code === "NOT_FOUND";
      throw isUnknown ? noSuchProject(name, vault.projects(access).all()) : error;
    });
  }

  async function remember(draft: LessonText, into: Project & { remark: string }, call: Call): Promise<Remembered> {
    const candidates = [{ ...draft, confidence: INITIAL_CONFIDENCE }];
    const { added, existing } = await captureLessons(parts, call, into, { candidates });
    const named = (await lister.inProject(into.folder, call.access)).filter(
      ({ title }) => titleKey(title) === titleKey(draft.title),
    );
    const holder = named.findLast(({ retired }) => retired === null) ?? named.at(-1) ?? null;
    const [fresh] = added;
    if (!fresh) {
      const why = existing[0]?.superseded
        ? "says the same, and was retired. Restore it if it holds again."
        : "has that title already. Edit it, or choose another title.";
      return { saved: false, lesson: holder, message: `Nothing was saved: a lesson of ${holder?.date} ${why}` };
    }
    const remarks = [into.remark, fresh.resembles && `It resembles '${fresh.resembles.heading}'.`];
    const message = [`Remembered '${fresh.title}' in ${holder?.path}.`, ...remarks].filter(Boolean).join(" ");
    return { saved: true, lesson: holder, message };
  }

  function openProposal(proposalId: number, { access }: Call) {
    const proposal = mayReadConversations(access) ? review.proposal(proposalId) : undefined;
    if (proposal) return proposal;
    throw new HiveError("NOT_FOUND", "No such proposal is waiting. Look at the list again.");
  }

  const isShared = ({ path }: ListedLesson) => parts.sharing.list().some(({ folder }) => path.startsWith(`${folder}/`));
  const said = (verb: string, { title }: ListedLesson, more = "") => ({ message: `${verb} '${title}'.${more}` });

  return {
    remember: request("write", { lesson, project, conversation: id.optional() }, async (asked, call) =>
      remember(asked.lesson, await destination(asked.project, asked.conversation, call), call),
    ),

    editLesson: request("write", { id, lesson }, async (asked, call) => {
      const keep = await listed(asked.id, call);
      await rewriteLessons(parts, call, { keep, changed: asked.lesson });
      return { message: `Saved '${asked.lesson.title}'.` };
    }),

    retireLesson: request("write", { id }, async (asked, call) => {
      const found = await listed(asked.id, call);
      await retireLessons(parts, call, found.project, (all) => [lessonWithId(all, found)]);
      return said("Retired", found, isShared(found) ? " Teammates who share its folder stop getting it too." : "");
    }),

    restoreLesson: request("write", { id }, async (asked, call) => {
      const found = await listed(asked.id, call);
      await restoreLesson(parts, call, found.project, (all) => lessonWithId(all, found));
      return said("Restored", found);
    }),

    makeGlobal: request("write", { id }, async (asked, call) => {
      const found = await listed(asked.id, call);
      const keepOriginal = isShared(found);
      await makeGlobal(parts, call, found, { keepOriginal });
      const kept = keepOriginal ? ` It also stays in ${found.project.name}, for the teammates who share that.` : "";
      return { message: `'${found.title}' now holds in every project.${kept}` };
    }),

    mergeLessons: request("write", { keep: id, drop: id, lesson: lesson.optional() }, async (asked, call) => {
      const [keep, drop] = [await listed(asked.keep, call), await listed(asked.drop, call)];
      if (keep.path !== drop.path || keep.id === drop.id) {
        throw new HiveError("INVALID_REQUEST", "Only two lessons of one project can be merged.");
      }
      await rewriteLessons(parts, call, { keep, drop, changed: asked.lesson });
      return { message: `Kept '${(asked.lesson ?? keep).title}', and retired '${drop.title}'.` };
    }),

    keepBoth: request("write", { ids: z.tuple([id, id]) }, ({ ids }) => {
      review.markDistinct(ids);
      return { message: "Both stay, and are no longer listed as alike." };
    }),

    listProposals: request("read", {}, (_params, { access }) => {
      const all = mayReadConversations(access) ? review.proposals() : [];
      const meta = vault.projects(access).meta().folder;
      const items = all.slice(0, SHOWN_PROPOSALS).flatMap((proposal) => {
        const conversation = conversations.summary(proposal.conversation);
        if (!conversation) return [];
        const into = projectChoice(folderForPlace(conversation, vault, access), meta);
        return { id: proposal.id, ...proposal.lesson, project: into, conversation };
      });
      return { items, total: all.length };
    }),

    approveProposal: request("write", { id: z.int(), lesson: lesson.optional(), project }, async (asked, call) => {
      const proposal = openProposal(asked.id, call);
      const into = await destination(asked.project, proposal.conversation, call);
      const outcome = await remember(asked.lesson ?? proposal.lesson, into, call);
      if (outcome.saved) review.dismiss(proposal.id);
      return outcome;
    }),

    dismissProposal: request("write", { id: z.int() }, (asked, call) => {
      review.dismiss(openProposal(asked.id, call).id);
      // The journal keeps a command's reply, where a title would outlive its forgotten conversation.
      return { message: "Dismissed the proposal." };
    }),
  } satisfies Partial<RequestTable>;
}
