/** A lesson whose subject changes before each fault, so that a lost or a stale vector shows. */
import { basename } from "node:path";
import { untilEmbedded } from "../harness/model.ts";
import type { Scene } from "./faults.ts";
import { eventually, type Ground, TOPICS } from "./ground.ts";

/** No question has a word of any lesson. */
const SUBJECTS = [
  { lesson: "Automobile engines stall in freezing weather", question: "car motor dies when cold" },
  { lesson: "Puppies chew furniture out of boredom", question: "young dog bites sofa" },
  { lesson: "Physicians prescribe antibiotics against infections", question: "doctor gives medicine to kill bacteria" },
];

/** Saves the lesson as another program would, and gives its subject. */
export function changeTopic(ground: Ground, round: number): number {
  const topic = round % SUBJECTS.length;
  const lesson = SUBJECTS[topic]?.lesson;
  ground.put(`${TOPICS}/90-lessons.md`, `# Lessons\n\n### [2026-01-02] ${lesson}\n**Solution:** ${lesson}.\n`);
  return topic;
}

export async function checkMeaning({ ground, reader }: Scene, topic: number): Promise<void> {
  await untilEmbedded(ground.hive);
  await eventually(async () => {
    const faults: string[] = [];
    for (const [at, { question }] of SUBJECTS.entries()) {
      const reply = await reader.call("recall", { query: question, project: basename(TOPICS) });
      const isFound = SUBJECTS.some(({ lesson }) => reply.includes(lesson));
      if (isFound !== (at === topic)) faults.push(`"${question}" ${isFound ? "finds" : "misses"} the lesson: ${reply}`);
    }
    return faults;
  });
}
