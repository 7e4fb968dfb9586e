import { once } from "node:events";
import { type MessagePort, parentPort } from "node:worker_threads";
import { messageOf } from "@millrace/base";
import { usableCores } from "../usable-cores.js";
import type { Opened, ThreadSetup } from "./thread-client.js";

/** With few cores a GPU's thread does not spin, because that would take the core from the thread that sends the commands. */
export const MAY_SPIN = usableCores() >= 4;

/** The next message from the thread that started this one. */
export async function nextMessage<T>(): Promise<T> {
  const [message] = await once(parentPort as MessagePort, "message");
  return message as T;
}

/**
 * The life of a GPU's thread, as its `ThreadClient` expects it. The thread answers with what `open` gives, and stays
 * until the function that `open` is passed has been called.
 */
export async function runThread<T>(setup: ThreadSetup, open: (stop: () => void) => Promise<T>): Promise<void> {
  const stopped = new Int32Array(setup.stopped);
  // Waiting on a doorbell does not keep a thread alive. Nor, under Deno, does a port that has no listener.
  const keepAlive = setInterval(() => {}, 2 ** 30);
  function stop(): void {
    Atomics.store(stopped, 0, 1);
    Atomics.notify(stopped, 0);
    clearInterval(keepAlive);
  }
  process.on("exit", stop);
  const answer: Opened<T> = await open(stop).then(
    (opened) => ({ opened }),
    (error: unknown) => ({ problem: messageOf(error) }),
  );
  parentPort?.postMessage(answer);
  if ("problem" in answer) stop();
}
