import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { openSqlite } from "../../../src/common/system/sqlite.ts";
import { explainIoError } from "../../../src/daemon/vault/io-errors.ts";
import { tempFolder } from "../../support/files.ts";

test("a database that proves damaged in use is explained with the cure", async () => {
  const db = openSqlite(join(tempFolder({ "a.db": "not a database".repeat(100) }), "a.db"));
  onTestFinished(() => void db.close());
  const failure = await Promise.resolve()
    .then(() => db.pragma("user_version"))
    .catch((error) => explainIoError("write a.md", error));
  expect(failure).toMatchObject({ code: "IO_ERROR", message: expect.stringContaining("`hive restart`") });
});
