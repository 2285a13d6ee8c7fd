/** Replaces the source of formulas and diagrams with what it describes, and colours code. Each loads on first use. */
import { errorMessage } from "../../../common/errors.ts";
import { element } from "../ui/dom.ts";
import { diagram } from "./diagrams.ts";
import { toFragment } from "./sanitize.ts";

const COLOURED = /^(?!(?:base|plain|plaintext|text|txt)$)[\w+#.-]+$/;
/** Colouring runs between keystrokes, and some grammars take quadratic time on one long line. */
const LONG_LINE = /^.{2000}/m;

/** A small error, to stand where the thing that failed would be. */
export function problem(text: string): HTMLElement {
  return element("span", { className: "preview-problem", role: "note" }, text);
}

/** Once a bundle has come it is at hand before the next paint, which a new `import()` does not promise. */
function once<Bundle>(load: () => Promise<Bundle>): () => Promise<Bundle> {
  let loading: Promise<Bundle> | undefined;
  return () => {
    loading ??= load().catch(() => {
      loading = undefined;
      throw new Error("Part of the page could not be loaded. Check that Hive is running, and reload.");
    });
    return loading;
  };
}
const loadMath = once(() => import("./on-demand/math.ts"));
const loadColours = once(() => import("./on-demand/code-colours.ts"));

async function showFormula(holder: HTMLElement): Promise<void> {
  const display = holder.matches(".display");
  const marks = display ? 2 : 1;
  try {
    const { typeset } = await loadMath();
    holder.replaceChildren(typeset(holder.textContent.slice(marks, -marks), display));
  } catch (error) {
    const [cause] = errorMessage(error)
      .replace("KaTeX parse error: ", "")
      .split(/ at (?:position|end of input)/);
    holder.append(" ", problem(`This formula cannot be shown. ${cause}`));
  }
}

async function showDiagram(code: HTMLElement): Promise<void> {
  try {
    const drawn = await diagram(code.textContent);
    Object.assign(drawn.dataset, code.dataset);
    code.parentElement?.replaceWith(drawn);
  } catch (error) {
    code.parentElement?.before(problem(`This diagram cannot be drawn. ${errorMessage(error)}`));
  }
}

async function showColours(code: HTMLElement, language: string): Promise<void> {
  if (!COLOURED.test(language) || LONG_LINE.test(code.textContent)) return;
  // Code reads well enough without colours.
  const bundle = await loadColours().catch(() => undefined);
  const html = bundle?.colour(code.textContent, language);
  if (html) code.replaceChildren(toFragment(`<span>${html}</span>`));
}

export function renderSources(rendered: HTMLElement): void {
  for (const holder of rendered.querySelectorAll<HTMLElement>(".math")) void showFormula(holder);
  for (const code of rendered.querySelectorAll<HTMLElement>("pre > code[class]")) {
    const language = code.className.replace("language-", "").toLowerCase();
    void (language === "mermaid" ? showDiagram(code) : showColours(code, language));
  }
}
