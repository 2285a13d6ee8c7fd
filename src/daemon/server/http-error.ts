import { ErrorCode, type RequestId } from "@modelcontextprotocol/sdk/types.js";

/** JSON-RPC's code for a failure that the server defines. */
const SERVER_ERROR = -32000;

/** A request that is turned away before anything has run. Every route answers it as a JSON-RPC error. */
export class HttpError extends Error {
  readonly status: number;
  readonly rpcCode: number;
  readonly data: unknown;
  /** The id of the refused request, where it could be read. */
  requestId: RequestId | null = null;

  constructor(
    status: number,
    message: string,
    rpcCode = status === 400 ? ErrorCode.InvalidRequest : SERVER_ERROR,
    data?: unknown,
  ) {
    super(message);
    this.status = status;
    this.rpcCode = rpcCode;
    this.data = data;
  }

  get body() {
    return {
      jsonrpc: "2.0",
      id: this.requestId,
      error: { code: this.rpcCode, message: this.message, data: this.data },
    };
  }
}

/** Status 503 always means that nothing was started, so the request may be sent again. */
export function stopping(): HttpError {
  return new HttpError(503, "The daemon is stopping or restarting, and did not start this request. Send it again.");
}
