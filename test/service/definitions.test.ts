import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { expect, onTestFinished, test } from "vitest";
import { launchAgent } from "../../src/service/supervisors/launchd.ts";
import { systemdUnit } from "../../src/service/supervisors/systemd.ts";
import { scheduledTask, startupScript } from "../../src/service/supervisors/task-scheduler.ts";

const AWKWARD = `a b'c"d %h $HOME & <ñ日本>`;
const job = (argv, more = {}) => ({ argv, env: { HOME: `/home/${AWKWARD}` }, enabled: true, ...more });

function agentCommand(argv) {
  const [, array] = /<array>(.*)<\/array>/s.exec(launchAgent("label", job(argv), "/log"));
  return [...array.matchAll(/<string>([^<]*)<\/string>/g)].map(([, word]) =>
    word.replace(/&#(\d+);/g, (_, code) => String.fromCharCode(code)),
  );
}

const loopIn = (text) => Buffer.from(/-EncodedCommand ([\w+/=]+)/.exec(text)[1], "base64").toString("utf16le");

test("a unit doubles % everywhere, but $ only in the command", () => {
  const unit = systemdUnit(job([`/opt/${AWKWARD}/node`, "back\\slash"]));
  expect(unit).toContain(`"/opt/a b'c\\"d %%h $$HOME & <ñ日本>/node" "back\\\\slash"\n`);
  expect(unit).toContain(`Environment="HOME=/home/a b'c\\"d %%h $HOME & <ñ日本>"\n`);
});

test("a line break in a path stays on its line of the unit", () => {
  expect(systemdUnit(job(["/one\ntwo"]))).toContain('"/one\\u000atwo"\n');
});

test("a LaunchAgent passes every word on unchanged", () => {
  const [program, ...args] = agentCommand(["printf", "%s|", AWKWARD, "", "two\nlines"]);
  expect(execFileSync(program, args, { encoding: "utf8" })).toBe(`${AWKWARD}||two\nlines|`);
});

test.each([
  [0, 0],
  [1, 1],
  [75, 75],
  [78, 0],
  [127, 0],
])("launchd sees the daemon's exit code %i as %i", (code, seen) => {
  const [program, ...args] = agentCommand(["sh", "-c", `exit ${code}`]);
  expect(spawnSync(program, args).status).toBe(seen);
});

test("launchd's SIGTERM reaches the daemon, which gets to finish", async () => {
  const daemon = `const t = setTimeout(() => {}, 60000);
    process.on("SIGTERM", () => { console.log("drained"); clearTimeout(t); }); console.log("up");`;
  const [program, ...args] = agentCommand([process.execPath, "-e", daemon]);
  const child = spawn(program, args);
  onTestFinished(() => void child.kill());
  let output = "";
  child.stdout.on("data", (chunk) => (output += chunk));
  await expect.poll(() => output).toBe("up\n");
  child.kill("SIGTERM");
  expect(await once(child, "close")).toEqual([0, null]);
  expect(output).toBe("up\ndrained\n");
});

test("a scheduled task quotes for PowerShell and for the C runtime, and its loop ends on 0 and 78", () => {
  const windows = job(["C:\\O’Neil's %x% $y\\node.exe", 'say "a&b"', "C:\\ñ\\"]);
  const loop = loopIn(scheduledTask(windows, "S-1-5-21-1"));
  expect(loop).toContain(`::new('C:\\O’’Neil''s %x% $y\\node.exe','"say \\"a&b\\"" "C:\\ñ\\\\"')`);
  expect(loop).toContain(`$env:HOME='/home/a b''c"d %h $HOME & <ñ日本>'`);
  expect(loop).toContain("if($p.ExitCode -in 0,78){break}");
  expect(loopIn(startupScript(windows))).toBe(loop);
  expect(startupScript(windows)).toMatch(/^[\x20-\x7e\r\n]+$/);
});

test("a task runs once, unprivileged, without a time limit, and at logon only if enabled", () => {
  const task = scheduledTask(job(["C:\\node.exe"], { enabled: false }), "S-1-5-21-1");
  expect(task).toContain("<LogonTrigger><Enabled>false</Enabled><UserId>S-1-5-21-1</UserId>");
  expect(task).toMatch(/>InteractiveToken<.*>LeastPrivilege<.*>IgnoreNew<.*<ExecutionTimeLimit>PT0S</s);
});
