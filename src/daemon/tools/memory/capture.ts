import * as z from "zod";
import { HiveError } from "../../../common/errors.ts";
import { localDate } from "../../../common/time.ts";
import { type Added, type Candidate, type Capture, planCapture } from "../../memory/capture.ts";
import { EXTRACTED_CHARACTERS, extractionRequest, readExtraction } from "../../memory/extraction.ts";
import { fadedConfidence, LESSON_ORDERS } from "../../memory/lesson-search.ts";
import { INITIAL_CONFIDENCE } from "../../memory/lesson-usage.ts";
import type { FoundLesson } from "../../memory/lessons.ts";
import { oneLine } from "../../text/markdown/lessons.ts";
import type { Location } from "../../vault/vault.ts";
import { composeNew } from "../../vault/write/frontmatter-rules.ts";
import { optionalText, type Services } from "../parts.ts";
import { type Call, defineTool, type Reply, type Tool } from "../tool.ts";
import { editNote, requireChangeable } from "../vault/edit-note.ts";
import { lessonNotices, shorten } from "../vault/search-reply.ts";

type Parts = Pick<
  Services,
  "vault" | "lessons" | "worker" | "settings" | "writer" | "editor" | "commits" | "readTracker"
>;

const MAX_BODY_CHARACTERS = 1200;
/** Kept free for the line that says what was left out. */
const CLOSING_BYTES = 100;

function warnings({ heading, corrupted, resembles }: Added): string[] {
  return [
    corrupted &&
      `Warning: '${heading}' seems to hold leaked tool-call XML, and is marked POSSIBLE_CORRUPTION. Check it, and mend it with vault_patch.`,
    resembles &&
      `Warning: possible recurrence. '${heading}' is similar to '${resembles.lesson.heading}' (${resembles.aspect} ${Math.round(resembles.similarity * 100)}% alike). If it replaces that lesson, call again with this title and supersedes set to that heading.`,
  ].flatMap((warning) => warning || []);
}

/** `remarks` say what was left out before the file was looked at. */
function formatCapture({ added, existing, retired }: Capture, path: string, remarks: readonly string[]): string {
  const titles = added.map(({ title }) => `'${title}'`).join(", ");
  return [
    added.length > 0 && `Captured ${added.length === 1 ? "lesson" : `${added.length} lessons:`} ${titles} in ${path}.`,
    ...existing.map((heading) => `Skipped: the lesson '${heading}' already exists. To replace it, use supersedes.`),
    retired && `Superseded '${retired}'.`,
    ...remarks,
    ...added.flatMap(warnings),
  ]
    .filter(Boolean)
    .join("\n");
}

function foundEntry(found: FoundLesson): string {
  const { lesson, path, reinforcements, confidence } = found;
  const [stored, faded] = [confidence.toFixed(2), fadedConfidence(found).toFixed(2)];
  const trust = `confidence ${stored}${faded === stored ? "" : `, faded to ${faded}`}`;
  const long = lesson.body.length > MAX_BODY_CHARACTERS;
  const body = long
    ? `${shorten(lesson.body, MAX_BODY_CHARACTERS)} [vault_query with heading has the rest]`
    : lesson.body;
  return `### ${lesson.heading}\n${path} (reinforcements ${reinforcements}, ${trust})\n${body}`.trimEnd();
}

function formatFound(
  asked: { text: string; order: string; limit: number },
  found: readonly FoundLesson[],
  notices: readonly string[],
  budget: number,
): string {
  const query = shorten(asked.text, 100);
  if (found.length === 0) return [`No lessons found matching '${query}'. Try other words.`, ...notices].join("\n");
  const head = `# Lessons matching '${query}' (${asked.order})`;
  let free = budget - Buffer.byteLength([head, ...notices].join("\n\n")) - CLOSING_BYTES;
  const entries: string[] = [];
  for (const lesson of found.slice(0, asked.limit)) {
    const entry = foundEntry(lesson);
    free -= Buffer.byteLength(entry) + 2;
    if (free < 0 && entries.length > 0) break;
    entries.push(entry);
  }
  const cure = free < 0 ? "use narrower words" : "raise max_lessons";
  const more = found.length > entries.length ? [`[${found.length - entries.length} more: ${cure}.]`] : [];
  return [head, ...entries, ...more, ...notices].join("\n\n");
}

const EVERY_PROJECT = "*";

const input = {
  project: z.string().describe("With find, * means all."),
  title: z.string().default(""),
  context: z.string().default(""),
  problem: z.string().default(""),
  solution: z.string().default(""),
  tags: z.array(z.string()).default([]),
  supersedes: optionalText("Title or heading of a lesson that this one retires."),
  text: optionalText("Have the worker model extract lessons from this."),
  min_confidence: z.number().min(0).max(1).default(0.7),
  max_lessons: z.int().min(1).default(5),
  find: optionalText("Only look up lessons with these words."),
  rank_by: z.enum(LESSON_ORDERS).default("reinforcements"),
};

