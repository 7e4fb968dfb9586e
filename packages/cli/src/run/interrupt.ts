import { isatty } from "node:tty";
import { abandonGpusAtExit } from "@millrace/devices";
import { EXIT } from "../exit-status.js";
import { note } from "../terminal/messages.js";

const SIGNALS = ["SIGINT", "SIGTERM"] as const;
/** Under npx or a package script, one key press arrives twice: from the terminal, and passed on by the launcher. */
const ECHO_MS = process.env.npm_execpath && isatty(0) ? 100 : 0;

/** The first Ctrl-C aborts the returned signal, and the second ends the process. */
export function watchInterrupts(): AbortSignal {
  const controller = new AbortController();
  let firstAt = 0;
  const interrupt = (): void => {
    if (!controller.signal.aborted) {
      note("Interrupted: waiting for the running tasks. Press Ctrl-C again to exit at once.");
      controller.abort();
      firstAt = performance.now();
    } else if (performance.now() - firstAt >= ECHO_MS) {
      abandonGpusAtExit();
      process.exit(EXIT.interrupted);
    }
  };
  for (const name of SIGNALS) process.on(name, interrupt);
  return controller.signal;
}
