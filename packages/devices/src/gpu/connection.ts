import { MessageChannel, type MessagePort } from "node:worker_threads";
import { Queue } from "@millrace/base";
import { Doorbell } from "../doorbell.js";
import { Channel } from "./channel.js";
import { COMMANDS, REPLIES } from "./codecs.js";
import type { Command, Reply } from "./protocol.js";

/** What a GPU's thread needs to take up its end of a connection. */
export interface ConnectionSetup {
  readonly port: MessagePort;
  readonly commands: SharedArrayBuffer;
  readonly replies: SharedArrayBuffer;
}

/** The runtime's end of the channels to and from one GPU. */
export class ClientConnection {
  /** Set once the GPU's thread has ended. */
  endReason: string | undefined;
  readonly setup: ConnectionSetup;
  readonly #port: MessagePort;
  readonly #commands: Channel<Command>;
  readonly #replies: Channel<Reply>;
  readonly #outbox = new Queue<Command>();

  constructor(private readonly threadBell: Doorbell) {
    const { port1, port2 } = new MessageChannel();
    this.#port = port1;
    this.#commands = new Channel(port1, COMMANDS);
    this.#replies = new Channel(port1, REPLIES);
    this.setup = { port: port2, commands: this.#commands.memory, replies: this.#replies.memory };
  }

  /** The command may be changed until `flush`. */
  send(command: Command): void {
    this.#outbox.push(command);
  }

  flush(): void {
    if (this.#outbox.length === 0) return;
    for (let command; (command = this.#outbox.shift());) this.#commands.send(command);
    this.threadBell.ring();
  }

  /** Whether a launch or a transfer has succeeded, and `receive` has not yet said so. */
  get hasSuccess(): boolean {
    return this.#replies.hasRecord;
  }

  receive(): Reply | undefined {
    return this.#replies.receive();
  }

  /** Has the thread give the GPU up, without what has not been flushed. */
  beginStop(): void {
    this.#commands.send({ type: "close" });
    this.threadBell.ring();
  }

  close(): void {
    this.#port.close();
  }
}

/** The GPU thread's end. */
export class ThreadConnection {
  readonly #commands: Channel<Command>;
  readonly #replies: Channel<Reply>;
  readonly #runtimeBell: Doorbell;

  constructor({ port, commands, replies }: ConnectionSetup, runtimeBell: SharedArrayBuffer) {
    this.#commands = new Channel(port, COMMANDS, commands);
    this.#replies = new Channel(port, REPLIES, replies);
    this.#runtimeBell = new Doorbell(runtimeBell);
  }

  receive(): Command | undefined {
    return this.#commands.receive();
  }

  readonly reply = (reply: Reply): void => {
    this.#replies.send(reply);
    this.#runtimeBell.ring();
  };
}
