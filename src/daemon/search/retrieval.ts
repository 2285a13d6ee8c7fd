/** What `retrieve` takes and gives. */
import type { Access } from "../vault/access.ts";
import type { Filter } from "./filter.ts";
import type { PassageKind } from "./passages/passage.ts";

export interface RetrieveFilter extends Filter {
  access: Access;
  /** The ids of conversations to search besides the vault. A caller from whom any note is hidden gets none. */
  conversations?: readonly string[] | "all" | undefined;
}

export interface RetrieveOptions {
  limit: number;
  signal: AbortSignal;
  minRelevance?: number;
  /** The query is the user's private words, which go to no endpoint unless a setting allows it. */
  private?: boolean;
  /** The longest wait for the model. After it, words answer alone. */
  waitMs?: number;
}

export interface PassageHit {
  /** In the vault, or the id of a conversation. */
  path: string;
  kind: PassageKind;
  /** Those that it stands under, the outermost first. A lesson's last is its own. */
  headings: readonly string[];
  /** Where it is in a file that has no lines, such as "page 3". Otherwise "". */
  place: string;
  firstLine: number;
  lastLine: number;
  /** A lesson is whole, with its heading. */
  text: string;
  /** A lesson's date or a turn's time. Otherwise "". */
  date: string;
  retired: boolean;
  /** Why it ranks last, such as "conflict copy". Otherwise "". */
  mark: string;
  /** Orders the hits of one query and source, and means nothing beyond them. */
  score: number;
  /** From 0 to 1. It means the same for every query. */
  relevance: number;
}

/** How the search by meaning went. */
export type MeaningOutcome = { state: "used" | "skipped" } | { state: "failed"; problem: string; stalled: boolean };

export interface Retrieved {
  /** The best first. */
  hits: PassageHit[];
  /** The files were still being scanned. */
  partial: boolean;
  meaning: MeaningOutcome;
}

export const RELEVANCE = {
  /** Worth telling to someone who has not asked. */
  tell: 0.5,
  /** Worth showing to someone who has. */
  recall: 0.22,
};
