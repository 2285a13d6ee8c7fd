/** The only file that imports the AWS SDK, so that a daemon with no bucket never loads it. */

import { setMaxListeners } from "node:events";
import { Readable } from "node:stream";
import { setTimeout } from "node:timers/promises";
import {
  AbortMultipartUploadCommand,
  CompleteMultipartUploadCommand,
  CreateMultipartUploadCommand,
  DeleteObjectCommand,
  GetObjectCommand,
  ListObjectsV2Command,
  PutObjectCommand,
  S3Client,
  type S3ClientConfig,
  UploadPartCommand,
} from "@aws-sdk/client-s3";
import { loadConfig } from "@smithy/core/config";
import { backoffMs } from "../../../common/backoff.ts";
import type { Settings } from "../../../common/settings/load.ts";
import { inParallel } from "../../async/queue.ts";
import { NotebookError } from "../failure.ts";
import { isDenied, isPutOff, nameOf, s3Failure, statusOf } from "./s3-failure.ts";
import { S3Transport } from "./s3-transport.ts";
import type { Store, Stored } from "./store.ts";
import { checkKey, tooLarge } from "./store.ts";

const MULTIPART_FROM_BYTES = 64 << 20;
const PART_BYTES = 16 << 20;
const PARALLEL_PARTS = 4;
const PARALLEL_DELETES = 16;
const STALL_MS = 20_000;
/** R2 takes one write a second to a key, so these tries span several seconds. */
const SWAP_TRIES = 8;
const ABORT_UPLOAD_MS = 5_000;
const NO_ETAG = "INCOMPATIBLE_STORE: the store gives no ETag. Check the endpoint, and any proxy in front of it.";

type Sending = { abortSignal: AbortSignal };
type PackHead = { Bucket: string; Key: string; ContentType: string; Metadata: Record<string, string> };

/** A proxy that compresses marks the ETag as weak, and If-Match never accepts a weak one. */
function strong(etag: string | undefined): string {
  return (etag ?? "").replace(/^W\//, "");
}

async function collect(body: Readable, declaredBytes: number, maxBytes: number): Promise<Buffer> {
  if (declaredBytes > maxBytes) {
    body.destroy();
    throw tooLarge(maxBytes);
  }
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of body) {
    size += chunk.length;
    if (size > maxBytes) throw tooLarge(maxBytes);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks, size);
}

/** The default profile is about AWS, so with another service only a profile that was named gives the region. */
function regionOf({ region, endpoint, environment, given }: Settings): string | (() => Promise<string>) {
  if (given.has("region") || (endpoint && !environment.AWS_PROFILE)) return region;
  return loadConfig(
    { environmentVariableSelector: () => undefined, configFileSelector: (profile) => profile.region, default: region },
    { preferredFile: "credentials" },
  );
}

function clientConfig(settings: Settings, stallMs: number): S3ClientConfig {
  const { endpoint, pathStyle, environment } = settings;
  const { AWS_ACCESS_KEY_ID: accessKeyId, AWS_SECRET_ACCESS_KEY: secretAccessKey } = environment;
  const { AWS_SESSION_TOKEN: sessionToken, AWS_PROFILE: profile } = environment;
  // The first link of the default chain, read from the settings. Without it the SDK walks the rest.
  const keys = !profile && accessKeyId && secretAccessKey && { accessKeyId, secretAccessKey };
  return {
    region: regionOf(settings),
    // A region that nobody chose for the notebook need not be the bucket's.
    followRegionRedirects: !endpoint && !settings.given.has("region"),
    ...(endpoint && { endpoint }),
    ...(keys && { credentials: { ...keys, ...(sessionToken && { sessionToken }) } }),
    // An empty --endpoint beats the variable, which the SDK would read by itself.
    ignoreConfiguredEndpointUrls: settings.given.has("endpoint"),
    forcePathStyle: pathStyle || endpoint !== "",
    // Many S3 services refuse the newer checksums, and every pack is checked against its digest anyway.
    requestChecksumCalculation: "WHEN_REQUIRED",
    responseChecksumValidation: "WHEN_REQUIRED",
    expectContinueHeader: false,
    requestHandler: new S3Transport(stallMs),
  };
}

