import type { Instance } from "./instance.ts";

export interface Figure {
  name: string;
  value: number;
  unit: "ms" | "s" | "KB" | "MB" | "";
  target?: { atMost: number } | { atLeast: number };
  /** Measured in the same run and in the same unit, so that the ratio carries over to other machines. */
  baseline?: { name: string; value: number };
}

export interface Bench {
  /** Serves the vault under test. Scenarios share it; the relays that one opens are closed after it. */
  main(): Promise<Instance>;
  /** Another instance, for a scenario that needs a vault of its own. */
  separate(fill: (vault: string) => void, env?: NodeJS.ProcessEnv): Promise<Instance>;
  /** The folder given as `--recall`. */
  recall: string | undefined;
  /** The folder given as `--lessons`. */
  lessons: string | undefined;
  /** The folder given as `--languages`. */
  languages: string | undefined;
  /** The SeaweedFS program given as `--weed`. */
  weed: string | undefined;
}

export interface Scenario {
  /** Its name in `--only`. */
  name: string;
  /** Why it cannot run, if so. */
  skip?(bench: Bench): string | undefined;
  run(bench: Bench): Promise<Figure[]>;
}
