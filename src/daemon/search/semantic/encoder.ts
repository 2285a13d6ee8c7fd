import type { Settings } from "../../../common/settings/load.ts";
import type { ModelClient } from "../../worker/worker.ts";

/** Turns texts into vectors: the local model, or an endpoint. */
export interface Encoder {
  name: string;
  /** Vectors of encoders that differ in this cannot be compared. */
  identity: string;
  /** Texts leave the daemon. */
  remote: boolean;
  /** It is given no other text, since its vectors for those would only disturb what words find. */
  englishOnly: boolean;
  /** How many passages it takes at once. */
  batch: number;
  /** Why it cannot be used until the user does something. */
  obstacle(): string | undefined;
  encode(texts: readonly string[], signal: AbortSignal): Promise<Float32Array[]>;
}

export function endpointEncoder({ embedBaseUrl, embedModel }: Settings, client: ModelClient): Encoder {
  return {
    name: embedModel,
    identity: `${embedBaseUrl}\n${embedModel}`,
    remote: true,
    englishOnly: false,
    batch: 64,
    obstacle: () => undefined,
    encode: (texts, signal) => client.embed(texts, signal),
  };
}
