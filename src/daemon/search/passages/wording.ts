/** The parts of a passage that are searched, and the text that a model reads of it. */
import { startOf } from "../../../common/wording.ts";
import { lessonText, parseLessons } from "../../text/markdown/lessons.ts";
import { isLesson, type Passage } from "./passage.ts";

type Worded = Pick<Passage, "kind" | "headings" | "text">;

/** A lesson is looked for by its title and its problem, and a model's time grows with what it reads. */
const LESSON_CHARACTERS = 220;
const LESSON_DATE = /^\[\d{4}-\d\d-\d\d\]\s*/;
const ADDRESS_OR_TAG = /\]\([^()\s]{0,500}\)|https?:\/\/\S+|<\/?[a-z][^<>\n]{0,300}>/g;
/** Any run of blanks and marks but a lone space, which is most of them and needs no replacing. */
const MARKUP = /[\s*_`#>|[\]]{2,}|[^\S ]|[*_`#>|[\]]|[-=]{3,}/g;

export function titleOf({ kind, headings }: Worded): string {
  return isLesson(kind) ? (headings.at(-1) ?? "").replace(LESSON_DATE, "") : headings.join("\n");
}

/** The text, with blanks for the labels and marks that all lessons share. Offsets stay as they are. */
export function searchedText({ kind, text }: Worded): string {
  if (!isLesson(kind)) return text;
  const shared =
    /^### \[.{10}\]|^\*\*(?:Superseded|Kind|Author):\*\*.*|^\*\*(?:Context|Problem|Solution|Why|Tags):\*\*/gm;
  return text.replace(shared, (found) => " ".repeat(found.length));
}

function plain(text: string): string {
  return text.replace(ADDRESS_OR_TAG, " ").replace(MARKUP, " ").trim();
}

/** It holds no path and no line number, so a passage that moves keeps its vector. */
export function modelInput(passage: Worded): string {
  const { kind, headings, text } = passage;
  const [lesson] = isLesson(kind) ? parseLessons(text) : [];
  if (lesson) {
    const { title, lead, problem, solution, why, context } = lessonText(lesson);
    const whole = [title, lead, problem, solution, why, context].filter(Boolean).join("\n");
    return startOf(plain(startOf(whole, 10 * LESSON_CHARACTERS)), LESSON_CHARACTERS);
  }
  return plain([...headings.filter((heading) => !text.includes(heading)), text].join("\n"));
}
