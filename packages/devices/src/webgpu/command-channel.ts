import { type MessagePort, receiveMessageOnPort } from "node:worker_threads";
import { type Command, packCommand, type SentCommand } from "./protocol.js";

const [POSTED, INVITATION, LENGTH] = [0, 1, 2];
/** Any other invitation is the count of messages that the receiver has had, which is never negative. */
const [AWAY, DELIVERED] = [-1, -2];
const COUNT_MASK = 2 ** 30 - 1;
const HEADER_BYTES = 16;
const MAILBOX_WORDS = 1024;

/**
 * A GPU thread's commands, in order. They travel as messages, which wake the thread but cost as much as a tiny kernel.
 * So while the thread is looking out and has had every message, a lone launch goes through shared memory instead. Each
 * end makes one of these, and only sends or only receives.
 */
export class CommandChannel {
  readonly #header: Int32Array;
  readonly #mailbox: Float64Array;
  /** Sent or received, by this end. */
  #messages = 0;

  constructor(
    private readonly port: MessagePort,
    readonly memory = new SharedArrayBuffer(HEADER_BYTES + 8 * MAILBOX_WORDS),
  ) {
    this.#header = new Int32Array(memory, 0, HEADER_BYTES / 4);
    this.#mailbox = new Float64Array(memory, HEADER_BYTES);
    Atomics.store(this.#header, INVITATION, AWAY);
  }

  send(commands: readonly Command[]): void {
    const sent = commands.map(packCommand);
    if (sent.length === 1 && Array.isArray(sent[0]) && this.#deliver(sent[0])) return;
    this.port.postMessage(sent);
    Atomics.store(this.#header, POSTED, this.#countMessage());
  }

  listen(obey: (commands: SentCommand[]) => void): void {
    this.port.on("message", (commands: SentCommand[]) => {
      this.#countMessage();
      obey(commands);
    });
  }

  /** Spins for as long as `isPatient`, and gives the next commands if they come meanwhile. */
  lookOut(isPatient: () => boolean): SentCommand[] | undefined {
    const [header, had] = [this.#header, this.#messages];
    Atomics.store(header, INVITATION, had);
    while (Atomics.load(header, INVITATION) === had && Atomics.load(header, POSTED) === had && isPatient());
    if (Atomics.exchange(header, INVITATION, AWAY) === DELIVERED) return [this.#collect()];
    const next = Atomics.load(header, POSTED) === had ? undefined : receiveMessageOnPort(this.port);
    if (next) this.#countMessage();
    return next?.message as SentCommand[] | undefined;
  }

  #deliver(words: readonly number[]): boolean {
    const header = this.#header;
    if (words.length > MAILBOX_WORDS || Atomics.load(header, INVITATION) !== this.#messages) return false;
    this.#mailbox.set(words);
    header[LENGTH] = words.length;
    return Atomics.compareExchange(header, INVITATION, this.#messages, DELIVERED) === this.#messages;
  }

  #collect(): number[] {
    const words: number[] = [];
    for (let at = 0; at < this.#header[LENGTH]; at++) words.push(this.#mailbox[at]);
    return words;
  }

  #countMessage(): number {
    return (this.#messages = (this.#messages + 1) & COUNT_MASK);
  }
}
