import * as z from "zod";
import { HiveError } from "../../../common/errors.ts";
import { startOf } from "../../../common/wording.ts";
import { type AskAnswer, ask } from "../../search/ask.ts";
import { clipLine } from "../../search/keyword/excerpt.ts";
import type { PassageHit } from "../../search/retrieval.ts";
import type { SearchIndex } from "../../search/search-index.ts";
import type { Access } from "../../vault/access.ts";
import type { Services } from "../parts.ts";
import { defineTool, type Tool } from "../tool.ts";

const USUAL_PASSAGES = 5;
const MAX_PASSAGES = 20;
const MAX_QUESTION = 2000;
const QUOTED_CHARACTERS = 1000;
const TITLE_BYTES = 200;

/** What keeps meaning from finding all that it could. A caller from whom notes are hidden gets no figures. */
function meaningNotices({ meaning }: AskAnswer, index: SearchIndex, access: Access): string[] {
  if (meaning.state === "failed") return [`Keyword passages only, as embeddings are unavailable: ${meaning.problem}`];
  const embedder = index.sources.vault.meaning?.embedder;
  if (meaning.state === "skipped" || !embedder) return [];
  const { embedded, rejected, total } = embedder.backlog.counts();
  const refused = `The endpoint rejects ${access.hidesAny ? "some" : rejected} of the passages; keywords still find them.`;
  const notices = rejected > 0 ? [refused] : [];
  if (!embedder.waiting) return notices;
  const progress = access.hidesAny || embedded === total ? "" : `: ${embedded} of ${total} passages are embedded`;
  // The build's own error stays out: it may quote a passage that this caller cannot see.
  const outlook = embedder.problem
    ? "The build is waiting to retry after an error (see vault_health)"
    : "The build goes on";
  return [`Search by meaning is partial${progress}. ${outlook}; keywords cover the rest.`, ...notices];
}

function notices({ partial, synthesis }: AskAnswer): string[] {
  const all: string[] = [];
  if (partial) all.push("The vault is still being indexed, so passages may be missing.");
  if (synthesis && "problem" in synthesis)
    all.push(`No answer was written, so here are the passages: ${synthesis.problem}`);
  else if (synthesis && !/\[source:/i.test(synthesis.text))
    all.push("The answer cites no passage; check it against them.");
  return all;
}

function formatPassage(hit: PassageHit, at: number): string {
  const { path, headings, place, firstLine, lastLine, text, relevance } = hit;
  const heading = headings.length > 0 ? ` — '${headings.at(-1)}'` : "";
  const marks = [hit.retired && "retired", hit.mark].flatMap((mark) => (mark ? ` [${mark}]` : []));
  const lines = firstLine === lastLine ? `line ${firstLine}` : `lines ${firstLine}-${lastLine}`;
  const quoted = text.length > QUOTED_CHARACTERS ? `${startOf(text, QUOTED_CHARACTERS)}…` : text;
  const title = `### ${at + 1}. ${path}${heading}  (score: ${relevance.toFixed(2)})${marks.join("")}`;
  return `${title}\n${place || lines}\n${quoted.replace(/[^\P{Cc}\n\t]/gu, " ").replace(/^/gm, "> ")}`;
}

function formatAnswer(question: string, answer: AskAnswer, remarks: readonly string[]): string {
  const { hits: passages, synthesis } = answer;
  return [
    `# vault_ask: '${clipLine(question, 0, 0, TITLE_BYTES)}'`,
    ...remarks,
    ...notices(answer),
    ...(synthesis && "text" in synthesis ? [synthesis.text, "## Sources"] : []),
    ...(passages.length > 0 ? passages.map(formatPassage) : ["No passage matches. Ask in other words."]),
  ].join("\n\n");
}

export function askTool(parts: Pick<Services, "settings" | "vault" | "index" | "worker">): Tool {
  const { vault, index } = parts;
  /** Why there is no search by meaning is said once. */
  let advised: string | undefined;

  return defineTool({
    name: "vault_ask",
    toolset: "vault",
    effect: "read",
    description: "Ask the vault a plain question. Returns the best passages, cited by path, heading and lines.",
    input: { question: z.string(), project: z.string().optional(), limit: z.number().int().optional() },
    aliases: { query: "question", q: "question", max_results: "limit" },

    async run({ question, project, limit = 0 }, { access, signal }) {
      vault.require();
      const text = question.trim();
      if (text === "") throw new HiveError("INVALID_REQUEST", "The question is empty. Say what you want to know.");
      if (text.length > MAX_QUESTION) {
        throw new HiveError(
          "TOO_LARGE",
          `A question may have ${MAX_QUESTION} characters, not ${text.length}. Shorten it.`,
        );
      }
      const folder = project ? vault.project(project, access).folder : "";
      const most = limit > 0 ? Math.min(limit, MAX_PASSAGES) : USUAL_PASSAGES;
      const answer = await ask(parts, { text, folder, limit: most, access, signal });
      const obstacle = index.sources.vault.meaning?.encoder.obstacle();
      const advice = obstacle && obstacle !== advised ? [`Keyword passages only. ${obstacle}`] : [];
      advised = obstacle;
      return formatAnswer(text, answer, [...advice, ...meaningNotices(answer, index, access)]);
    },
  });
}
