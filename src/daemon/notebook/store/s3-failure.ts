/** Words the SDK's errors. Their own messages can hold a key or an access key id, so none is passed on. */
import { errorCode } from "../../../common/errors.ts";
import { NotebookError } from "../failure.ts";

const BAD_KEY = /^(InvalidAccessKeyId|SignatureDoesNotMatch|ExpiredToken|InvalidToken|TokenRefreshRequired)$/;
const WRONG_REGION = /^(PermanentRedirect|AuthorizationHeaderMalformed|IllegalLocationConstraintException)$/;
const NEVER_CONNECTED = /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|UND_ERR_CONNECT_TIMEOUT)$/;
const STALLED = /^UND_ERR_(HEADERS|BODY)_TIMEOUT$/;
const BAD_CERTIFICATE = /CERT|UNABLE_TO_VERIFY/;

export function statusOf(error: unknown): number | undefined {
  const metadata = error instanceof Error && "$metadata" in error ? error.$metadata : undefined;
  const status = metadata instanceof Object && "httpStatusCode" in metadata ? metadata.httpStatusCode : undefined;
  return typeof status === "number" ? status : undefined;
}

/** S3's code for the error, such as NoSuchKey. It comes from the server, so only a plain word counts. */
export function nameOf(error: unknown): string {
  return error instanceof Error && /^\w{1,64}$/.test(error.name) ? error.name : "Unknown";
}

/** A 403 for a missing right, as opposed to a bad key or clock. */
export function isDenied(error: unknown): boolean {
  return statusOf(error) === 403 && !BAD_KEY.test(nameOf(error)) && nameOf(error) !== "RequestTimeTooSkewed";
}

/** The store did not carry the request out, and may well do so a moment later. */
export function isPutOff(error: unknown): boolean {
  return statusOf(error) === 429 || nameOf(error) === "RequestTimeout";
}

/** Why the request did not reach the store or was turned down, if that is known. */
function refusal(error: unknown, rights: string): string | undefined {
  const [name, status, code] = [nameOf(error), statusOf(error) ?? 0, errorCode(error) ?? ""];
  if (/^(Credentials|Token)ProviderError$/.test(name)) {
    return "No usable AWS credentials were found. Set AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, in hive.env and run `hive restart`.";
  }
  if (BAD_KEY.test(name))
    return `The store refused the AWS credentials (${name}). Renew them and run \`hive restart\`.`;
  if (name === "RequestTimeTooSkewed") return "The store says that this machine's clock is wrong. Set the clock.";
  if (name === "NoSuchBucket") return "The bucket does not exist. Create it, or correct HIVE_NOTEBOOK_BUCKET.";
  if (WRONG_REGION.test(name) || status === 301) return "The bucket is in another region. Set HIVE_NOTEBOOK_REGION.";
  if (isDenied(error)) {
    return `The store denied access: the credentials lack ${rights}. Grant the policy that \`hive notes policy\` prints.`;
  }
  if (isPutOff(error)) return `The store is too busy or the line too slow (HTTP ${status}, ${name}). Try again.`;
  if (status === 501) {
    return "INCOMPATIBLE_STORE: the store lacks a feature that the notebook needs, such as conditional writes. Use another store.";
  }
  if (status >= 400 && status < 500 && status !== 408 && status !== 499) {
    return `The store refused the request (HTTP ${status}, ${name}). Check the endpoint, the bucket and the region.`;
  }
  if (NEVER_CONNECTED.test(code)) return `The store cannot be reached (${code}). Check the endpoint and the network.`;
  if (BAD_CERTIFICATE.test(code)) {
    return `The store's certificate is not trusted (${code}). Name its authority in NODE_EXTRA_CA_CERTS.`;
  }
  return undefined;
}

function mishap(error: unknown): string {
  const status = statusOf(error) ?? 0;
  if (STALLED.test(errorCode(error) ?? "")) return "The store stopped answering.";
  if (status >= 300) return `The store failed (HTTP ${status}, ${nameOf(error)}).`;
  return `The exchange with the store broke off (${errorCode(error) ?? nameOf(error)}).`;
}

/** `rights` are those that the request needs. */
export function s3Failure(error: unknown, rights: string): NotebookError {
  if (error instanceof NotebookError) return error;
  const refused = refusal(error, rights);
  const message = refused ?? `${mishap(error)} Try again.`;
  return new NotebookError("STORAGE_FAILURE", message, { cause: error, certain: refused !== undefined });
}
