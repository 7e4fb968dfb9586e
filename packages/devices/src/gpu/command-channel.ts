import { type MessagePort, receiveMessageOnPort } from "node:worker_threads";
import { type Command, packCommand, type SentCommand } from "./protocol.js";

const [POSTED, MAILBOX_STATE, LENGTH] = [0, 1, 2];
/**
 * Special values of MAILBOX_STATE. While the receiver spins, that word holds the number of messages that it has
 * received, which is never negative.
 */
const [NOT_SPINNING, DELIVERED] = [-1, -2];
const COUNT_MASK = 2 ** 30 - 1;
const HEADER_BYTES = 16;
export const MAILBOX_WORDS = 1024;

/**
 * Carries commands to a GPU's thread, in order. They normally travel as messages, which wake the thread but cost as
 * much as a tiny kernel. While the thread is spinning and has received every message, a single launch goes through a
 * mailbox in shared memory instead. Each end makes its own instance, and only sends or only receives.
 */
export class CommandChannel {
  readonly #header: Int32Array;
  readonly #mailbox: Float64Array;
  /** How many messages this end has sent or received. */
  #messages = 0;

  constructor(
    private readonly port: MessagePort,
    readonly memory = new SharedArrayBuffer(HEADER_BYTES + 8 * MAILBOX_WORDS),
  ) {
    this.#header = new Int32Array(memory, 0, HEADER_BYTES / 4);
    this.#mailbox = new Float64Array(memory, HEADER_BYTES);
    Atomics.store(this.#header, MAILBOX_STATE, NOT_SPINNING);
  }

  send(commands: readonly Command[]): void {
    const sent = commands.map(packCommand);
    if (sent.length === 1 && Array.isArray(sent[0]) && this.#writeMailbox(sent[0])) return;
    this.port.postMessage(sent);
    Atomics.store(this.#header, POSTED, this.#countMessage());
  }

  listen(execute: (commands: SentCommand[]) => void): void {
    this.port.on("message", (commands: SentCommand[]) => {
      this.#countMessage();
      execute(commands);
    });
  }

  /** Spins while `keepSpinning` returns true, and returns the next commands if any arrive in that time. */
  spinReceive(keepSpinning: () => boolean): SentCommand[] | undefined {
    const [header, received] = [this.#header, this.#messages];
    Atomics.store(header, MAILBOX_STATE, received);
    while (
      Atomics.load(header, MAILBOX_STATE) === received &&
      Atomics.load(header, POSTED) === received &&
      keepSpinning()
    );
    if (Atomics.exchange(header, MAILBOX_STATE, NOT_SPINNING) === DELIVERED) return [this.#readMailbox()];
    const next = Atomics.load(header, POSTED) === received ? undefined : receiveMessageOnPort(this.port);
    if (next) this.#countMessage();
    return next?.message as SentCommand[] | undefined;
  }

  #writeMailbox(words: readonly number[]): boolean {
    const header = this.#header;
    if (words.length > MAILBOX_WORDS || Atomics.load(header, MAILBOX_STATE) !== this.#messages) return false;
    this.#mailbox.set(words);
    header[LENGTH] = words.length;
    return Atomics.compareExchange(header, MAILBOX_STATE, this.#messages, DELIVERED) === this.#messages;
  }

  #readMailbox(): number[] {
    const words: number[] = [];
    for (let at = 0; at < this.#header[LENGTH]; at++) words.push(this.#mailbox[at]);
    return words;
  }

  #countMessage(): number {
    return (this.#messages = (this.#messages + 1) & COUNT_MASK);
  }
}
