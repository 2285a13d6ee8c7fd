import { median, percentile } from "../harness/measure.ts";
import type { Figure } from "../harness/scenario.ts";
import type { Result } from "./race.ts";

/** The most that Hive may take, as a multiple of the peer's figure. */
export interface Targets {
  search?: number;
  index?: number;
  write?: number;
}

/** Hive's figures with the peer's as their baseline. Searches are compared on the queries that both were asked. */
export function compare(hive: Result, peer: Result, targets: Targets): Figure[] {
  const count = peer.searches.length;
  const ours = { ...hive, searches: hive.searches.slice(0, count) };
  function figure(name: string, unit: Figure["unit"], read: (result: Result) => number, factor?: number): Figure {
    const baseline = { name: peer.label, value: read(peer) };
    return {
      name,
      unit,
      value: read(ours),
      baseline,
      ...(factor ? { target: { atMost: baseline.value * factor } } : {}),
    };
  }
  const times = ({ searches }: Result) => searches.map(({ ms }) => ms);
  const answered = ({ searches }: Result) => searches.filter(({ found }) => found).length;

  const figures = [
    figure(`Search, p50 of ${count}`, "ms", (result) => median(times(result)), targets.search),
    figure(`Search, p95 of ${count}`, "ms", (result) => percentile(times(result), 95), targets.search),
    figure(`Searches with a hit, of ${count}`, "", answered),
    figure("A reply, median", "KB", ({ searches }) => median(searches.map(({ bytes }) => bytes)) / 1024),
  ];
  if (peer.indexMs !== undefined)
    figures.push(figure("First index", "s", ({ indexMs = Number.NaN }) => indexMs / 1000, targets.index));
  if (peer.writeMs.length > 0)
    figures.push(figure("Append, p50", "ms", ({ writeMs }) => median(writeMs), targets.write));
  return [...figures, figure("Memory (Hive: daemon and relay)", "MB", ({ megabytes }) => megabytes)];
}
