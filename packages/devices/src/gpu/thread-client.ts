import { MessageChannel, type MessagePort, SHARE_ENV, Worker, type WorkerOptions } from "node:worker_threads";
import { messageOf } from "@millrace/base";
import { Doorbell } from "../doorbell.js";
import { oneAtATime } from "../webgpu/adapters/lifecycle-lock.js";
import { CommandChannel } from "./command-channel.js";
import { type Drainable, guardExit } from "./exit-guard.js";
import type { Command, GpuSetup, Opened, Reply } from "./protocol.js";
import { ReplyChannel } from "./reply-channel.js";

/** The binding's objects survive minor collections, so a large young generation only makes those pauses long. */
const HEAP_LIMITS = { maxYoungGenerationSizeMb: 12 };

export type ThreadOptions = Omit<GpuSetup, "port" | "commands" | "replies" | "stopped">;

/** A GPU's thread, and the messages to and from it. Dawn fails now and then when two devices open or close at once. */
export class ThreadClient implements Drainable {
  /** Set once the thread has ended. */
  endReason: string | undefined;
  readonly #port: MessagePort;
  readonly #commands: CommandChannel;
  readonly #replies: ReplyChannel;
  readonly #stopped = new Int32Array(new SharedArrayBuffer(4));
  readonly #thread: Worker;
  readonly #ended: Promise<void>;
  readonly #opened: Promise<Opened>;
  #outbox: Command[] = [];

  static open(options: ThreadOptions): Promise<{ client: ThreadClient; opened: Opened }> {
    return oneAtATime(async () => {
      const client = new ThreadClient(options);
      const opened = await client.#opened;
      if ("problem" in opened) await client.#ended;
      client.#thread.unref();
      return { client, opened };
    });
  }

  private constructor(options: ThreadOptions) {
    const { port1, port2 } = new MessageChannel();
    this.#port = port1;
    this.#commands = new CommandChannel(port1);
    this.#replies = new ReplyChannel(port1);
    const workerData: GpuSetup = {
      ...options,
      port: port2,
      commands: this.#commands.memory,
      replies: this.#replies.memory,
      stopped: this.#stopped.buffer,
    };
    // Adapters are selected through the environment, which reaches native code only when it is shared.
    const threadOptions: WorkerOptions = {
      workerData,
      transferList: [port2],
      env: SHARE_ENV,
      execArgv: [],
      resourceLimits: HEAP_LIMITS,
    };
    this.#thread = new Worker(new URL("../webgpu/gpu-thread.js", import.meta.url), threadOptions);
    const unguard = guardExit(this);
    let crash = "its thread ended";
    this.#thread.on("error", (error) => (crash = `its thread crashed: ${messageOf(error)}`));
    this.#ended = new Promise((resolve) => {
      this.#thread.once("exit", () => {
        this.endReason = crash;
        unguard();
        new Doorbell(options.doorbell).ring();
        resolve();
      });
    });
    this.#opened = new Promise((resolve) => {
      this.#thread.once("message", resolve);
      void this.#ended.then(() => resolve({ problem: crash }));
    });
  }

  /** The command may be changed until `flush`. */
  send(command: Command): void {
    this.#outbox.push(command);
  }

  flush(): void {
    if (this.#outbox.length === 0) return;
    this.#commands.send(this.#outbox);
    this.#outbox = [];
  }

  receive(): Reply | undefined {
    return this.#replies.receive();
  }

  beginStop(): void {
    this.#commands.send([{ type: "close" }]);
  }

  waitUntilStopped(ms: number): boolean {
    return Atomics.wait(this.#stopped, 0, 0, ms) !== "timed-out";
  }

  close(): Promise<void> {
    return oneAtATime(async () => {
      this.#thread.ref();
      this.beginStop();
      await this.#ended;
      this.#port.close();
    });
  }
}
