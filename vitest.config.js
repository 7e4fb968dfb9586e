import { availableParallelism } from "node:os";
import { fileURLToPath, pathToFileURL } from "node:url";
import { defineConfig } from "vitest/config";

/** It installs the package from scratch, which takes the network, so it has a command of its own. */
const PACKAGE_TEST = "test/package.test.ts";

const PACKAGES = fileURLToPath(new URL("packages/", import.meta.url));

/**
 * Tests import source. A thread or a process that the source starts cannot, because Node 20 loads no TypeScript. So to
 * a source file, its own URL is that of its built twin, and the entry files that it finds beside itself are built ones.
 */
const builtEntryFiles = {
  name: "built-entry-files",
  transform(code, path) {
    const twin = path.replace(/^(.*\/(?:packages\/\w+|benchmarks))\/src\/(.*)\.ts$/, "$1/dist/$2.js");
    if (twin === path) return undefined;
    const url = JSON.stringify(pathToFileURL(twin));
    return { code: code.replaceAll(/(?<=URL\([^()]*, )import\.meta\.url/g, url), map: null };
  },
};

export default defineConfig(({ mode }) => ({
  plugins: [builtEntryFiles],
  resolve: {
    alias: [
      { find: "@millrace/benchmarks", replacement: `${PACKAGES}../benchmarks/src/index.ts` },
      { find: /^@millrace\/(\w+)$/, replacement: `${PACKAGES}$1/src/index.ts` },
      { find: /^@millrace\/(\w+)\/(\w+)$/, replacement: `${PACKAGES}$1/src/$2.ts` },
    ],
  },
  test: {
    include: mode === "package" ? [PACKAGE_TEST] : ["{packages/*,benchmarks}/test/**/*.test.ts", "test/*.test.ts"],
    exclude: ["**/node_modules/**", ...(mode === "package" ? [] : [PACKAGE_TEST])],
    // Dawn aborts the process when a thread that uses it is terminated, so tests get processes, not threads.
    pool: "forks",
    // Each file starts threads of its own, yet one file alone leaves two cores half idle.
    maxWorkers: Math.max(2, availableParallelism() >> 1),
    globalSetup: ["test/support/global-setup.ts"],
    // The model of the CUDA driver interprets kernels, at about a million threads a second.
    testTimeout: process.env.MILLRACE_CUDA_DRIVER ? 600_000 : 60_000,
    hookTimeout: 60_000,
  },
}));
