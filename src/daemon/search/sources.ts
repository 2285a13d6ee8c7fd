/** Opens the two sources, each with the model that may read it. */
import { existsSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { Logger } from "pino";
import { modelPlace } from "../../common/model/model-files.ts";
import type { EmbeddingStatus } from "../../common/protocol/daemon.ts";
import type { Settings } from "../../common/settings/load.ts";
import { DAY_MS } from "../../common/time.ts";
import { Access } from "../vault/access.ts";
import type { ModelClient } from "../worker/worker.ts";
import { LiveIndex } from "./live-index.ts";
import { pdfLimits } from "./pdf/pdf-reader.ts";
import { Demotion } from "./ranking/demotion.ts";
import { indexFile } from "./schema.ts";
import { type Encoder, endpointEncoder } from "./semantic/encoder.ts";
import { LocalModel } from "./semantic/local-model.ts";
import { Meaning } from "./semantic/meaning.ts";
import { Source } from "./source.ts";

export interface SourceParts {
  settings: Settings;
  log: Logger;
  /** Reaches the embeddings endpoint. */
  worker?: ModelClient;
  /** The folder of the conversations' files. */
  conversationsFolder?: string;
}

const VECTORS_KEPT_MS = 7 * DAY_MS;
/** A conversation is one file, which no limit on notes should keep from being found. */
const MAX_CONVERSATION_BYTES = 64 * 1024 * 1024;

export class Sources {
  readonly vault: Source;
  private opened: Source | undefined;
  private readonly parts: SourceParts;
  private readonly model: LocalModel | undefined;
  private readonly endpoint: Encoder | undefined;
  private closed = false;

  constructor(parts: SourceParts) {
    const { settings, worker, log } = parts;
    const { vaultPath: root, cacheDir, maxNoteBytes, maxFrontmatterBytes } = settings;
    const place = modelPlace(settings);
    this.parts = parts;
    this.model = place && new LocalModel(place, settings.modelIdleS, log);
    this.endpoint = settings.embedBaseUrl && worker ? endpointEncoder(settings, worker) : undefined;

    const file = indexFile(cacheDir, root);
    const index = new LiveIndex(
      { source: "vault", file, root, maxNoteBytes, maxFrontmatterBytes, pdf: pdfLimits(settings) },
      log,
    );
    const encoder = this.endpoint ?? this.model;
    const stored = { folder: join(cacheDir, "vectors"), keptMs: VECTORS_KEPT_MS, access: new Access([settings]) };
    const meaning = encoder && new Meaning({ index, encoder, ...stored, waitsForAskers: encoder.remote, log });
    const demotion = new Demotion(root);
    this.vault = new Source(index, meaning, (path) => demotion.markOf(path));
    this.conversations();
  }

  /** Undefined until there is a conversation, since its index has a thread of its own. */
  conversations(): Source | undefined {
    const { settings, conversationsFolder: root, log } = this.parts;
    if (this.opened || this.closed || !root || !existsSync(root)) return this.opened;
    // These caches hold private words, so they lie beside the conversations and not in the cache folder.
    const folder = `${root}-index`;
    const limits = { maxNoteBytes: MAX_CONVERSATION_BYTES, maxFrontmatterBytes: settings.maxFrontmatterBytes };
    const index = new LiveIndex({ source: "conversations", file: join(folder, "words.sqlite"), root, ...limits }, log);
    const encoder = (settings.conversationsToEndpoints && this.endpoint) || this.model;
    const meaning =
      encoder && new Meaning({ index, encoder, folder, keptMs: 0, access: new Access([]), waitsForAskers: false, log });
    // Another model's vectors would outlive a conversation that is forgotten.
    for (const name of existsSync(folder) ? readdirSync(folder) : []) {
      if (!name.startsWith("words.") && !(meaning && name.startsWith(meaning.name)))
        rmSync(join(folder, name), { force: true });
    }
    this.opened = new Source(index, meaning);
    return this.opened;
  }

  /** Loads the local model ahead of a query. */
  async warm(): Promise<void> {
    const isUsed = this.meanings().some(({ encoder }) => encoder === this.model);
    if (isUsed) await this.model?.encode([""], new AbortController().signal).catch(() => {});
  }

  /** Passages wait for vectors. */
  get embedding(): boolean {
    return this.meanings().some(({ embedder }) => embedder.waiting);
  }

  get busy(): boolean {
    return this.meanings().some(({ embedder }) => embedder.busy);
  }

  status(): EmbeddingStatus {
    const { meaning } = this.vault;
    const none = { model: meaning?.encoder.name ?? "", loaded: this.model?.loaded ?? false, embedded: 0, total: 0 };
    if (!meaning) return { ...none, state: "off", problem: null };
    const { encoder, embedder } = meaning;
    const obstacle = encoder.obstacle();
    if (obstacle) return { ...none, state: this.model?.missing ? "missing" : "failed", problem: obstacle };
    const counts = this.meanings().map((each) => each.embedder.backlog.counts());
    const sum = (name: "embedded" | "rejected" | "total") => counts.reduce((all, each) => all + each[name], 0);
    const rejected = sum("rejected");
    const refused = rejected > 0 ? `The endpoint rejects ${rejected} of the passages; keywords still find them.` : null;
    return {
      ...none,
      state: encoder.remote ? "endpoint" : "ready",
      embedded: sum("embedded"),
      total: sum("total"),
      problem: embedder.problem ?? meaning.problem ?? refused,
    };
  }

  async close(): Promise<void> {
    this.closed = true;
    await Promise.all([this.vault.close(), this.opened?.close()]);
    await this.model?.close();
  }

  private meanings(): Meaning[] {
    return [this.vault, this.opened].flatMap((source) => source?.meaning ?? []);
  }
}
