// How drivers find agents, and hire them. These messages are JSON, and every version must go on understanding them.
import { setTimeout as sleep } from "node:timers/promises";
import { isRecord } from "@millrace/base";
import type { DeviceInfo } from "@millrace/scheduler";
import { createInbox, type Msg, type NatsConnection } from "@nats-io/transport-node";
import type { Access } from "../access.js";
import { VERSION } from "../protocol.js";
import { connectToNats } from "./connect.js";
import { inboxPrefix, ROLL_CALL } from "./subjects.js";

/** An agent's answer to a roll call. */
export interface AgentStatus {
  /** Random, and new in each process. */
  readonly instance: string;
  readonly name: string;
  readonly version: string;
  readonly isBusy: boolean;
  /** The URL of its tile server. */
  readonly address: string;
  readonly devices: readonly DeviceInfo[];
}

/** The agent answers with whether it accepts, or with the text of a fault that keeps it from any job. */
export interface Hire {
  readonly lease: string;
  /** What the driver and its other agents show to the agent's tile server. */
  readonly token: string;
  /** How long to wait for a server that has gone away. */
  readonly patienceMs: number;
}

/** How long a listing waits for answers, beyond the time that they need for the way. */
const LISTING_MS = 500;

export function stateOf({ version, isBusy }: AgentStatus): "free" | "busy" | "other version" {
  return version !== VERSION ? "other version" : isBusy ? "busy" : "free";
}

/** Undefined if the message is no JSON object, as when the server says that nobody listens. */
export function recordIn(message: Msg): Readonly<Record<string, unknown>> | undefined {
  try {
    const value = message.json();
    return isRecord(value) ? value : undefined;
  } catch {
    return undefined;
  }
}

/** Returns the function that calls the roll. */
export function listenToRollCalls(connection: NatsConnection, heard: (status: AgentStatus) => void): () => void {
  const reply = createInbox(inboxPrefix("driver"));
  connection.subscribe(reply, {
    callback(error, message) {
      const status = error ? undefined : recordIn(message);
      if (["instance", "name", "version"].every((key) => typeof status?.[key] === "string"))
        heard({ devices: [], ...status } as unknown as AgentStatus);
    },
  });
  return () => connection.publish(ROLL_CALL, "", { reply });
}

export async function listAgents(access: Access): Promise<AgentStatus[]> {
  const connection = await connectToNats(access, "driver");
  try {
    const agents: AgentStatus[] = [];
    listenToRollCalls(connection, (status) => agents.push(status))();
    await sleep(LISTING_MS + 2 * (await connection.rtt()));
    return agents.toSorted((a, b) => a.name.localeCompare(b.name));
  } finally {
    await connection.close();
  }
}
