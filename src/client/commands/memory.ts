import { InvalidArgumentError, Option } from "commander";
import { LESSON_KINDS, type LessonText } from "../../common/protocol/lesson.ts";
import {
  LESSON_SORTS,
  type LessonFilter,
  type LessonList,
  type ListedLesson,
  labelledTexts,
  MEMORY_TOOL,
  type Outcome,
  type Proposal,
  provenance,
} from "../../common/protocol/memory.ts";
import { counted, startOf } from "../../common/wording.ts";
import { type Paint, painter, withProgress } from "../terminal.ts";
import { inOneLine } from "./activity-call.ts";
import { callTool, printable, printReply } from "./call-tool.ts";
import { addSettingFlags, type CommandContext, type DefineCommand, INSTANCE, wholeNumber } from "./command.ts";
import { askMemory } from "./memory-call.ts";
import { openLink } from "./open-link.ts";

type MemoryOptions = Pick<LessonFilter, "project" | "kind" | "author" | "since" | "until" | "sort"> &
  Partial<Record<"used" | "unused" | "retired" | "all" | "proposed" | "open" | "print" | "json", true>> & {
    limit: number;
    retire?: string;
    restore?: string;
    approve?: number;
    dismiss?: number;
  };

const TEXT_LENGTH = 300;
/** Each of these does something else than listing lessons, so it takes no other. */
const MODES = ["open", "proposed", "retire", "restore", "approve", "dismiss"] as const;

function date(value: string): string {
  if (/^\d{4}-\d\d-\d\d$/.test(value) && new Date(value).toJSON()?.startsWith(value)) return value;
  throw new InvalidArgumentError("Expected a date such as 2026-03-14.");
}

function describe(id: string | number, lesson: LessonText, facts: string[], paint: Paint): string {
  const texts = labelledTexts(lesson).map(([label, text]) => {
    const shown = text.length > TEXT_LENGTH ? `${startOf(text, TEXT_LENGTH)}…` : text;
    return `  ${label && `${label}: `}${inOneLine(shown)}`;
  });
  const about = paint("cyan", inOneLine([lesson.kind, ...facts].join(", ")));
  return [`${paint("yellow", String(id))}  ${inOneLine(lesson.title)}`, `  ${about}`, ...texts].join("\n");
}

function describeLesson(lesson: ListedLesson, paint: Paint): string {
  const { id, project, retired } = lesson;
  const facts = [
    `in ${project.name}`,
    ...provenance(lesson),
    ...(retired === null ? [] : [retired.replace(/^by /, "replaced by ") || "retired"]),
  ];
  return describe(id, lesson, facts, paint);
}

function describeList({ items, total, stored, notices }: LessonList, proposed: number, paint: Paint): string {
  const count =
    total > items.length ? `${items.length} of ${total} lessons; --limit shows more.` : `${counted(total, "lesson")}.`;
  const nothing =
    stored > 0
      ? "No lesson matches. Try other words or fewer filters; --all includes retired lessons."
      : 'Nothing is remembered yet. Tell an assistant to remember something, or run `hive remember "…"`.';
  const cures = [
    items.some(({ retired }) => retired === null) && "`hive memory --retire <id>` withdraws one, also for teammates.",
    items.some(({ retired }) => retired !== null) && "`hive memory --restore <id>` brings one back.",
    "`hive memory --open` shows them in the browser.",
  ];
  const closing = [
    ...notices.map(inOneLine),
    ...(total > 0 ? [count, ...cures] : [nothing]),
    proposed > 0 && `\`hive memory --proposed\` shows ${counted(proposed, "proposed lesson")} to approve.`,
  ];
  return [...items.map((lesson) => describeLesson(lesson, paint)), closing.filter(Boolean).join("\n")].join("\n\n");
}

function describeProposals(items: readonly Proposal[], paint: Paint): string {
  if (items.length === 0) return "No lesson is proposed. With HIVE_PROPOSE_LESSONS=true, the worker proposes some.";
  const entries = items.map((each) =>
    describe(each.id, each, [`for ${each.project.name}`, `from a conversation in ${each.conversation.host}`], paint),
  );
  return [...entries, "`hive memory --approve <id>` keeps one, and `--dismiss <id>` drops it."].join("\n\n");
}

