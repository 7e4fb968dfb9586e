import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["{packages/*,benchmarks,.}/test/**/*.test.ts"],
    // Dawn aborts the process when a thread that uses it is terminated, so tests get processes, not threads.
    pool: "forks",
    globalSetup: ["test/support/global-setup.ts"],
    testTimeout: 60_000,
    // Built packages start worker threads from their own files, so Node must load them untransformed.
    server: { deps: { external: [/\/dist\//] } },
  },
});
