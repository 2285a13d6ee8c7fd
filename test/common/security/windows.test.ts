import fc from "fast-check";
import { expect, test } from "vitest";
import { isOwnerOnlyAcl, parseSid, restrictArguments, saveArguments } from "../../../src/common/security/windows.ts";

const SID = "S-1-5-21-1004336348-1177238915-682003330-1001";
const saved = (sddl, name = "daemon.token") => Buffer.from(`${name}\r\n${sddl}\r\n`, "utf16le");

test("the SID is read whatever the account is called", () => {
  const name = fc.oneof(fc.string({ unit: "grapheme" }), fc.constantFrom("NT-AUTORITÄT\\Système", 'pc\\a,"S-1-5-18"'));
  const sid = fc.constantFrom(SID, "S-1-5-18", "S-1-12-1-1-22-333-4444");
  fc.assert(
    fc.property(name, sid, (account, id) => parseSid(`"${account}","${id}"\r\n`) === id),
    { seed: 1 },
  );
  expect(parseSid("FEHLER: Zugriff verweigert\r\n")).toBeUndefined();
});

test("icacls is given the path as one word and the account as a SID", () => {
  const path = "C:\\Users\\Zoë & 100%\\hive";
  expect(restrictArguments(path, SID, "folder")).toEqual([
    [path, "/reset", "/q"],
    [path, "/inheritance:r", "/grant:r", `*${SID}:(OI)(CI)F`, "/q"],
  ]);
  expect(restrictArguments(path, SID, "file")[1]).toContain(`*${SID}:F`);
  expect(saveArguments(path, "C:\\t\\acl")).toEqual([path, "/save", "C:\\t\\acl", "/q"]);
});

test.each([
  [`D:PAI(A;;FA;;;${SID})`, SID],
  [`D:P(A;OICI;0x1f01ff;;;${SID})S:AI(ML;;NW;;;ME)`, SID],
  ["D:PAI(A;;FA;;;SY)", "S-1-5-18"],
  ["D:PAI(A;;FA;;;LA)", "S-1-5-21-1-2-3-500"],
])("%s is owner-only for %s", (sddl, sid) => {
  expect(isOwnerOnlyAcl(saved(sddl, "\uFEFF鍵"), sid)).toBe(true);
});

test.each([
  `D:AI(A;;FA;;;${SID})`,
  `D:PAI(A;ID;FA;;;${SID})`,
  `D:PAI(A;;FA;;;${SID})(A;;FR;;;BU)`,
  `D:PAI(A;;FA;;;${SID}1)`,
  `D:PAI(D;;FA;;;${SID})`,
  "D:PAI(A;;FA;;;WD)",
  "D:PAI(A;;FA;;;LA)",
  "D:NO_ACCESS_CONTROL",
  "D:P",
  "",
])("%j is not owner-only", (sddl) => {
  expect(isOwnerOnlyAcl(saved(sddl), SID)).toBe(false);
});
