import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/**/*.test.ts"],
    exclude: ["test/aws/**", "test/console/**", "**/node_modules/**"],
    globalSetup: ["test/support/build-aar.ts"],
    // These only stop a hang. Speed is for the benchmarks.
    testTimeout: 120_000,
    hookTimeout: 120_000,
  },
});
