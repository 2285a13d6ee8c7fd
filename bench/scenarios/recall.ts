/** How well the ranking finds what public question sets ask for, by words alone and with the model. */
import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import type { McpClient } from "../harness/mcp-client.ts";
import { mean } from "../harness/measure.ts";
import { modelSettings, untilEmbedded } from "../harness/model.ts";
import { searchTen } from "../harness/queries.ts";
import type { Bench, Figure, Scenario } from "../harness/scenario.ts";
import { copyVault } from "../harness/vaults.ts";

const QUESTIONS_FILE = "questions.json";
const NOT_FOUND = Number.POSITIVE_INFINITY;

/** Each figure's name, its value and its least acceptable value. */
type Scores = [name: string, value: number, atLeast: number | undefined][];

/** Scores a copy of the folder twice. `without` holds the first scores, and is undefined during the first run. */
function questionSet<Questions>(
  name: "recall" | "lessons" | "languages",
  schema: z.ZodType<Questions>,
  score: (client: McpClient, questions: Questions, without: Scores | undefined) => Promise<Scores>,
): Scenario {
  async function scoreOnce(bench: Bench, without: Scores | undefined): Promise<Scores> {
    const folder = bench[name] ?? "";
    const questions = schema.parse(JSON.parse(readFileSync(join(folder, QUESTIONS_FILE), "utf8")));
    const fill = (vault: string) => {
      copyVault(folder, vault);
      rmSync(join(vault, QUESTIONS_FILE));
    };
    const hive = await bench.separate(fill, without ? await modelSettings() : { HIVE_LOCAL_MODEL: "off" });
    const client = await hive.connect();
    await untilEmbedded(hive);
    const scores = await score(client, questions, without);
    await hive.close();
    return scores;
  }
  const figures = (scores: Scores, how: string) =>
    scores.map(
      ([title, value, atLeast]): Figure => ({
        name: `${title}, ${how}`,
        value,
        unit: "",
        ...(atLeast !== undefined && { target: { atLeast } }),
      }),
    );
  return {
    name,
    skip: (bench) => (bench[name] ? undefined : `it needs --${name} DIR, a vault with a ${QUESTIONS_FILE}`),
    async run(bench) {
      const without = await scoreOnce(bench, undefined);
      return [...figures(without, "by words alone"), ...figures(await scoreOnce(bench, without), "with the model")];
    },
  };
}

/**
 * Recall@k is the mean share of a question's relevant notes among the first k hits.
 * MRR is the mean of 1 / rank of the first relevant note, 0 when none is among the ten.
 */
export const recall = questionSet(
  "recall",
  z.array(z.object({ question: z.string(), relevant: z.array(z.string()).min(1) })),
  async (client, questions, without) => {
    const ranks: number[][] = [];
    for (const { question, relevant } of questions) {
      const { paths } = await searchTen(client, question);
      ranks.push([...new Set(relevant)].map((path) => paths.indexOf(path) + 1 || NOT_FOUND));
    }
    const recallAt = (k: number) => mean(ranks.map((each) => each.filter((rank) => rank <= k).length / each.length));
    return [
      ["Recall@5", recallAt(5), without ? 0.9 : 0.87],
      ["Recall@10", recallAt(10), without ? 0.95 : 0.918],
      ["MRR", mean(ranks.map((each) => 1 / Math.min(...each))), without ? 0.84 : 0.81],
    ];
  },
);

/** Asks `recall` for each paraphrase of a lesson's title. */
export const lessons = questionSet(
  "lessons",
  z.object({ questions: z.array(z.object({ query: z.string(), title: z.string() })) }),
  async (client, { questions }, without) => {
    const ranks: number[] = [];
    for (const { query, title } of questions) {
      const reply = await client.call("recall", { query, project: "*", limit: 3 });
      const titles = Array.from(reply.matchAll(/^### \[.{10}\] (.*)/gm), ([, found]) => found);
      ranks.push(titles.indexOf(title) + 1 || NOT_FOUND);
    }
    const within = (k: number) => mean(ranks.map((rank) => Number(rank <= k)));
    return [
      ["Right lesson first", within(1), without ? 0.87 : 0.75],
      ["Right lesson in three", within(3), without ? 0.96 : 0.88],
    ];
  },
);

/** The MRR of plain BM25 over `Intl.Segmenter` words and Snowball stems, on XQuAD. */
const FLOORS: Record<string, number> = {
  en: 0.933,
  de: 0.883,
  es: 0.924,
  ro: 0.924,
  ru: 0.913,
  el: 0.904,
  tr: 0.886,
  ar: 0.894,
  hi: 0.925,
  vi: 0.928,
  th: 0.939,
  zh: 0.929,
};

/** Each language is a project of one mixed vault. The model must not make any of them worse. */
export const languages = questionSet(
  "languages",
  z.record(z.string(), z.array(z.object({ query: z.string(), note: z.string() }))),
  async (client, byLanguage, without) => {
    const scores: Scores = [];
    for (const [project, questions] of Object.entries(byLanguage)) {
      const ranks: number[] = [];
      for (const { query, note } of questions) {
        ranks.push((await searchTen(client, query, project)).paths.indexOf(note) + 1 || NOT_FOUND);
      }
      const least = without ? without[scores.length]?.[1] : FLOORS[project];
      scores.push([`MRR in ${project}`, mean(ranks.map((rank) => 1 / rank)), least]);
    }
    return scores;
  },
);
