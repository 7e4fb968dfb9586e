// The process of one agent of `local:N`. See `startLocalCluster`.
import { once } from "node:events";
import { messageOf } from "@millrace/base";
import type { AccessOptions } from "@millrace/cluster";
import { type HardwareOptions, killAgent, startAgent } from "./agent.js";

export interface LocalAgentOptions {
  readonly name: string;
  readonly hardware: HardwareOptions;
}

process.on("disconnect", killAgent);
const [{ hardware, ...options }] = (await once(process, "message")) as [LocalAgentOptions & AccessOptions];
try {
  const agent = await startAgent({ ...options, log(): void {} }, hardware);
  process.on("SIGTERM", () => void agent.drain().then(() => process.exit()));
  process.send?.({ result: true });
} catch (error) {
  process.send?.({ error: messageOf(error) });
}
