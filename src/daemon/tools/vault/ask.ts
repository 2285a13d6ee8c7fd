import * as z from "zod";
import { HiveError } from "../../../common/errors.ts";
import { clipLine } from "../../search/keyword/excerpt.ts";
import type { AskAnswer, Meaning } from "../../search/semantic/ask.ts";
import type { Passage } from "../../search/semantic/ranking.ts";
import type { Services } from "../parts.ts";
import { defineTool, type Tool } from "../tool.ts";

const USUAL_PASSAGES = 5;
const MAX_PASSAGES = 20;
const MAX_QUESTION = 2000;
const QUOTED_CHARACTERS = 500;
const TITLE_BYTES = 200;

function meaningNotices(meaning: Meaning): string[] {
  if (meaning.state === "off") {
    return ["Keyword passages only. To search by meaning too, set HIVE_EMBED_BASE_URL and HIVE_EMBED_MODEL."];
  }
  if (meaning.state === "failed") return [`Keyword passages only, as embeddings are unavailable: ${meaning.problem}`];
  const { embedded, rejected, total } = meaning.counts;
  const notices = rejected > 0 ? [`The endpoint rejects ${rejected} of the passages; keywords still find them.`] : [];
  if (meaning.catalogued && embedded + rejected === total) return notices;
  const progress = `${embedded} of ${meaning.catalogued ? "" : "at least "}${total} passages are embedded`;
  const outlook = meaning.paused
    ? "The build is waiting to retry after an error (see vault_health)"
    : "The build goes on";
  return [`Search by meaning is partial: ${progress}. ${outlook}; keywords cover the rest.`, ...notices];
}

function notices({ meaning, partial, synthesis }: AskAnswer): string[] {
  const all = meaningNotices(meaning);
  if (partial) all.push("The vault is still being indexed, so passages may be missing.");
  if (synthesis && "problem" in synthesis)
    all.push(`No answer was written, so here are the passages: ${synthesis.problem}`);
  else if (synthesis && !/\[source:/i.test(synthesis.text))
    all.push("The answer cites no passage; check it against them.");
  return all;
}

function formatPassage({ path, heading, firstLine, lastLine, text, score, focus }: Passage, at: number): string {
  const bytes = Math.ceil((QUOTED_CHARACTERS * Buffer.byteLength(text)) / text.length);
  const lines = firstLine === lastLine ? `line ${firstLine}` : `lines ${firstLine}-${lastLine}`;
  const title = `### ${at + 1}. ${path}${heading && ` — '${heading}'`}  (score: ${score.toFixed(2)})`;
  return `${title}\n${lines}\n> ${clipLine(text, focus, focus, bytes)}`;
}

function formatAnswer(question: string, answer: AskAnswer): string {
  const { passages, synthesis } = answer;
  return [
    `# vault_ask: '${clipLine(question, 0, 0, TITLE_BYTES)}'`,
    ...notices(answer),
    ...(synthesis && "text" in synthesis ? [synthesis.text, "## Sources"] : []),
    ...(passages.length > 0 ? passages.map(formatPassage) : ["No passage matches. Ask in other words."]),
  ].join("\n\n");
}

export function askTool({ vault, ask }: Pick<Services, "vault" | "ask">): Tool {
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
      return formatAnswer(text, await ask.ask({ text, folder, limit: most, access, signal }));
    },
  });
}
