import type { Environment } from "../settings/load.ts";

const REDIRECT = /^GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|OBJECT_DIRECTORY)$/i;

/** Drops the variables that point git at another repository than its folder's, as they do inside a git hook. */
export function withoutGitRedirects(env: Environment): Environment {
  return Object.fromEntries(Object.entries(env).filter(([name]) => !REDIRECT.test(name)));
}
