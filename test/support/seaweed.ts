/** A real S3 on loopback: SeaweedFS, from the variable WEED or from PATH. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { CreateBucketCommand, PutObjectCommand, S3Client } from "@aws-sdk/client-s3";
import { freePort } from "./ports.ts";

const BUCKET = "notes";
const KEYS = { accessKeyId: "test-key", secretAccessKey: "test-secret" };
const KEY_VARIABLES = { AWS_ACCESS_KEY_ID: KEYS.accessKeyId, AWS_SECRET_ACCESS_KEY: KEYS.secretAccessKey };
const START_MS = 60_000;

const weedPath =
  process.env.WEED ||
  (process.env.PATH ?? "")
    .split(delimiter)
    .map((folder) => join(folder, "weed"))
    .find((file) => existsSync(file));

/** For `skipIf`. Says why, as a silent skip would pass for a test that ran. */
export function lacksSeaweed(what) {
  if (!weedPath) process.stderr.write(`Skipping ${what}: SeaweedFS 4.18 is not on PATH, and WEED names no program.\n`);
  return !weedPath;
}

/** The settings for a notebook on a test's own S3 server. */
export function s3Environment(endpoint, prefix) {
  return {
    HIVE_NOTEBOOK_BUCKET: BUCKET,
    HIVE_NOTEBOOK_PREFIX: prefix,
    HIVE_NOTEBOOK_ENDPOINT: endpoint,
    AWS_EC2_METADATA_DISABLED: "true",
    ...KEY_VARIABLES,
  };
}

export async function startSeaweed() {
  const folder = mkdtempSync(join(tmpdir(), "hive-weed-"));
  const flags = {
    dir: folder,
    ip: "127.0.0.1",
    "ip.bind": "127.0.0.1",
    "master.peers": "none",
    "master.telemetry": false,
    "master.volumeSizeLimitMB": 64,
    "volume.max": 100,
    "volume.preStopSeconds": 0,
    "s3.port.iceberg": 0,
  };
  for (const part of ["master", "volume", "filer", "s3"]) {
    flags[`${part}.port`] = await freePort();
    flags[`${part}.port.grpc`] = await freePort();
  }
  const args = ["server", "-s3", ...Object.entries(flags).map(([name, value]) => `-${name}=${value}`)];
  const child = spawn(weedPath, args, { cwd: folder, env: { HOME: folder, ...KEY_VARIABLES }, stdio: "pipe" });
  let output = "";
  for (const stream of [child.stdout, child.stderr]) {
    stream.on("data", (chunk) => {
      output = (output + chunk).slice(-4000);
    });
  }
  await once(child, "spawn");
  const exited = once(child, "exit");

  const endpoint = `http://127.0.0.1:${flags["s3.port"]}`;
  process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = "true";
  const client = new S3Client({ endpoint, region: "us-east-1", forcePathStyle: true, credentials: KEYS });
  async function stop() {
    client.destroy();
    // On SIGTERM it takes 30 s.
    child.kill("SIGKILL");
    await exited;
    rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
  }

  for (const deadline = Date.now() + START_MS; ; await sleep(100)) {
    try {
      await client.send(new CreateBucketCommand({ Bucket: BUCKET })).catch((error) => {
        if (!error.name.startsWith("BucketAlready")) throw error;
      });
      await client.send(new PutObjectCommand({ Bucket: BUCKET, Key: "ready", Body: "ready" }));
      return { env: (prefix) => s3Environment(endpoint, prefix), client, bucket: BUCKET, stop };
    } catch (error) {
      if (child.exitCode === null && Date.now() < deadline) continue;
      await stop();
      throw new Error(`SeaweedFS did not start:\n${output}`, { cause: error });
    }
  }
}
