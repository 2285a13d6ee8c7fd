/** Typesets formulas. The page fetches this bundle, its styles and its fonts when a note has maths. */
import "katex/dist/katex.min.css";
import "katex/contrib/mhchem";
import katex from "katex";

/** In ems. It keeps a formula from covering the page. */
const MAX_SIZE = 40;

await new Promise((onload, onerror) => {
  const link = { rel: "stylesheet", href: "/math.css", onload, onerror };
  document.head.append(Object.assign(document.createElement("link"), link));
});

/** Builds elements, since the page's policy would block the style attributes of KaTeX's HTML. Throws on bad TeX. */
export function typeset(tex: string, displayMode: boolean): HTMLElement {
  const formula = document.createElement("span");
  katex.render(tex, formula, { displayMode, maxSize: MAX_SIZE, strict: false, trust: false });
  return formula;
}
