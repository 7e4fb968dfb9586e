import { loadKoffi } from "../../native.js";

/** Points C's `stderr` at its `stdin`, which discards what is written to it. Returns a function that undoes that. */
function mute(): (() => void) | undefined {
  const koffi = process.platform === "linux" && !process.env.MILLRACE_DRIVER_LOG ? loadKoffi() : undefined;
  if (!koffi) return undefined;
  const findSymbol = koffi.load(null).func("void *dlsym(void *, const char *)");
  const variables: unknown[] = ["stderr", "stdin"].map((name) => findSymbol(null, name));
  if (!variables.every(Boolean)) return undefined;
  const [terminal, sink]: unknown[] = variables.map((variable) => koffi.decode(variable, "void *"));
  // Another thread is already doing this, and will undo it.
  if (terminal === sink) return undefined;
  koffi.encode(variables[0], "void *", sink);
  return () => koffi.encode(variables[0], "void *", terminal);
}

/**
 * Runs `work` without the warnings that Dawn prints about healthy and unused drivers alike; discovery has already
 * reported those that matter. Only C's stream is swapped, so whatever JavaScript prints meanwhile still appears.
 */
export function withoutNativeWarnings<T>(work: () => T): T {
  const unmute = mute();
  try {
    return work();
  } finally {
    unmute?.();
  }
}
