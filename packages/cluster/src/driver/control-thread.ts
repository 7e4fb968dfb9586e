// The driver's side of NATS. It has a thread of its own, so that pings are answered however long the program keeps its
// own thread busy, and so that an idle runtime does not keep the process alive.
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { type MessagePort, workerData } from "node:worker_threads";
import { messageOf } from "@millrace/base";
import { Doorbell } from "@millrace/devices/early";
import type { Access } from "../access.js";
import { ensureStream } from "../control/channel.js";
import { connectToNats, relayServerErrors } from "../control/connect.js";
import { type AgentStatus, type Hire, listenToRollCalls } from "../control/roll-call.js";
import { hireSubject } from "../control/subjects.js";
import { type ClockReading, Watch } from "../control/watch.js";

export interface ControlSetup extends Omit<Hire, "lease"> {
  readonly access: Access;
  readonly port: MessagePort;
  readonly doorbell: SharedArrayBuffer;
}

export type ControlOrder =
  | { readonly type: "hire"; readonly instance: string }
  | { readonly type: "send"; readonly instance: string; readonly bytes: Uint8Array }
  | { readonly type: "dismiss"; readonly instance: string; readonly reason: string }
  | { readonly type: "close" };

export type ControlNews =
  | { readonly type: "failed" | "warning"; readonly message: string }
  | { readonly type: "seen"; readonly status: AgentStatus }
  | { readonly type: "hired"; readonly instance: string }
  | { readonly type: "declined"; readonly instance: string; readonly fault: string | undefined }
  | { readonly type: "received"; readonly instance: string; readonly bytes: Uint8Array }
  | { readonly type: "clock"; readonly instance: string; readonly reading: ClockReading }
  | { readonly type: "lost"; readonly instance: string; readonly reason: string };

const ROLL_CALL_MS = 250;
/** How long closing waits for the agents to say that their memory is free. Any that is slower frees it all the same. */
const FAREWELL_MS = 3000;

const { access, port, token, patienceMs, doorbell: memory } = workerData as ControlSetup;
const doorbell = new Doorbell(memory);

function tell(news: ControlNews): void {
  port.postMessage(news);
  doorbell.ring();
}

async function serve(): Promise<void> {
  const connection = await connectToNats(access, "driver");
  void relayServerErrors(connection, (message) => tell({ type: "warning", message }));
  await ensureStream(connection);
  const watches = new Map<string, Watch>();

  async function hire(instance: string): Promise<void> {
    const request: Hire = { lease: randomUUID(), token, patienceMs };
    // The server may have lost its store since the start.
    const answer = await ensureStream(connection)
      .then(() => connection.request(hireSubject(instance), JSON.stringify(request), { timeout: 5000 }))
      .then((reply) => reply.json())
      .catch(() => false);
    if (answer !== true)
      return tell({ type: "declined", instance, fault: typeof answer === "string" ? answer : undefined });
    const watch = new Watch(connection, "driver", request.lease, patienceMs, {
      // Posting a view would copy all of the memory that it is cut from.
      received: (bytes) => tell({ type: "received", instance, bytes: new Uint8Array(bytes) }),
      clock: (reading) => tell({ type: "clock", instance, reading }),
      lost(reason) {
        watches.delete(instance);
        tell({ type: "lost", instance, reason });
      },
    });
    watches.set(instance, watch);
    tell({ type: "hired", instance });
  }

  async function close(): Promise<void> {
    clearInterval(timer);
    for (let waited = 0; watches.size > 0 && waited < FAREWELL_MS; waited += 2) await sleep(2);
    for (const watch of watches.values()) watch.close("the driver has finished");
    await Promise.race([connection.flush().catch(() => {}), sleep(ROLL_CALL_MS)]);
    process.exit();
  }

  const callRoll = listenToRollCalls(
    connection,
    (status) => watches.has(status.instance) || tell({ type: "seen", status }),
  );
  const timer = setInterval(() => connection.isClosed() || callRoll(), ROLL_CALL_MS);
  callRoll();
  port.on("message", (order: ControlOrder) => {
    if (order.type === "close") return void close();
    if (order.type === "hire") return void hire(order.instance);
    const watch = watches.get(order.instance);
    if (order.type === "send") return watch?.send(order.bytes);
    watch?.close(order.reason);
    watches.delete(order.instance);
  });
}

await serve().catch((error: unknown) => {
  tell({ type: "failed", message: messageOf(error) });
  process.exit();
});
