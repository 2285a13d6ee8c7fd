import { expect, onTestFinished, test, vi } from "vitest";
import { pinnedTo } from "../../../src/client/https/pinned-socket.ts";
import { ensureIdentity } from "../../../src/common/security/identity.ts";
import { loadSettings } from "../../../src/common/settings/load.ts";
import { tempFolder } from "../../support/files.ts";
import { sandbox } from "../../support/sandbox.ts";
import { standIn } from "../stand-in.ts";

test("a channel opens only to the pinned certificate, and only until that expires", async () => {
  const box = await sandbox();
  await standIn(box);
  const open = (certificate) => pinnedTo(loadSettings(box.env), certificate)();
  (await open(box.certificate())).destroy();
  for (const other of [(await ensureIdentity(tempFolder())).certificate, ""]) {
    await expect(open(other)).rejects.toMatchObject({ code: "DAEMON_UNVERIFIED" });
  }
  vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + 400 * 86_400_000 });
  onTestFinished(() => void vi.useRealTimers());
  await expect(open(box.certificate())).rejects.toThrow(/CERT_HAS_EXPIRED.*renews/);
});