export class S3Store implements Store {
  readonly #bucket: string;
  readonly #prefix: string;
  readonly #client: S3Client;
  /** For conditional writes: a retry could lose against its own first try. */
  readonly #once: S3Client;

  constructor(settings: Settings, stallMs = STALL_MS) {
    // The warning is about later releases of the SDK than the pinned one, and this variable is its only switch.
    process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = "true";
    const config = clientConfig(settings, stallMs);
    this.#bucket = settings.bucket;
    this.#prefix = settings.prefix && `${settings.prefix}/`;
    this.#client = new S3Client(config);
    this.#once = new S3Client({ ...config, credentials: this.#client.config.credentials, maxAttempts: 1 });
  }

  get(key: string, { maxBytes, ifNoneMatch, signal }: Parameters<Store["get"]>[1]) {
    return this.#run("s3:GetObject", signal, async (sending): Promise<Stored | "absent" | "unchanged"> => {
      const object = this.#object(key);
      try {
        const command = new GetObjectCommand({ ...object, IfNoneMatch: ifNoneMatch });
        const { Body, ContentLength = 0, ETag } = await this.#client.send(command, sending);
        if (!(Body instanceof Readable)) throw new Error("The answer has no body.");
        const found = { bytes: await collect(Body, ContentLength, maxBytes), etag: strong(ETag) };
        return ifNoneMatch && found.etag === ifNoneMatch ? "unchanged" : found;
      } catch (error) {
        if (statusOf(error) === 304 && ifNoneMatch) return "unchanged";
        if (nameOf(error) === "NoSuchKey") return "absent";
        if (isDenied(error) && (await this.#isUnlisted(object.Key, sending))) return "absent";
        throw error;
      }
    });
  }

