/** `npm run test:smoke`: the smoke test on this system. */
import { modelSettings } from "../../bench/harness/model.ts";
import { LAUNCHER } from "../../src/common/system/installation.ts";
import { smokeTest } from "./steps.ts";

await smokeTest(LAUNCHER, (await modelSettings()).HIVE_MODEL_DIR ?? "");
