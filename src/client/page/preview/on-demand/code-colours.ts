/** Colours code. The page fetches this bundle when a note has a code block that names its language. */
import highlighter from "highlight.js/lib/common";
import apache from "highlight.js/lib/languages/apache";
import dart from "highlight.js/lib/languages/dart";
import dockerfile from "highlight.js/lib/languages/dockerfile";
import dos from "highlight.js/lib/languages/dos";
import elixir from "highlight.js/lib/languages/elixir";
import haskell from "highlight.js/lib/languages/haskell";
import http from "highlight.js/lib/languages/http";
import latex from "highlight.js/lib/languages/latex";
import nginx from "highlight.js/lib/languages/nginx";
import powershell from "highlight.js/lib/languages/powershell";
import protobuf from "highlight.js/lib/languages/protobuf";
import scala from "highlight.js/lib/languages/scala";
import twig from "highlight.js/lib/languages/twig";

const MORE = { apache, dart, dockerfile, dos, elixir, haskell, http, latex, nginx, powershell, protobuf, scala, twig };
for (const [name, language] of Object.entries(MORE)) highlighter.registerLanguage(name, language);
// In notes, `shell` marks a script. To highlight.js it means a session with prompts.
highlighter.unregisterLanguage("shell");
const ALIASES = { bash: "shell", javascript: "dataviewjs", apache: "htaccess" };
for (const [languageName, alias] of Object.entries(ALIASES)) highlighter.registerAliases(alias, { languageName });

/** HTML, or undefined for a language that is not known. */
export function colour(code: string, language: string): string | undefined {
  return highlighter.getLanguage(language) && highlighter.highlight(code, { language, ignoreIllegals: true }).value;
}
