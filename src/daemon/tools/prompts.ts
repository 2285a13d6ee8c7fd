/** Procedures that a person starts from the host's menu. Each argument is required. */
import { HiveError } from "../../common/errors.ts";
import { didYouMean } from "../text/matching/did-you-mean.ts";

interface Prompt {
  name: string;
  description: string;
  argument?: { name: string; description: string };
  /** Gets the argument as a JSON string, so that it reads as a value. */
  steps(value: string): string[];
}

const PROJECT = { name: "project", description: "The project's name." };

const PROMPTS: readonly Prompt[] = [
  {
    name: "retrospective",
    description: "Draft lessons from this conversation, and save those that you approve.",
    argument: PROJECT,
    steps: (project) => [
      "Go back over this conversation. Pick one to five things that would save time if known beforehand: a cause that was hard to find, a wrong turn, a decision and its reason. If there are none, say so and stop.",
      `For each, call capture_lesson(project=${project}, find=<its key words>). Drop what is already known, and note any old lesson that it outdates.`,
      "Show me each draft in this form:\n```\n### [YYYY-MM-DD] Title\n**Context:** what was being done\n**Problem:** what went wrong\n**Solution:** what worked\n**Why:** why it works\n**Tags:** `#one` `#two`\n```",
      "Wait for my approval. Write nothing before it.",
      `Append each approved draft with vault_write(project=${project}, section="lessons", commit=true). Save one that outdates an old lesson with capture_lesson and supersedes instead.`,
    ],
  },
  {
    name: "delegate",
    description: "Hand a routine task to the worker model, and check its answer.",
    argument: { name: "task", description: "What is to be done." },
    steps: (task) => [
      `The task is ${task}. Judge whether a smaller model can do it from a short brief: summaries, boilerplate and reformatting suit it. Do it yourself if it needs design judgement, secrets or much of this conversation.`,
      "Call worker_status. If the worker is not reachable or its budget is spent, do the task yourself.",
      "Condense what the worker needs into a prompt that stands alone, with the form of the answer.",
      "Call delegate_task once. If it fails, do not retry: do the task yourself.",
      "Review the answer as you would a stranger's, correct it, and tell me which part was delegated.",
    ],
  },
  {
    name: "vault_sync",
    description: "Bring a project's context and tasks up to date with its git history.",
    argument: PROJECT,
    steps: (project) => [
      `Read vault_query(project=${project}) with section="context", and again with section="tasks".`,
      "Read the git log of the code that we are working on, back to when those notes were last updated.",
      "List the differences: tasks that are done but still open, work that no task names, and statements that are no longer true.",
      "Show me that plan, and wait for my approval.",
      "Apply it with vault_patch and commit=false, then call vault_commit once, with a message that says what changed.",
    ],
  },
  {
    name: "benchmark",
    description: "Estimate the tokens that Hive saved, against loading the notes up front.",
    steps: () => [
      "Call vault_health(include_usage=true).",
      "From its usage block, take the response lines that Hive has served. From the blocks of the projects that we used, take their total lines.",
      "Count 10 tokens a line. The saving is what loading those projects whole would have cost, less what was served.",
      "Show both figures and the saving in a small table, and say that they are estimates.",
    ],
  },
];

export function listPrompts() {
  return PROMPTS.map(({ name, description, argument }) => ({
    name,
    description,
    arguments: argument ? [{ ...argument, required: true }] : [],
  }));
}

export function renderPrompt(
  name: string,
  args: Readonly<Record<string, string>> = {},
): { description: string; text: string } {
  const prompt = PROMPTS.find((candidate) => candidate.name === name);
  if (!prompt) {
    const known = PROMPTS.map((candidate) => candidate.name);
    throw new HiveError("NOT_FOUND", `Unknown prompt '${name}'.${didYouMean(name, known)}`);
  }
  const { description, argument } = prompt;
  const value = argument ? args[argument.name]?.trim() : "";
  if (argument && !value) throw new HiveError("INVALID_REQUEST", `The prompt ${name} needs '${argument.name}'.`);
  const steps = prompt.steps(JSON.stringify(value)).map((step, index) => `${index + 1}. ${step}`);
  return { description, text: [description, "", ...steps].join("\n") };
}
