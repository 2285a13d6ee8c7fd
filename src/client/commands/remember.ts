import { text as readText } from "node:stream/consumers";
import { Option } from "commander";
import { LESSON_KINDS, type LessonKind, META_PROJECT } from "../../common/protocol/lesson.ts";
import { lessonFromText } from "../../common/protocol/memory.ts";
import { printable } from "./call-tool.ts";
import { addSettingFlags, type DefineCommand, INSTANCE } from "./command.ts";
import { askMemory } from "./memory-call.ts";

interface RememberOptions {
  project?: string;
  global?: true;
  kind: LessonKind;
  context?: string;
  problem?: string;
  solution?: string;
  tag?: string[];
  json?: true;
}

export const define: DefineCommand = (command, context) => {
  command
    .argument("<text...>", "What to remember; - reads it from stdin. Its first line or sentence is the title")
    .option("-p, --project <name>", "By default, the project of this folder or repository")
    .addOption(new Option("-g, --global", "For every project").conflicts("project"))
    .addOption(new Option("--kind <kind>", "A preference is in every briefing").choices(LESSON_KINDS).default("lesson"))
    .option("--context <text>", "Where it applies")
    .option("--problem <text>", "What went wrong")
    .option("--solution <text>", "What to do")
    .option("--tag <tag>", "A tag; may be repeated", (tag, earlier: string[] = []) => [...earlier, tag])
    .option("--json", "Print the result as JSON");
  addSettingFlags(command, ["vaultPath", ...INSTANCE]).action(async (words: string[], options: RememberOptions) => {
    const typed = words.join(" ");
    const text = typed === "-" ? await readText(process.stdin) : typed;
    if (text.trim() === "") command.error("error: give the text to remember");
    const { kind, context: setting = "", problem = "", solution = "", tag: tags = [] } = options;
    const lesson = { ...lessonFromText(text), kind, context: setting, problem, solution, tags };
    const project = options.global ? META_PROJECT : options.project;
    const outcome = await askMemory(context, "remember", { lesson, project });
    context.print(options.json ? JSON.stringify(outcome, null, 2) : printable(outcome.message));
    if (outcome.saved === false) context.exitWith(1);
  });
};
