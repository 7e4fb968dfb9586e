import type { HardwareOptions } from "@millrace/runtime/engine";
import { type AccessFlags, takeAccess } from "../cluster-flags.js";
import { EXIT } from "../exit-status.js";
import { note } from "../terminal/messages.js";

interface AgentFlags extends AccessFlags, Omit<HardwareOptions, "spill"> {
  readonly server: string;
  readonly name?: string;
  readonly listen?: string;
  readonly advertise?: string;
  readonly spill: boolean;
  readonly spillDir?: string;
  readonly spillLimit?: number;
}

export async function agent({ server, ...flags }: AgentFlags): Promise<number> {
  const { killAgent, startAgent } = await import("@millrace/runtime/engine");
  const [access, { name, listen, advertise, spill, spillDir, spillLimit, ...hardware }] = takeAccess(server, flags);
  const running = await startAgent(
    { ...access, name, listen, advertise, log: note },
    { ...hardware, spill: spill && { dir: spillDir, limit: spillLimit } },
  );
  let isDraining = false;
  const stop = (): void => {
    if (isDraining) return killAgent();
    isDraining = true;
    note("Draining: running tasks end, and values are handed over. Signal again to exit at once.");
    void running.drain();
  };
  for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, stop);
  const { status } = running;
  const devices = status.devices.filter(({ workers }) => workers > 0).map(({ id }) => id);
  note(
    `Agent ${status.name} is ready, with ${devices.join(", ") || "no device"}. It serves tiles at ${status.address}.`,
  );
  await running.ended;
  return EXIT.ok;
}
