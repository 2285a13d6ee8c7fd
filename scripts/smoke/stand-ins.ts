/** Wine's `whoami` and `icacls` are stubs. Loaded first in each of Hive's threads, this answers in their place. */
import childProcess from "node:child_process";
import { writeFileSync } from "node:fs";
import { syncBuiltinESMExports } from "node:module";

const SID = "S-1-5-21-0-0-0-1000";
const { execFileSync } = childProcess;

Object.assign(childProcess, {
  execFileSync(file: string, args: string[], options: object) {
    if (file.endsWith("whoami.exe")) return `"wine\\user","${SID}"\r\n`;
    if (!file.endsWith("icacls.exe")) return execFileSync(file, args, options);
    const [, action, list] = args;
    if (action === "/save" && list) writeFileSync(list, `name\r\nD:PAI(A;;FA;;;${SID})\r\n`, "utf16le");
    return "";
  },
});
syncBuiltinESMExports();