async function openPage(context: CommandContext, print: boolean): Promise<void> {
  const links: string[] = [];
  const reply = await callTool(
    context,
    MEMORY_TOOL,
    { method: "openMemoryPage" },
    { onLink: (link) => links.push(link) },
  );
  const link = links.at(-1);
  if (reply.isError || !link) return printReply(context, reply);
  await openLink(context, link, "The memory page", print);
}

function change(context: CommandContext, { retire, restore, approve, dismiss }: MemoryOptions) {
  if (retire !== undefined) return askMemory(context, "retireLesson", { id: retire });
  if (restore !== undefined) return askMemory(context, "restoreLesson", { id: restore });
  if (approve !== undefined) return askMemory(context, "approveProposal", { id: approve });
  return dismiss === undefined ? undefined : askMemory(context, "dismissProposal", { id: dismiss });
}

function filterOf(words: string[], options: MemoryOptions): LessonFilter {
  const { project, kind, author, since, until, sort, used, unused, retired, all } = options;
  const state = (all && "all") || (retired && "retired") || undefined;
  return {
    query: words.join(" ") || undefined,
    project,
    kind,
    author,
    since,
    until,
    sort,
    used: unused ? false : used,
    state,
  };
}

export const define: DefineCommand = (command, context) => {
  command
    .argument("[query...]", "What to find, in your own words")
    .option("-p, --project <name>", "Only this project. _meta holds those for every project")
    .addOption(new Option("--kind <kind>", "Only this kind").choices(LESSON_KINDS))
    .option("--author <name>", "Only those by this machine or host")
    .option("--since <date>", "Only those from this day on", date)
    .option("--until <date>", "Only those up to this day", date)
    .addOption(new Option("--used", "Only those that an assistant has read").conflicts("unused"))
    .option("--unused", "Only those that none has read")
    .addOption(new Option("--retired", "Only retired ones").conflicts("all"))
    .option("--all", "Retired ones too")
    .addOption(
      new Option("--sort <order>", "By default the newest, or the best match, comes first").choices(LESSON_SORTS),
    )
    .option("-n, --limit <count>", "How many lessons", wholeNumber, 20)
    .option("--retire <id>", "Withdraw this lesson, also for teammates")
    .option("--restore <id>", "Bring back this retired lesson")
    .option("--proposed", "List the lessons that the worker proposed")
    .option("--approve <id>", "Keep this proposal as a lesson", wholeNumber)
    .option("--dismiss <id>", "Drop this proposal", wholeNumber)
    .option("--open", "Open the memory page in the browser")
    .addOption(new Option("--print", "Print the page's link instead of opening it").implies({ open: true }))
    .option("--json", "Print the result as JSON");
  addSettingFlags(command, ["vaultPath", "readOnly", "hiddenPaths", "writablePaths", ...INSTANCE]).action(
    async (words: string[], options: MemoryOptions) => {
      const filter = filterOf(words, options);
      const [mode, other] = MODES.filter((name) => options[name] !== undefined);
      if (mode && (other || Object.values(filter).some((value) => value !== undefined))) {
        command.error(`error: --${mode} takes no ${other ? `--${other}` : "query or filter"}`);
      }
      if (options.limit === 0) command.error("error: --limit must be at least 1");
      if (options.open) return openPage(context, options.print === true);

      const paint = painter(context.env);
      const print = (data: unknown, text: string) => context.print(options.json ? JSON.stringify(data, null, 2) : text);
      const outcome: (Outcome & { saved?: boolean }) | undefined = await change(context, options);
      if (outcome?.saved === false) context.exitWith(1);
      if (outcome) return print(outcome, printable(outcome.message));

      const proposals = await withProgress("Looking", () => askMemory(context, "listProposals", {}));
      if (options.proposed) return print(proposals, describeProposals(proposals.items, paint));
      const list = await withProgress("Looking", () =>
        askMemory(context, "listLessons", { ...filter, limit: options.limit }),
      );
      print(list, describeList(list, proposals.total, paint));
    },
  );
};
