import { abandonGpusAtExit } from "@millrace/scheduler/internal";
import { EXIT } from "../exit-status.js";
import { note } from "../terminal/messages.js";

const SIGNALS = ["SIGINT", "SIGTERM"] as const;

/** The first Ctrl-C aborts the returned signal, and the second ends the process. */
export function watchInterrupts(): AbortSignal {
  const controller = new AbortController();
  const interrupt = (): void => {
    if (controller.signal.aborted) {
      abandonGpusAtExit();
      process.exit(EXIT.interrupted);
    }
    note("Interrupted: waiting for the running tasks. Press Ctrl-C again to exit at once.");
    controller.abort();
  };
  for (const name of SIGNALS) process.on(name, interrupt);
  return controller.signal;
}
