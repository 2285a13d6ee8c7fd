import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import { promptHook } from "../harness/hook.ts";
import type { Instance } from "../harness/instance.ts";
import { mean } from "../harness/measure.ts";
import { modelSettings, untilEmbedded, WITHOUT_MODEL } from "../harness/model.ts";
import type { Figure, Scenario } from "../harness/scenario.ts";
import { copyVault } from "../harness/vaults.ts";
import coding from "./coding-prompts.json" with { type: "json" };

const QUESTIONS_FILE = "questions.json";
/** The project that holds the lessons. */
const PROJECT = "web";
const Questions = z.object({
  questions: z.array(z.object({ query: z.string(), title: z.string() })),
  near: z.array(z.string()),
  unrelated: z.array(z.string()),
});

/** Each prompt opens a conversation of its own that has had no briefing, so nothing counts as told already. */
async function score(hive: Instance, sets: z.infer<typeof Questions>, hasModel: boolean): Promise<Figure[]> {
  const ask = promptHook(hive, join(hive.home, PROJECT));
  async function share<Item>(items: readonly Item[], holds: (item: Item) => Promise<boolean>): Promise<number> {
    const outcomes: number[] = [];
    for (const item of items) outcomes.push(Number(await holds(item)));
    return mean(outcomes);
  }
  const speaks = async (prompt: string) => (await ask(prompt)) !== "";
  // A long title is cut.
  const isRight = async ({ query, title }: { query: string; title: string }) =>
    (await ask(query)).includes(`## ${title.length > 100 ? title.slice(0, 100) : `${title}\n`}`);
  const figure = (name: string, value: number, target: Figure["target"] | false): Figure => ({
    name: `${name}, ${hasModel ? "with the model" : "by words alone"}`,
    value,
    unit: "",
    ...(target && { target }),
  });
  return [
    figure("Right lesson told", await share(sets.questions, isRight), hasModel && { atLeast: 0.88 }),
    figure("Anything told for a near question", await share(sets.near, speaks), hasModel && { atMost: 0.4 }),
    figure("Anything told for an unrelated prompt", await share(sets.unrelated, speaks), { atMost: 0.03 }),
    figure("Anything told for a coding prompt", await share(coding.prompts, speaks), { atMost: 0.03 }),
  ];
}

/** What the prompt hook tells, and how often it keeps silent when it should. */
export const telling: Scenario = {
  name: "telling",
  skip: (bench) => (bench.lessons ? undefined : `it needs --lessons DIR, a vault with a ${QUESTIONS_FILE}`),
  async run({ lessons: folder = "", separate }) {
    const sets = Questions.parse(JSON.parse(readFileSync(join(folder, QUESTIONS_FILE), "utf8")));
    const figures: Figure[] = [];
    for (const hasModel of [true, false]) {
      const fill = (vault: string) => {
        copyVault(folder, vault);
        rmSync(join(vault, QUESTIONS_FILE));
      };
      const hive = await separate(fill, hasModel ? await modelSettings() : WITHOUT_MODEL);
      await hive.start();
      await untilEmbedded(hive);
      figures.push(...(await score(hive, sets, hasModel)));
      await hive.stop();
    }
    return figures;
  },
};
