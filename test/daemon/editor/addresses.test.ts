import { expect, test } from "vitest";
import { isPublicAddress } from "../../../src/daemon/editor/fetch-url.ts";

const SPECIAL = `127.0.0.1 127.1 2130706433 0x7f.0.0.1 0177.0.0.1 0.0.0.0 0.1.2.3 10.1.2.3 172.16.0.1 172.31.255.255
  192.168.1.1 169.254.1.1 100.64.0.1 192.0.0.1 192.0.2.1 198.18.0.1 224.0.0.1 240.0.0.1 255.255.255.255
  :: ::1 [::1] 0:0:0:0:0:0:0:1 ::ffff:127.0.0.1 ::FFFF:a00:1 ::7f00:1 64:ff9b::10.0.0.1 64:ff9b:1::1 2002:7f00:1::
  2001::1 2001:db8::1 fc00::1 fd12::1 fe80::1 fe80::1%eth0 fec0::1 ff02::1 100::1 nonsense`;

test.each(SPECIAL.split(/\s+/))("%s is not public", (address) => expect(isPublicAddress(address)).toBe(false));

test.each(["8.8.8.8", "172.32.0.1", "2606:4700::1111", "[2606:4700::1111]", "64:ff9b::808:808"])(
  "%s is public",
  (address) => expect(isPublicAddress(address)).toBe(true),
);
