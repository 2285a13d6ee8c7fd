/** Runs the real hosts, without a person and against a scripted model, in a sandbox's home folder. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { writeFiles } from "../support/files.ts";
import { offeredTools, startMock } from "./mock-model.ts";

const installed = (path) => join(process.env.REAL_HOSTS ?? "", "node_modules", path);
const platform = `${process.platform}-${process.arch}`;

/** `files` is what a user has before `hive connect`. The model's address is known only at the run. */
const HOSTS = {
  "claude-code": {
    files: {},
    program: installed(`@anthropic-ai/claude-code-${platform}/claude`),
    args: (prompt) => ["-p", prompt, "--allowedTools", "mcp__hive,Bash,Write"],
    env: (model) => ({
      ANTHROPIC_BASE_URL: model,
      ANTHROPIC_API_KEY: "dummy",
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
      DISABLE_TELEMETRY: "1",
      DISABLE_AUTOUPDATER: "1",
      DISABLE_ERROR_REPORTING: "1",
    }),
  },
  codex: {
    files: {
      ".codex/config.toml": `model_provider = "mock"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false

[model_providers.mock]
name = "mock"
env_key = "MOCK_API_KEY"
wire_api = "responses"
`,
    },
    program: installed(".bin/codex"),
    // The two flags stand in for a person, who would trust the hooks and approve the write.
    args: (prompt, model) => [
      ...["exec", "--dangerously-bypass-hook-trust", "-c", 'mcp_servers.hive.default_tools_approval_mode="approve"'],
      ...["--sandbox", "workspace-write", "-c", `model_providers.mock.base_url="${model}/v1"`, prompt],
    ],
    env: () => ({ MOCK_API_KEY: "dummy" }),
  },
  gemini: {
    files: {
      ".gemini/settings.json": JSON.stringify({
        security: { auth: { selectedType: "gemini-api-key" } },
        privacy: { usageStatisticsEnabled: false },
        telemetry: { enabled: false },
        general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
      }),
    },
    program: installed(".bin/gemini"),
    args: (prompt) => ["-m", "gemini-2.5-pro", "--skip-trust", "--yolo", "-p", prompt],
    env: (model) => ({
      GEMINI_API_KEY: "dummy",
      GOOGLE_GEMINI_BASE_URL: model,
      GEMINI_TELEMETRY_ENABLED: "false",
      GEMINI_CLI_NO_RELAUNCH: "true",
    }),
  },
  opencode: {
    files: {
      ".config/opencode/opencode.json": JSON.stringify({
        autoupdate: false,
        share: "disabled",
        model: "mock/m",
        enabled_providers: ["mock"],
        provider: {
          mock: {
            npm: "@ai-sdk/openai-compatible",
            options: { baseURL: "{env:MOCK_URL}/v1", apiKey: "dummy" },
            models: { m: { tool_call: true, limit: { context: 200_000, output: 8000 } } },
          },
        },
      }),
    },
    program: installed(`opencode-${platform}/bin/opencode`),
    // It would put quotes around an argument that holds a space.
    args: (prompt) => ["run", ...prompt.split(" ")],
    env: (model) => ({
      MOCK_URL: model,
      OPENCODE_DISABLE_AUTOUPDATE: "1",
      OPENCODE_DISABLE_MODELS_FETCH: "1",
      OPENCODE_DISABLE_LSP_DOWNLOAD: "1",
      OPENCODE_DISABLE_DEFAULT_PLUGINS: "1",
      OPENCODE_DISABLE_SHARE: "1",
      npm_config_offline: "true",
    }),
  },
  copilot: {
    files: {},
    program: installed(".bin/copilot"),
    args: (prompt) => ["-p", prompt, "--allow-all-tools"],
    env: (model) => ({
      COPILOT_OFFLINE: "true",
      COPILOT_AUTO_UPDATE: "false",
      COPILOT_MODEL: "gpt-4.1",
      COPILOT_PROVIDER_BASE_URL: `${model}/v1`,
      COPILOT_PROVIDER_API_KEY: "dummy",
    }),
  },
};

/** The hosts would call their makers if they could, so they run only where loopback is the one interface. */
function isOffline() {
  const devices = existsSync("/proc/net/route") ? readFileSync("/proc/net/route", "utf8") : undefined;
  return devices !== undefined && devices.trim().split("\n").length <= 1;
}

/** Why the hosts cannot run here, if they cannot. */
export const obstacle =
  process.env.REAL_HOSTS && isOffline() ? undefined : "the real hosts run only under `bash .ci/hosts`";

export async function connectHost(box, name, flags = ["--hooks"]) {
  writeFiles(box.home, HOSTS[name].files);
  const { code, stdout, stderr } = await box.run(["connect", name, ...flags]);
  if (code !== 0) throw new Error(stderr);
  return stdout;
}

/** One conversation of one prompt. `requests` are those that offered tools, each as one text. */
export async function converse(box, name, prompt, { cwd, steps = [], args = [], env = {} }) {
  const host = HOSTS[name];
  const model = await startMock(steps);
  const tmp = join(box.home, "tmp");
  mkdirSync(tmp, { recursive: true });
  // No HIVE_ variable is passed on, so the host has only what `hive connect` wrote.
  const bare = { PATH: process.env.PATH, HOME: box.home, TMPDIR: tmp, LANG: "C.UTF-8", TERM: "xterm-256color" };
  const child = spawn(host.program, [...host.args(prompt, model.url), ...args], {
    cwd,
    env: { ...bare, PWD: cwd, ...host.env(model.url), ...env },
    stdio: ["ignore", "pipe", "pipe"],
  });
  onTestFinished(() => void child.kill("SIGKILL"));
  let output = "";
  for (const stream of [child.stdout, child.stderr]) {
    stream.on("data", (chunk) => {
      output += chunk;
    });
  }
  const [code] = await once(child, "exit");
  await model.close();
  if (code !== 0) throw new Error(`${name} ended with ${code}: ${output}`);
  const bodies = model.requests.map(({ body }) => body).filter((body) => offeredTools(body).length > 0);
  return { requests: bodies.map((body) => JSON.stringify(body)), bodies, output };
}
