/** The revisions that begin with `initialize`: the SDK's server, one for each session. */
import { fileURLToPath } from "node:url";
import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import type { RequestHandlerExtra } from "@modelcontextprotocol/sdk/shared/protocol.js";
import {
  ListRootsResultSchema,
  type Notification,
  type ServerRequest,
  SetLevelRequestSchema,
} from "@modelcontextprotocol/sdk/types.js";
import { AjvJsonSchemaValidator } from "@modelcontextprotocol/sdk/validation/ajv";
import type { Caller, Catalog } from "../../tools/tool.ts";
import type { Presence } from "./callers.ts";
import { type Asking, admitsInfo, answer, CAPABILITIES, introduced, SERVER_INFO } from "./methods.ts";
import type { Session } from "./session.ts";

type Context = RequestHandlerExtra<ServerRequest, Notification>;

/** A host that offers roots and does not answer must not hold up a call. */
const ROOTS_TIMEOUT_MS = 1000;

async function askRoots({ sendRequest }: Context): Promise<string[]> {
  try {
    const { roots } = await sendRequest({ method: "roots/list" }, ListRootsResultSchema, { timeout: ROOTS_TIMEOUT_MS });
    return roots.map(({ uri }) => fileURLToPath(uri));
  } catch {
    return [];
  }
}

/** Returns what makes the MCP server of one session. */
export function bindCatalog(catalog: Catalog, presence: Presence): (session: Session) => Server {
  // Left alone, the SDK builds a validator for each session.
  const jsonSchemaValidator = new AjvJsonSchemaValidator();

  return (session) => {
    const { instructions } = catalog;
    const server = new Server(SERVER_INFO, { capabilities: CAPABILITIES, instructions, jsonSchemaValidator });

    function callerOf(context: Context, interject: Asking["interject"]): Caller {
      const introduction = session.introductionOf(context.requestId);
      return {
        ...(introduction ? introduced(introduction, interject) : { id: session.sessionId }),
        name: server.getClientVersion()?.name ?? "unknown",
        roots: async () => (server.getClientCapabilities()?.roots ? askRoots(context) : []),
        notify: presence.notifier(session.callerId),
      };
    }

    server.setRequestHandler(SetLevelRequestSchema, ({ params }) => {
      session.wantsLogs = admitsInfo(params.level);
      return {};
    });

    server.fallbackRequestHandler = (request, context) => {
      const interject = (notification: Notification) => void context.sendNotification(notification).catch(() => {});
      return answer(catalog, request, { caller: callerOf(context, interject), signal: context.signal, interject });
    };

    return server;
  };
}
