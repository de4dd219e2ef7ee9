import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/console/**/*.test.ts"],
    globalSetup: ["test/support/build-aar.ts"],
    // Each file runs a browser and a server.
    fileParallelism: false,
    testTimeout: 180_000,
    hookTimeout: 180_000,
    expect: { poll: { timeout: 20_000 } },
  },
});
