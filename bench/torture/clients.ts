/** Clients that each repeat one job without pause. */
import { setTimeout as sleep } from "node:timers/promises";
import { errorMessage } from "../../src/common/errors.ts";
import { Random } from "../harness/random.ts";
import { eventually, type Ground } from "./ground.ts";
import type { Job, JobParts } from "./job.ts";
import { documentJob, notebookJob, noteJob } from "./lines.ts";
import { KINDS, type Kind, type Model } from "./model.ts";
import { rewriteJob } from "./rewrites.ts";
import { suggestionJob } from "./suggestions.ts";
import { turnJob } from "./turns.ts";

/** Two clients write to the same note. */
const CAST: readonly Kind[] = ["vault", ...KINDS];

const JOBS: Record<Kind, (parts: JobParts) => Job | Promise<Job>> = {
  vault: (parts) => noteJob(parts, "vault"),
  shared: (parts) => noteJob(parts, "shared"),
  document: documentJob,
  notebook: (parts) => notebookJob(parts, "notebook"),
  incoming: (parts) => notebookJob(parts, "incoming"),
  suggestion: suggestionJob,
  turn: turnJob,
  rewrite: rewriteJob,
};

interface Client {
  kind: Kind;
  job: Job;
  random: Random;
  begun: boolean;
  acknowledged: number;
  /** It waits once it has this many. */
  goal: number;
  lastFailure: string;
}

interface Failure {
  kind: Kind;
  message: string;
}

export class Clients {
  readonly #model: Model;
  readonly #all: Client[] = [];
  #going = false;
  #failures: Failure[] = [];

  constructor(model: Model) {
    this.#model = model;
  }

  async connect(ground: Ground, seed: number): Promise<void> {
    for (const [index, kind] of CAST.entries()) {
      const random = new Random(seed * 100 + index);
      const job = await JOBS[kind]({ ground, model: this.#model, random, connect: () => ground.hive.connect() });
      this.#all.push({
        kind,
        job,
        random,
        begun: false,
        acknowledged: 0,
        goal: Number.POSITIVE_INFINITY,
        lastFailure: "none",
      });
    }
  }

  /** Keeps every client writing while `work` runs. Returns the calls that failed. */
  async during(work: () => Promise<void>): Promise<Failure[]> {
    const failures: Failure[] = [];
    this.#failures = failures;
    this.#going = true;
    const loops = this.#all.map(async (client) => {
      while (this.#going) {
        await this.#write(client).catch((error) => {
          client.begun = false;
          client.lastFailure = errorMessage(error);
          failures.push({ kind: client.kind, message: client.lastFailure });
        });
        do await sleep(client.random.between(0, 30));
        while (client.acknowledged >= client.goal);
      }
    });
    try {
      await work();
    } finally {
      this.#going = false;
      await Promise.all(loops);
    }
    return failures;
  }

  /**
   * Resolves once each client has had two more writes acknowledged, so that one of them began after this call.
   * Those that have wait for the others, so that the quick ones do not crowd out the slow on a busy machine.
   */
  async progress(): Promise<void> {
    for (const client of this.#all) client.goal = client.acknowledged + 2;
    try {
      await eventually(() =>
        this.#all
          .filter(({ acknowledged, goal }) => acknowledged < goal)
          .map(({ kind, lastFailure }) => `The ${kind} client cannot write. Its last failure: ${lastFailure}`),
      );
    } finally {
      for (const client of this.#all) client.goal = Number.POSITIVE_INFINITY;
    }
  }

  /** Resolves once a call has failed, which shows that a fault has reached the daemon. */
  bitten(): Promise<void> {
    // A full disk also fails a client's own write, which is no call.
    const isCall = ({ message }: Failure) => message.includes(" failed: ");
    return eventually(() => (this.#failures.some(isCall) ? [] : ["No call failed, so the fault missed the daemon."]));
  }

  async #write(client: Client): Promise<void> {
    if (!client.begun) await client.job.begin?.();
    client.begun = true;
    await client.job.step();
    client.acknowledged++;
  }
}
