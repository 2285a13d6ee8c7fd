import { type CheckResult, examine } from "../doctor/checks.ts";
import { type Paint, painter, withProgress } from "../terminal.ts";
import { addSettingFlags, type DefineCommand, INSTANCE } from "./command.ts";

const COLOURS = { ok: "green", skipped: "cyan", warning: "yellow", failed: "red" } as const;
const STATUS_WIDTH = 9;

/** Paths and other programs' messages must not be able to steer the terminal. */
const plain = (text: string) => text.replace(/\p{Cc}+/gu, " ");

function describe(results: CheckResult[], paint: Paint): string {
  const width = Math.max(...results.map(({ check }) => check.length)) + 2;
  const lines = results.flatMap((result) => [
    `${paint(COLOURS[result.status], result.status.padEnd(STATUS_WIDTH))}${result.check.padEnd(width)}${plain(result.detail)}`,
    ...("cure" in result ? [`${" ".repeat(STATUS_WIDTH + width)}Cure: ${plain(result.cure)}`] : []),
  ]);
  const count = (wanted: CheckResult["status"]) => results.filter(({ status }) => status === wanted).length;
  return `${lines.join("\n")}\n\nFailures: ${count("failed")}. Warnings: ${count("warning")}.`;
}

export const define: DefineCommand = (command, context) => {
  addSettingFlags(command, [...INSTANCE, "vaultPath"])
    .option("--json", "Print the findings as JSON")
    .action(async ({ json }: { json?: true }) => {
      const checks = await withProgress("Looking for the daemon", (say) =>
        examine(context.sources(), (name) => say(`Checking: ${name}`)),
      );
      const ok = checks.every(({ status }) => status !== "failed");
      context.print(json ? JSON.stringify({ ok, checks }, null, 2) : describe(checks, painter(context.env)));
      context.exitWith(ok ? 0 : 1);
    });
};
