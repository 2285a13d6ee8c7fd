import { HiveError } from "../../common/errors.ts";

/** In a policy, `*` and `?` are wildcards and `$` starts a variable. IAM's escape for each is `${…}`. */
function literal(text: string): string {
  return text.replace(/[*?$]/g, (character) => `\${${character}}`);
}

/** The IAM policy with just the rights that Hive uses on one notebook. */
export function policyDocument(bucket: string, prefix: string): object {
  if (!bucket) {
    throw new HiveError("BAD_SETTING", "A policy is for a bucket. Pass --bucket, or set HIVE_NOTEBOOK_BUCKET.");
  }
  const arn = `arn:aws:s3:::${literal(bucket)}`;
  const top = prefix ? `${arn}/${literal(prefix)}` : arn;
  const allow = (Sid: string, actions: string[], Resource: string[]) => ({
    Sid,
    Effect: "Allow",
    Action: actions.map((action) => `s3:${action}`),
    Resource,
  });
  return {
    Version: "2012-10-17",
    Statement: [
      allow("Manifest", ["GetObject", "PutObject"], [`${top}/current`]),
      allow("Packs", ["GetObject", "PutObject", "DeleteObject", "AbortMultipartUpload"], [`${top}/packs/*`]),
      allow("Probe", ["GetObject", "PutObject", "DeleteObject"], [`${top}/probe/*`]),
      // S3 tells a missing object from a forbidden one only to those who may list, and a GET names no s3:prefix.
      allow("List", ["ListBucket"], [arn]),
    ],
  };
}
