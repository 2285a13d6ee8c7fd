import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import { promptHook } from "../harness/hook.ts";
import { mean } from "../harness/measure.ts";
import { modelSettings, untilEmbedded } from "../harness/model.ts";
import type { Bench, Figure, Scenario } from "../harness/scenario.ts";
import { copyVault } from "../harness/vaults.ts";
import code from "./coding-lessons.json" with { type: "json" };
import coding from "./coding-prompts.json" with { type: "json" };

const QUESTIONS_FILE = "questions.json";
/** The project that holds the lessons. */
const PROJECT = "web";
/** A hook cuts a longer title. */
const TITLE_TOLD = 100;
const Questions = z.object({
  questions: z.array(z.object({ query: z.string(), title: z.string() })),
  near: z.array(z.string()),
  unrelated: z.array(z.string()),
});

/** The questions whose own lesson should be told, and by their names the prompts for which nothing should be. */
interface Trial {
  fill(vault: string): void;
  questions: readonly { query: string; title: string }[];
  /** The targets with the model. By words alone, only `strict` silences have theirs. */
  leastRight?: number;
  silences: { name: string; prompts: readonly string[]; most?: number; strict?: true }[];
}

async function share<Item>(items: readonly Item[], holds: (item: Item) => Promise<boolean>): Promise<number> {
  const outcomes: number[] = [];
  for (const item of items) outcomes.push(Number(await holds(item)));
  return mean(outcomes);
}

/** Each prompt opens a conversation of its own that has had no briefing, so nothing counts as told already. */
async function score(bench: Bench, subject: string, { fill, questions, leastRight, silences }: Trial) {
  const figures: Figure[] = [];
  for (const hasModel of [true, false]) {
    const hive = await bench.separate(fill, hasModel ? await modelSettings() : { HIVE_LOCAL_MODEL: "off" });
    await hive.start();
    await untilEmbedded(hive);
    const ask = promptHook(hive, join(hive.home, PROJECT));
    const add = (name: string, value: number, target: Figure["target"]) => {
      const how = hasModel ? "model" : "words alone";
      figures.push({ name: `${subject}, ${how}: ${name}`, value, unit: "", ...(target && { target }) });
    };
    const right = await share(questions, async ({ query, title }) =>
      (await ask(query)).includes(`## ${title.length > TITLE_TOLD ? title.slice(0, TITLE_TOLD) : `${title}\n`}`),
    );
    add("the right one is told", right, hasModel && leastRight ? { atLeast: leastRight } : undefined);
    for (const { name, prompts, most, strict } of silences) {
      const spoken = await share(prompts, async (prompt) => (await ask(prompt)) !== "");
      add(`any is told for ${name}`, spoken, most && (hasModel || strict) ? { atMost: most } : undefined);
    }
    await hive.stop();
  }
  return figures;
}

/** What the prompt hook tells, and how often it keeps silent when it should. */
export const telling: Scenario = {
  name: "telling",
  skip: (bench) => (bench.lessons ? undefined : `it needs --lessons DIR, a vault with a ${QUESTIONS_FILE}`),
  run(bench) {
    const folder = bench.lessons ?? "";
    const { questions, near, unrelated } = Questions.parse(
      JSON.parse(readFileSync(join(folder, QUESTIONS_FILE), "utf8")),
    );
    return score(bench, "Lessons", {
      fill(vault) {
        copyVault(folder, vault);
        rmSync(join(vault, QUESTIONS_FILE));
      },
      questions,
      leastRight: 0.88,
      silences: [
        { name: "a near question", prompts: near, most: 0.4 },
        { name: "an unrelated prompt", prompts: unrelated, most: 0.03, strict: true },
        { name: "a coding prompt", prompts: coding.prompts, most: 0.03, strict: true },
      ],
    });
  },
};

/** A harder case: the prompts describe symptoms, and the ordinary ones come from the lessons' own field. */
export const tellingCode: Scenario = {
  name: "telling-code",
  run: (bench) =>
    score(bench, "Coding lessons", {
      fill(vault) {
        const texts = code.lessons.map(
          ({ title, solution }) => `### [2026-01-01] ${title}\n**Solution:** ${solution}\n`,
        );
        mkdirSync(join(vault, "10_projects", PROJECT), { recursive: true });
        writeFileSync(join(vault, "10_projects", PROJECT, "90-lessons.md"), texts.join("\n"));
      },
      questions: code.lessons,
      silences: [{ name: "a coding prompt", prompts: coding.prompts }],
    }),
};
