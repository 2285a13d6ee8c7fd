/** Answers what a tab asks about the vault and its documents, under the policy of whoever opened the tab. */
import { HiveError } from "../../../common/errors.ts";
import type { Settings } from "../../../common/settings/load.ts";
import type { SearchIndex } from "../../search/search-index.ts";
import type { Selects } from "../../search/structured/selects.ts";
import type { Access } from "../../vault/access.ts";
import type { Vault } from "../../vault/vault.ts";
import type { Writer } from "../../vault/write/writer.ts";
import type { Documents } from "../documents/documents.ts";
import { attachmentRequests } from "./attachment-requests.ts";
import { documentRequests } from "./document-requests.ts";
import { embedRequests } from "./embed-requests.ts";
import { findingRequests } from "./finding-requests.ts";
import type { Handler, Handlers } from "./handler.ts";

export interface RequestParts {
  settings: Pick<Settings, "maxNoteBytes">;
  vault: Vault;
  writer: Writer;
  index: SearchIndex;
  selects: Selects;
  documents: Documents;
}

export class TabRequests {
  private readonly handlers = new Map<string, Handler<unknown>>();

  constructor(parts: RequestParts) {
    for (const requests of [documentRequests, findingRequests, attachmentRequests, embedRequests])
      this.add(requests(parts));
  }

  /** Lets another part answer requests of its own. */
  add(handlers: Handlers): void {
    for (const [method, run] of Object.entries(handlers)) this.handlers.set(method, run);
  }

  async answer(method: string, params: unknown, access: Access): Promise<unknown> {
    const run = this.handlers.get(method);
    if (!run) throw new HiveError("INVALID_REQUEST", "The daemon does not know that request. Reload the page.");
    return run(params, access);
  }
}
