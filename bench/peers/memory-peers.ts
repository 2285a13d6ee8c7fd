/** How each peer that searches by meaning is set up, made to index everything, and asked. */
import { join } from "node:path";
import type { McpClient } from "../harness/mcp-client.ts";
import { residentMegabytes } from "../harness/measure.ts";
import { type Contender, captures, jsonStrings, type Peer, temporaryHome } from "./contenders.ts";
import { MODEL, startEndpoint } from "./endpoint.ts";
import { installPython, type PythonPackage } from "./install.ts";

/** None of these programs may look for updates, report its use or fetch a model. */
export const OFFLINE = {
  FASTMCP_CHECK_FOR_UPDATES: "off",
  ANONYMIZED_TELEMETRY: "False",
  HF_HUB_OFFLINE: "1",
  BASIC_MEMORY_NO_PROMOS: "1",
  BASIC_MEMORY_AUTO_UPDATE: "false",
};
export const HIVE_VAULT: PythonPackage = { name: "hive-vault", range: "4.4", extra: "semantic" };
const FIRST_QUERY = "What is in these notes?";

type Home = ReturnType<typeof temporaryHome>;

interface Recipe {
  package: PythonPackage;
  settings(home: Home, baseUrl: string): NodeJS.ProcessEnv;
  /** Indexes the vault and starts the server. */
  open(home: Home, bin: string): Promise<McpClient>;
  search(client: McpClient, query: string, tenNotes: boolean): Promise<string>;
  paths(reply: string): string[];
}

/** The time to be indexed runs from the first launch to the first answer, as some index only when they are asked. */
function memoryPeer(recipe: Recipe): Peer {
  const { name } = recipe.package;
  return {
    name,
    install: ({ cache }) => installPython(recipe.package, cache),
    async start(setup): Promise<Contender> {
      const { bin, version } = installPython(recipe.package, setup.cache);
      const endpoint = await startEndpoint(setup);
      const home = temporaryHome(setup);
      Object.assign(home.env, OFFLINE, recipe.settings(home, endpoint.baseUrl));
      const launched = performance.now();
      const client = await recipe.open(home, bin);
      await recipe.search(client, FIRST_QUERY, false);
      const indexMs = performance.now() - launched;

      // A peer whose embeddings fail can fall back on keywords without saying so.
      const embedded = endpoint.texts;
      const reply = await recipe.search(client, "Which subjects come up most often?", false);
      if (embedded < 2 || endpoint.texts === embedded || recipe.paths(reply).length === 0)
        throw new Error(`it does not search by meaning. It said: ${reply.slice(0, 500)}`);
      console.error(
        `${name} embedded ${embedded} texts up to its first answer, and ${endpoint.texts - embedded} for its second`,
      );
      return {
        label: `${name} ${version}`,
        indexMs,
        async search(query, tenNotes = false) {
          const reply = await recipe.search(client, query, tenNotes);
          return { reply, paths: recipe.paths(reply) };
        },
        megabytes: () => residentMegabytes(client.pid),
      };
    },
  };
}

/** `vault_ask` is its only search by meaning, and always gives five passages. */
const hiveVault = memoryPeer({
  package: HIVE_VAULT,
  settings: ({ vault }, baseUrl) => ({
    HIVE_VAULT_PATH: vault,
    HIVE_EMBED_BASE_URL: baseUrl,
    HIVE_EMBED_MODEL: MODEL.name,
    // The first question waits for the whole index.
    HIVE_TOOL_TIMEOUT: "3600",
    HIVE_HTTP_TIMEOUT: "3600",
  }),
  open: ({ connect }, bin) => connect(join(bin, "hive-vault"), []),
  search: (client, question) => client.call("vault_ask", { question }),
  paths: (reply) => captures(reply, /^### \d+\. (.+?\.md)\b.*\(score: /gm),
});

const basicMemory = memoryPeer({
  package: { name: "basic-memory", range: "0.24" },
  settings: ({ vault }, baseUrl) => ({
    BASIC_MEMORY_HOME: vault,
    BASIC_MEMORY_SEMANTIC_EMBEDDING_PROVIDER: "openai",
    BASIC_MEMORY_SEMANTIC_EMBEDDING_MODEL: MODEL.name,
    BASIC_MEMORY_SEMANTIC_EMBEDDING_DIMENSIONS: String(MODEL.dimensions),
    // Its floor of 0.55 suits its own model, and would drop most of this one's matches.
    BASIC_MEMORY_SEMANTIC_MIN_SIMILARITY: "0",
    OPENAI_BASE_URL: baseUrl,
    OPENAI_API_KEY: "none",
  }),
  async open({ run, connect }, bin) {
    await run(join(bin, "basic-memory"), ["reindex"]);
    return connect(join(bin, "basic-memory"), ["mcp"]);
  },
  search: (client, query, tenNotes) =>
    client.call("search_notes", { query, page_size: 10, output_format: tenNotes ? "json" : "text" }),
  paths: (reply) => (reply.startsWith("{") ? jsonStrings(reply, "file_path") : captures(reply, /^- permalink: (.+)/gm)),
});

const markdownVault = memoryPeer({
  package: { name: "markdown-vault-mcp", range: "5.1", extra: "all" },
  settings: ({ home, vault }, baseUrl) => ({
    MARKDOWN_VAULT_MCP_SOURCE_DIR: vault,
    MARKDOWN_VAULT_MCP_INDEX_PATH: join(home, "index.db"),
    MARKDOWN_VAULT_MCP_EMBEDDINGS_PATH: join(home, "embeddings"),
    MARKDOWN_VAULT_MCP_EMBEDDING_PROVIDER: "openai",
    OPENAI_BASE_URL: baseUrl,
    OPENAI_EMBEDDING_MODEL: MODEL.name,
    OPENAI_API_KEY: "none",
  }),
  async open({ run, connect }, bin) {
    await run(join(bin, "markdown-vault-mcp"), ["index"]);
    return connect(join(bin, "markdown-vault-mcp"), ["serve"]);
  },
  search: (client, query) => client.call("search", { query, limit: 10, mode: "hybrid" }),
  paths: (reply) => jsonStrings(reply, "path"),
});

const mempalace = memoryPeer({
  package: { name: "mempalace", range: "3.11" },
  settings: (_home, baseUrl) => ({
    MEMPALACE_EMBEDDING_MODEL: "openai-compat",
    MEMPALACE_EMBEDDING_API_URL: baseUrl,
    MEMPALACE_EMBEDDING_API_MODEL: MODEL.name,
  }),
  async open({ vault, run, connect }, bin) {
    await run(join(bin, "mempalace"), ["mine", vault]);
    return connect(join(bin, "mempalace-mcp"), []);
  },
  // `union` adds keyword matches to the vectors' candidates.
  search: (client, query, tenNotes) =>
    client.call("mempalace_search", { query, limit: tenNotes ? 30 : 10, candidate_strategy: "union" }),
  paths: (reply) => jsonStrings(reply, "source_file"),
});

export const MEMORY_PEERS = [hiveVault, basicMemory, markdownVault, mempalace];
