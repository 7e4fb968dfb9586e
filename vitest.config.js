import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";

/** It installs the package from scratch, which takes the network, so it has a command of its own. */
const PACKAGE_TEST = "test/package.test.ts";

export default defineConfig(({ mode }) => ({
  test: {
    include: mode === "package" ? [PACKAGE_TEST] : ["{packages/*,benchmarks}/test/**/*.test.ts", "test/*.test.ts"],
    exclude: ["**/node_modules/**", ...(mode === "package" ? [] : [PACKAGE_TEST])],
    // Dawn aborts the process when a thread that uses it is terminated, so tests get processes, not threads.
    pool: "forks",
    // Each file starts threads of its own, yet one file alone leaves two cores half idle.
    maxWorkers: Math.max(2, availableParallelism() >> 1),
    globalSetup: ["test/support/global-setup.ts"],
    testTimeout: 60_000,
    hookTimeout: 60_000,
    // Built packages start worker threads from their own files, so Node must load them untransformed.
    server: { deps: { external: [/\/dist\//] } },
  },
}));
