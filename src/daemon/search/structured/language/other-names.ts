/** What JavaScript, Dataview and early versions of Bases call the functions. */
export const OTHER_NAMES: ReadonlyMap<string, string> = new Map(
  Object.entries({
    empty: "isEmpty",
    includes: "contains",
    toLowerCase: "lower",
    toUpperCase: "upper",
    test: "matches",
    match: "matches",
    dur: "duration",
    average: "mean",
    avg: "mean",
    taggedWith: "hasTag",
  }),
);
