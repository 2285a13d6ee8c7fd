/** Where each MCP host keeps its user-level servers, and in what form. */
import { existsSync } from "node:fs";
import { posix, win32 } from "node:path";
import type { Environment } from "../../common/settings/load.ts";
import type { HookHostName } from "../hook/hosts.ts";
import type { Format } from "./format.ts";
import { jsonc } from "./jsonc.ts";
import { toml } from "./toml.ts";

export interface Machine {
  platform: NodeJS.Platform;
  home: string;
  env: Environment;
  exists(path: string): boolean;
}

export interface HookPlace {
  host: HookHostName;
  /** `shared` is Claude Code's form, which others have taken over. The other two are files of Hive's own. */
  form: "shared" | "copilot" | "plugin";
  /** `name` is that of Hive's entry. */
  file(machine: Machine, name: string): string[];
  /** On Windows it runs a hook in PowerShell. */
  powershell?: true;
  /** What the user must do before the host runs them. */
  trust?: string;
  /** The parts of the path of the folder that holds its transcripts. */
  transcripts?(machine: Machine): string[];
}

export interface Host {
  title: string;
  format: Format;
  /** The top-level key that holds the servers. */
  key: string;
  /** The parts of the file's path. */
  file(machine: Machine): string[];
  /** What an entry states as its `type`. */
  type?: "stdio" | "local";
  /** An entry has its arguments in `command`, and its variables in `environment`. */
  commandList?: true;
  /** What an entry gets unless the user has set it. */
  defaults?: Record<string, boolean | string[]>;
  /** Its command's name. */
  program?: string;
  hooks?: HookPlace;
  /** What the host takes for a variable inside a value. */
  variable?: RegExp;
  /** It can both trust a private certificate and run a command for its headers. */
  direct?: true;
}

function applicationData({ platform, home, env }: Machine): string {
  if (platform === "win32") return env.APPDATA || win32.join(home, "AppData", "Roaming");
  if (platform === "darwin") return posix.join(home, "Library", "Application Support");
  return env.XDG_CONFIG_HOME || posix.join(home, ".config");
}

/** The MSIX package has a private copy of %APPDATA%, whose files hide the ordinary ones. */
function claudeDesktopFile(machine: Machine): string[] {
  const tail = ["Claude", "claude_desktop_config.json"];
  const local = machine.env.LOCALAPPDATA || win32.join(machine.home, "AppData", "Local");
  const packaged = win32.join(local, "Packages", "Claude_pzs8sxrjxfjjc", "LocalCache", "Roaming", ...tail);
  return machine.platform === "win32" && machine.exists(packaged) ? [packaged] : [applicationData(machine), ...tail];
}

const claudeFolder = ({ env, home }: Machine) => (env.CLAUDE_CONFIG_DIR ? [env.CLAUDE_CONFIG_DIR] : [home, ".claude"]);
const codexFolder = ({ env, home }: Machine) => (env.CODEX_HOME ? [env.CODEX_HOME] : [home, ".codex"]);
const geminiFolder = ({ env, home }: Machine) => [env.GEMINI_CLI_HOME || home, ".gemini"];
const copilotFolder = ({ env, home }: Machine) => (env.COPILOT_HOME ? [env.COPILOT_HOME] : [home, ".copilot"]);
const opencodeFolder = ({ env, home }: Machine) => [
  ...(env.XDG_CONFIG_HOME ? [env.XDG_CONFIG_HOME] : [home, ".config"]),
  "opencode",
];

function opencodeFile(machine: Machine): string[] {
  const commented = [...opencodeFolder(machine), "opencode.jsonc"];
  return machine.exists(pathOn(machine, commented)) ? commented : [...opencodeFolder(machine), "opencode.json"];
}

const JSON_HOST = { format: jsonc, key: "mcpServers", variable: /\$\{/ };

export const HOSTS = {
  "claude-code": {
    ...JSON_HOST,
    title: "Claude Code",
    file: ({ env, home }) => [env.CLAUDE_CONFIG_DIR || home, ".claude.json"],
    type: "stdio",
    // Otherwise the first request can go out before Hive has connected.
    defaults: { alwaysLoad: true },
    direct: true,
    program: "claude",
    hooks: {
      host: "claude-code",
      form: "shared",
      file: (machine) => [...claudeFolder(machine), "settings.json"],
      trust: "Claude Code runs hooks in the folders that you have told it to trust.",
      transcripts: (machine) => [...claudeFolder(machine), "projects"],
    },
  },
  "claude-desktop": { ...JSON_HOST, title: "Claude Desktop", file: claudeDesktopFile },
  codex: {
    title: "Codex",
    format: toml,
    key: "mcp_servers",
    file: (machine) => [...codexFolder(machine), "config.toml"],
    // Otherwise the first request can go out before Hive has connected.
    defaults: { required: true },
    program: "codex",
    hooks: {
      host: "codex",
      form: "shared",
      file: (machine) => [...codexFolder(machine), "hooks.json"],
      trust: "Start `codex` in a terminal, and trust the hooks when it asks. Until then it skips them in silence.",
      transcripts: (machine) => [...codexFolder(machine), "sessions"],
    },
  },
  gemini: {
    ...JSON_HOST,
    title: "Gemini CLI",
    file: (machine) => [...geminiFolder(machine), "settings.json"],
    variable: /\$[\w{]/,
    program: "gemini",
    hooks: {
      host: "gemini",
      form: "shared",
      file: (machine) => [...geminiFolder(machine), "settings.json"],
      powershell: true,
      trust: "Gemini CLI runs hooks in the folders that you have told it to trust.",
      transcripts: (machine) => [...geminiFolder(machine), "tmp"],
    },
  },
  opencode: {
    title: "opencode",
    format: jsonc,
    key: "mcp",
    file: opencodeFile,
    type: "local",
    commandList: true,
    variable: /\{(env|file):/,
    program: "opencode",
    hooks: {
      host: "opencode",
      form: "plugin",
      file: (machine, name) => [...opencodeFolder(machine), "plugins", `${name}.js`],
    },
  },
  copilot: {
    ...JSON_HOST,
    title: "Copilot CLI",
    file: (machine) => [...copilotFolder(machine), "mcp-config.json"],
    type: "local",
    defaults: { tools: ["*"] },
    program: "copilot",
    hooks: {
      host: "copilot",
      form: "copilot",
      file: (machine, name) => [...copilotFolder(machine), "hooks", `${name}.json`],
      powershell: true,
      transcripts: (machine) => [...copilotFolder(machine), "session-state"],
    },
  },
  cursor: { ...JSON_HOST, title: "Cursor", file: ({ home }) => [home, ".cursor", "mcp.json"], type: "stdio" },
  windsurf: { ...JSON_HOST, title: "Windsurf", file: ({ home }) => [home, ".codeium", "windsurf", "mcp_config.json"] },
  vscode: {
    ...JSON_HOST,
    title: "VS Code",
    key: "servers",
    file: (machine) => [applicationData(machine), "Code", "User", "mcp.json"],
    type: "stdio",
  },
} satisfies Record<string, Host>;

export const HOSTS_BY_NAME: ReadonlyMap<string, Host> = new Map(Object.entries(HOSTS));

export function thisMachine(home: string, env: Environment): Machine {
  return { platform: process.platform, home, env, exists: existsSync };
}

export function pathOn(machine: Machine, parts: readonly string[]): string {
  return (machine.platform === "win32" ? win32 : posix).resolve(...parts);
}

export function configFile(host: Host, machine: Machine): string {
  return pathOn(machine, host.file(machine));
}