  put(key: string, bytes: Buffer, metadata: Readonly<Record<string, string>>, signal?: AbortSignal) {
    return this.#run("s3:PutObject", signal, async (sending) => {
      const head = { ...this.#object(key), ContentType: "application/octet-stream", Metadata: { ...metadata } };
      if (bytes.length >= MULTIPART_FROM_BYTES) await this.#putInParts(head, bytes, sending);
      else await this.#client.send(new PutObjectCommand({ ...head, Body: bytes }), sending);
    });
  }

  swap(key: string, bytes: Buffer, etag: string | null, signal?: AbortSignal) {
    const rights = etag === null ? "s3:PutObject" : "s3:PutObject or s3:GetObject";
    return this.#run(rights, signal, async (sending): Promise<{ etag: string } | "lost"> => {
      // An empty If-Match could pass for no condition at all.
      if (etag === "") throw new NotebookError("STORAGE_FAILURE", NO_ETAG, { certain: true });
      const condition = etag === null ? { IfNoneMatch: "*" } : { IfMatch: etag };
      const input = { ...this.#object(key), ...condition, ContentType: "application/json", Body: bytes };
      for (let tries = 1; ; tries++) {
        try {
          const { ETag } = await this.#once.send(new PutObjectCommand(input), sending);
          if (!ETag) throw new NotebookError("STORAGE_FAILURE", NO_ETAG);
          return { etag: strong(ETag) };
        } catch (error) {
          const status = statusOf(error);
          if (status === 412 || status === 409 || nameOf(error) === "NoSuchKey") return "lost";
          if (!isPutOff(error) || tries === SWAP_TRIES) throw error;
        }
        await setTimeout(backoffMs(250, 2, 2000, tries), undefined, { signal: sending.abortSignal });
      }
    });
  }

  list(folder: string, signal?: AbortSignal): Promise<string[]> {
    return this.#run("s3:ListBucket", signal, async (sending) => {
      const keys: string[] = [];
      let token: string | undefined;
      do {
        const input = { Bucket: this.#bucket, Prefix: this.#prefix + folder, ContinuationToken: token };
        const page = await this.#client.send(new ListObjectsV2Command(input), sending);
        for (const { Key } of page.Contents ?? []) if (Key) keys.push(Key.slice(this.#prefix.length));
        token = page.IsTruncated && page.NextContinuationToken !== token ? page.NextContinuationToken : undefined;
      } while (token);
      return keys;
    });
  }

  /** One request a key: the batch call needs a checksum on which S3 services disagree. */
  delete(keys: readonly string[], signal?: AbortSignal): Promise<void> {
    return this.#run("s3:DeleteObject", signal, (sending) =>
      inParallel(keys, PARALLEL_DELETES, async (key) => {
        await this.#client.send(new DeleteObjectCommand(this.#object(key)), sending).catch((error: unknown) => {
          if (nameOf(error) !== "NoSuchKey") throw error;
        });
      }),
    );
  }

  close(): void {
    // The two clients share one transport.
    this.#client.destroy();
  }

  #object(key: string) {
    return { Bucket: this.#bucket, Key: this.#prefix + checkKey(key) };
  }

  /** Ends on the signal at once, even while the SDK waits for credentials, a connection or its next try. */
  #run<T>(rights: string, signal: AbortSignal | undefined, work: (sending: Sending) => Promise<T>): Promise<T> {
    return new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      // A signal of its own, because a hundred requests may share the caller's.
      const abortSignal = AbortSignal.any(signal ? [signal] : []);
      setMaxListeners(0, abortSignal);
      const giveUp = () => reject(abortSignal.reason);
      abortSignal.addEventListener("abort", giveUp);
      work({ abortSignal })
        .then(resolve, (error: unknown) => reject(s3Failure(error, rights)))
        .finally(() => abortSignal.removeEventListener("abort", giveUp));
    });
  }

  /** S3 answers 403 for a missing object, too, unless the caller may list the whole bucket. */
  async #isUnlisted(key: string, sending: Sending): Promise<boolean> {
    try {
      const command = new ListObjectsV2Command({ Bucket: this.#bucket, Prefix: key, MaxKeys: 1 });
      const { Name, Contents = [] } = await this.#client.send(command, sending);
      // A page from something other than S3 also parses as an empty listing.
      return Name === this.#bucket && Contents[0]?.Key !== key;
    } catch (error) {
      throw s3Failure(error, "s3:ListBucket, without which a missing object looks forbidden, and perhaps s3:GetObject");
    }
  }

  async #putInParts(head: PackHead, bytes: Buffer, sending: Sending): Promise<void> {
    const { UploadId } = await this.#client.send(new CreateMultipartUploadCommand(head), sending);
    const upload = { Bucket: head.Bucket, Key: head.Key, UploadId };
    const Parts = Array.from({ length: Math.ceil(bytes.length / PART_BYTES) }, (_, index) => ({
      PartNumber: index + 1,
      ETag: "",
    }));
    try {
      await inParallel(Parts, PARALLEL_PARTS, async (part) => {
        const { PartNumber } = part;
        const Body = bytes.subarray((PartNumber - 1) * PART_BYTES, PartNumber * PART_BYTES);
        const { ETag } = await this.#client.send(new UploadPartCommand({ ...upload, PartNumber, Body }), sending);
        part.ETag = strong(ETag);
      });
      await this.#client.send(new CompleteMultipartUploadCommand({ ...upload, MultipartUpload: { Parts } }), sending);
    } catch (error) {
      // Parts that stay behind are billed. The caller's signal may be spent, so this has its own.
      const abortSignal = AbortSignal.timeout(ABORT_UPLOAD_MS);
      await this.#client.send(new AbortMultipartUploadCommand(upload), { abortSignal }).catch(() => undefined);
      throw error;
    }
  }
}
