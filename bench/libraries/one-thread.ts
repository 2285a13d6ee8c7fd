/** Reads nothing ahead, so that the indexer reads every note itself. */
export function readAhead(_options: unknown, paths: readonly string[]): readonly string[] {
  return paths;
}
