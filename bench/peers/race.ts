import { errorMessage } from "../../src/common/errors.ts";
import { timed } from "../harness/measure.ts";
import { drawQueries } from "../harness/queries.ts";
import type { Contender } from "./contenders.ts";

const ROUNDS = 10;
const QUERIES_A_ROUND = 20;
const WRITES_A_ROUND = 20;
const WARM_UP = 20;

export interface Result {
  label: string;
  indexMs: number | undefined;
  /** In the order of the queries, so that a shorter list is of the first ones. */
  searches: { ms: number; found: boolean; bytes: number }[];
  writeMs: number[];
  megabytes: number;
}

/**
 * The contenders take turns in short rounds, so that a drift in the machine's speed affects them alike.
 * One that fails is handed to `onFailure` and has no result.
 */
export async function race(
  contenders: readonly Contender[],
  vault: string,
  onFailure: (label: string, reason: string) => void,
): Promise<Map<Contender, Result>> {
  const results = new Map<Contender, Result>(
    contenders.map((each) => [
      each,
      { label: each.label, indexMs: each.indexMs, searches: [], writeMs: [], megabytes: 0 },
    ]),
  );
  async function inTurn(step: (contender: Contender, result: Result) => unknown): Promise<void> {
    for (const [contender, result] of results) {
      try {
        await step(contender, result);
      } catch (error) {
        results.delete(contender);
        onFailure(contender.label, errorMessage(error));
      }
    }
  }

  const warmUp = drawQueries(vault, WARM_UP, 1);
  await inTurn(async ({ search, queryLimit }) => {
    for (const query of queryLimit ? warmUp.slice(0, 1) : warmUp) await search(query);
  });
  const queries = drawQueries(vault, ROUNDS * QUERIES_A_ROUND, 2);
  for (let round = 1; round <= ROUNDS; round++) {
    await inTurn(async ({ search, queryLimit = queries.length }, { searches }) => {
      for (const query of queries.slice(searches.length, Math.ceil((queryLimit * round) / ROUNDS))) {
        const start = performance.now();
        const { reply, paths } = await search(query);
        searches.push({ ms: performance.now() - start, found: paths.length > 0, bytes: Buffer.byteLength(reply) });
      }
    });
  }
  await inTurn(({ megabytes }, result) => {
    result.megabytes = megabytes();
  });

  for (let round = 0; round < ROUNDS; round++) {
    await inTurn(async ({ log }, { writeMs }) => {
      if (!log) return;
      for (let turn = 0; turn < WRITES_A_ROUND; turn++)
        writeMs.push(await timed(() => log.append(`- Entry ${writeMs.length}, about as long as a line in a log.\n`)));
      if (log.read().match(/- Entry /g)?.length !== writeMs.length)
        throw new Error("The note does not hold what was appended to it.");
    });
  }
  return results;
}
