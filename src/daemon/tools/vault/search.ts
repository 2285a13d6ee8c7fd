import * as z from "zod";
import { HiveError } from "../../../common/errors.ts";
import { LESSON_ORDERS } from "../../memory/lesson-search.ts";
import type { Services } from "../parts.ts";
import { defineTool, type Tool } from "../tool.ts";
import { formatFiltered, formatLessonSearch, formatRecent, formatSearch } from "./search-reply.ts";

type Parts = Pick<Services, "settings" | "vault" | "index" | "commits" | "lessons" | "selects">;

/** No hit takes fewer bytes, so a reply's budget bounds how many are worth finding. */
const MIN_HIT_BYTES = 100;
const MAX_RANKED_HITS = 200;

export function searchTool({ vault, index, commits, lessons, selects, settings }: Parts): Tool {
  return defineTool({
    name: "vault_search",
    toolset: "vault",
    effect: "read",
    description:
      "Search the vault's notes, best first, with numbered excerpts. Ask in keywords or a plain question; " +
      '"a phrase" is required, -word excludes, word* is a prefix. tag:a path:a file:a task-todo:a [key:value] filter, also alone. Read a hit with vault_query(path).',
    input: {
      query: z.string().default("").describe("Optional with since_days."),
      project: z.string().optional(),
      scope: z
        .string()
        .optional()
        .describe(`One of: ${[...settings.vaultScopes.keys()].join(", ")}.`),
      type_filter: z.string().optional(),
      status_filter: z.string().optional(),
      tag_filter: z.string().optional(),
      ranked: z.boolean().default(true).describe("false finds the exact text, in path order."),
      use_regex: z.boolean().default(false).describe("The query is a regex, matched against each line."),
      rank_by: z
        .enum(["bm25", ...LESSON_ORDERS])
        .default("bm25")
        .describe("All but bm25 search only lessons."),
      since_days: z.number().int().min(0).default(0).describe("List the notes changed in the last N days."),
      limit: z.number().int().optional().describe("How many notes; 10 by default."),
      max_results: z.number().int().optional().describe("As limit; 0 is as many as fit."),
      max_lines: z.number().int().default(500),
    },
    aliases: { regex: "use_regex", q: "query", tag: "tag_filter", type: "type_filter", status: "status_filter" },

    async run(args, { access, signal, budget }) {
      vault.require();
      const { since_days: days } = args;
      const folders = [
        args.project ? vault.project(args.project, access).folder : "",
        args.scope ? vault.scopeFolder(args.scope, access) : "",
      ];
      const narrowing = { folders, type: args.type_filter, status: args.status_filter, tag: args.tag_filter };
      const isExact = args.use_regex || !args.ranked;
      const matches = isExact ? undefined : await selects.matchOperators(args.query, narrowing, access, signal);
      const text = matches?.words ?? args.query;
      const filter = { ...narrowing, paths: matches?.files.map(({ path }) => path) };
      const asked = args.limit || (args.max_results ?? 10);
      const limit = asked > 0 ? asked : Number.POSITIVE_INFINITY;
      const room = { bytes: budget, lines: args.max_lines };

      if (days > 0) {
        if (args.use_regex && text) {
          throw new HiveError("INVALID_REQUEST", "since_days cannot be combined with a regex. Use words, or drop one.");
        }
        const logged = commits.status().repository ? await commits.queries.changedSince(days) : undefined;
        const request = { days, logged, text, filter, access, limit: Math.min(limit, budget) };
        return formatRecent(days, text, await index.recent(request, signal), room);
      }
      if (matches && text === "") return formatFiltered(args.query, matches, limit, room);
      if (text.trim() === "") {
        throw new HiveError("INVALID_REQUEST", "The query is empty. Give words to look for, or since_days.");
      }
      if (args.rank_by !== "bm25") {
        if (args.use_regex) {
          throw new HiveError("INVALID_REQUEST", "rank_by cannot be combined with a regex. Use words, or drop one.");
        }
        // Lessons take a line each, so only a limit that was asked for by name applies.
        const query = {
          text,
          order: args.rank_by,
          limit: args.limit && args.limit > 0 ? args.limit : Number.POSITIVE_INFINITY,
        };
        const { found, partial } = await lessons.find(query, { ...filter, access }, signal);
        lessons.told(found.slice(0, query.limit));
        return formatLessonSearch(query, found, partial, room);
      }
      const wordMode = args.ranked ? "ranked" : "literal";
      const mode = args.use_regex ? "regex" : wordMode;
      const most = mode === "ranked" ? MAX_RANKED_HITS : Math.ceil(budget / MIN_HIT_BYTES);
      const result = await index.search({ text, mode, filter, access, limit: Math.min(limit, most), signal });
      const narrowed = Boolean(folders.join("") || filter.type || filter.status || filter.tag || matches);
      const reply = formatSearch(
        { text: args.query, mode, narrowed, pdfsWaiting: !access.hidesAny && index.status().pdfsWaiting > 0 },
        result,
        room,
      );
      for (const { path, lines } of reply.shown)
        await lessons.excerpted(
          path,
          lines.map(({ line }) => line),
        );
      return reply.text;
    },
  });
}
