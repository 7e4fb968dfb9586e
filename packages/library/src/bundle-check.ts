// The published entry points import this file before anything else (see scripts/assemble.mjs). In a bundle, the rest of
// the package would fail as it loads, or when it starts a thread, with errors that do not name the cause.

/** A bundler puts the bundle's URL here, or none. Webpack keeps the original one, but adds its own version. */
const { url, webpack } = import.meta as { url?: string; webpack?: number };

if (!url?.includes("/bundle-check.js") || webpack) {
  throw new Error(
    "millrace cannot be bundled, because it starts threads from its own files and loads native addons. Mark it as" +
      " external in the bundler (for esbuild, --external:millrace), and install it where the bundle runs",
  );
}