type Arguments = z.output<z.ZodObject<typeof input>>;

function isLookup({ find }: Arguments): boolean {
  return find.trim() !== "";
}

async function lookUp(
  { vault, lessons }: Pick<Services, "vault" | "lessons">,
  args: Arguments,
  call: Call,
): Promise<string> {
  const { access, signal } = call;
  const asked = { text: args.find, order: args.rank_by, limit: args.max_lessons, weighText: false };
  if (args.project === EVERY_PROJECT) {
    const files = await lessons.files({}, access, signal);
    return formatFound(asked, lessons.find(files.notes, asked), lessonNotices(files), call.budget);
  }
  const note = await lessons.read(vault.project(args.project, access).folder, access);
  return formatFound(asked, lessons.find(note ? [note] : [], asked), [], call.budget);
}

/** The worker's lessons that are confident enough, and what to say of the rest. */
async function extract({ worker }: Pick<Services, "worker">, args: Arguments, signal: AbortSignal) {
  try {
    const request = extractionRequest(args.text, args.max_lessons);
    const { output } = await worker.chat({ ...request, task: "capture_lesson", signal });
    const { candidates, untitled } = readExtraction(output, args.max_lessons);
    const remarks = candidates
      .filter(({ confidence }) => confidence < args.min_confidence)
      .map(({ title, confidence }) => `Skipped: '${title}' has confidence ${confidence}, below min_confidence.`);
    if (untitled > 0) remarks.push(`Skipped: ${untitled} without a title.`);
    if (args.text.length > EXTRACTED_CHARACTERS) {
      remarks.push(`Only the first ${EXTRACTED_CHARACTERS} characters were read. Send the rest in another call.`);
    }
    return { candidates: candidates.filter(({ confidence }) => confidence >= args.min_confidence), remarks };
  } catch (error) {
    if (!(error instanceof HiveError && error.code.startsWith("MODEL_"))) throw error;
    const cure = "Nothing was written. Capture each lesson yourself, with title, context, problem and solution.";
    throw new HiveError(error.code, `${error.message} ${cure}`, { cause: error });
  }
}

async function write(
  parts: Parts,
  args: Arguments,
  call: Call,
  location: Location,
  { candidates, remarks }: { candidates: Candidate[]; remarks: string[] },
): Promise<Reply> {
  const { settings, lessons } = parts;
  const { path } = location;
  let added: Added[] = [];
  const reply = await editNote(parts, call, location, { commit: true }, async (note) => {
    if (!note) await lessons.requireNeverDeleted(path);
    const before = note?.text ?? composeNew(path, "\n# Lessons\n", "lesson", settings.maxFrontmatterBytes).text;
    const capture = await planCapture(before, candidates, localDate(), args.supersedes);
    const summary = formatCapture(capture, path, remarks);
    added = capture.added;
    const single = added.length === 1 ? added[0]?.title : undefined;
    const what = single ?? (capture.retired ? `supersede ${capture.retired}` : `${added.length} lessons`);
    const subject = `capture_lesson ${args.project} — ${what}`;
    return { text: capture.text, summary, subject };
  });
  lessons.captured(path, added);
  return reply;
}

export function captureTool(parts: Parts): Tool {
  const { vault, lessons } = parts;
  return defineTool({
    name: "capture_lesson",
    toolset: "vault",
    effect: "add",
    description:
      "Record what was learnt, for later conversations: give title, context, problem and solution, or text. With find, look lessons up instead. Lessons gain rank as they are read.",
    input,
    onlyReads: isLookup,
    async run(args, call) {
      vault.require();
      if (args.project.trim() === "" || (args.project === EVERY_PROJECT && !isLookup(args))) {
        throw new HiveError("INVALID_REQUEST", "Name one project; * works only with find. vault_list shows them.");
      }
      if (isLookup(args)) return lookUp(parts, args, call);

      const location = lessons.locate(vault.project(args.project, call.access).folder, call.access);
      if (args.text.trim() === "") {
        if (oneLine(args.title) === "") {
          throw new HiveError("INVALID_REQUEST", "A lesson needs a title. Give title, or else text or find.");
        }
        const candidates = [{ ...args, confidence: INITIAL_CONFIDENCE }];
        return write(parts, args, call, location, { candidates, remarks: [] });
      }

      if (args.supersedes.trim() !== "") {
        throw new HiveError("INVALID_REQUEST", "supersedes needs one new lesson. Give title in place of text.");
      }
      // The text leaves the machine only if its lessons can be written.
      requireChangeable(location, call);
      await lessons.requireNeverDeleted(location.path);
      const extracted = await extract(parts, args, call.signal);
      if (extracted.candidates.length > 0) return write(parts, args, call, location, extracted);
      return ["No lessons were extracted.", ...extracted.remarks].join("\n");
    },
  });
}
