import type { Target } from "../target.ts";
import { canvas } from "./canvas.ts";
import { chatExports, hooks, transcripts } from "./conversations.ts";
import { env } from "./env.ts";
import { expression, operators } from "./expression.ts";
import { frontmatter, keys } from "./frontmatter.ts";
import { lessons, links, outline, sections } from "./markdown.ts";
import { matching } from "./matching.ts";
import { deltas, manifest, packs } from "./notebook.ts";
import { query } from "./query.ts";
import { framing, response } from "./relay.ts";

export const TARGETS: Record<string, Target> = {
  frontmatter,
  keys,
  links,
  outline,
  sections,
  lessons,
  matching,
  query,
  expression,
  operators,
  canvas,
  manifest,
  packs,
  deltas,
  framing,
  response,
  hooks,
  transcripts,
  exports: chatExports,
  env,
};
