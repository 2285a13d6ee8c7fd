import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/**/*.test.ts"],
    globalSetup: ["test/release/global-setup.ts", "test/support/model.ts"],
    setupFiles: ["test/support/setup.ts"],
    maxWorkers: 2,
    // Generous, because these only bound a hang: tests wait for conditions, never for a time.
    testTimeout: 60_000,
    hookTimeout: 60_000,
    expect: { poll: { timeout: 20_000, interval: 20 } },
  },
});
