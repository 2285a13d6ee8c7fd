/** The public question sets as vaults that any program can index, and the scores of a program's answers. */
import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import * as z from "zod";
import { mean } from "../harness/measure.ts";
import type { Figure } from "../harness/scenario.ts";
import { copyVault, listNotes } from "../harness/vaults.ts";
import type { Contender } from "./contenders.ts";

const QUESTIONS_FILE = "questions.json";

export interface QuestionSet {
  /** `relevant` holds file names, since not every program tells a hit's folder. */
  questions: { query: string; relevant: string[] }[];
  /** The values of k for Recall@k. */
  depths: number[];
}

function readQuestions<Questions>(folder: string, schema: z.ZodType<Questions>): Questions {
  return schema.parse(JSON.parse(readFileSync(join(folder, QUESTIONS_FILE), "utf8")));
}

export function recallSet(folder: string, vault: string): QuestionSet {
  copyVault(folder, vault);
  rmSync(join(vault, QUESTIONS_FILE));
  const questions = readQuestions(folder, z.array(z.object({ question: z.string(), relevant: z.array(z.string()) })));
  return {
    depths: [5, 10],
    questions: questions.map(({ question, relevant }) => ({
      query: question,
      relevant: [...new Set(relevant)].map((path) => basename(path)),
    })),
  };
}

/** The peers know notes and not lessons, so each lesson becomes a note that is named and headed by its title. */
export function lessonsSet(folder: string, vault: string): QuestionSet {
  const fileName = (title: string) => `${title.replace(/[^\p{L}\p{N}]+/gu, " ").trim()}.md`;
  const notes = join(vault, "10_projects", "lessons");
  mkdirSync(notes, { recursive: true });
  const lessons = listNotes(folder).flatMap((file) =>
    readFileSync(file, "utf8")
      .split(/^### \[.{10}\] /m)
      .slice(1),
  );
  for (const lesson of lessons) writeFileSync(join(notes, fileName(lesson.split("\n", 1).join())), `# ${lesson}`);
  const schema = z.object({ questions: z.array(z.object({ query: z.string(), title: z.string() })) });
  const { questions } = readQuestions(folder, schema);
  return { depths: [1, 3], questions: questions.map(({ query, title }) => ({ query, relevant: [fileName(title)] })) };
}

/** Recall at each depth, and MRR, over the first ten different notes. A question that is refused finds nothing. */
export async function score({ label, search }: Contender, { questions, depths }: QuestionSet): Promise<Figure[]> {
  const ranks: number[][] = [];
  let refused = 0;
  for (const { query, relevant } of questions) {
    const answer = await search(query, true).catch(() => undefined);
    if (!answer) refused++;
    const notes = [...new Set(answer?.paths.map((path) => basename(path)))].slice(0, 10);
    ranks.push(relevant.map((name) => notes.indexOf(name) + 1 || Number.POSITIVE_INFINITY));
  }
  const recallAt = (k: number) => mean(ranks.map((each) => each.filter((rank) => rank <= k).length / each.length));
  const figure = (name: string, value: number): Figure => ({ name: `${label}: ${name}`, value, unit: "" });
  return [
    ...depths.map((k) => figure(`Recall@${k}`, recallAt(k))),
    figure("MRR", mean(ranks.map((each) => 1 / Math.min(...each)))),
    figure(`refused, of ${questions.length}`, refused),
  ];
}
