import { type MessagePort, receiveMessageOnPort } from "node:worker_threads";
import { MAX_PARTS, MAX_WINDOW, type Reply } from "./protocol.js";

/** The most launches that can be in flight, so that the ring cannot overflow. It must be a power of two. */
const CAPACITY = MAX_WINDOW * MAX_PARTS;
const [POSTED, RECORDED] = [0, 1];
const [ID, STARTED_AT, ENDED_AT, MEASURED_MS, POSTED_BEFORE, RECORD_WORDS] = [0, 1, 2, 3, 4, 5];

/**
 * A GPU thread's replies, in order. A message costs as much as a tiny kernel, so the commonest reply, that a launch is
 * done, goes through shared memory instead. Each end makes one of these, and only sends or only receives.
 */
export class ReplyChannel {
  readonly #counts: Int32Array;
  readonly #records: Float64Array;
  #posted = 0;
  #recorded = 0;

  constructor(
    private readonly port: MessagePort,
    readonly memory = new SharedArrayBuffer(8 + 8 * CAPACITY * RECORD_WORDS),
  ) {
    this.#counts = new Int32Array(memory, 0, 2);
    this.#records = new Float64Array(memory, 8);
  }

  send(reply: Reply): void {
    if (reply.type === "launched" && reply.outcome === "done") {
      const { id, startedAt, endedAt, measuredMs } = reply;
      this.#records.set([id, startedAt, endedAt, measuredMs, this.#posted], this.#nextRecord());
      Atomics.store(this.#counts, RECORDED, (this.#recorded = (this.#recorded + 1) | 0));
    } else {
      this.port.postMessage(reply);
      Atomics.store(this.#counts, POSTED, (this.#posted = (this.#posted + 1) | 0));
    }
  }

  receive(): Reply | undefined {
    // The message count is read first, so that every record written before one of those messages is visible below.
    const posted = Atomics.load(this.#counts, POSTED);
    const [records, at] = [this.#records, this.#nextRecord()];
    if (Atomics.load(this.#counts, RECORDED) !== this.#recorded && records[at + POSTED_BEFORE] === this.#posted) {
      this.#recorded = (this.#recorded + 1) | 0;
      const [id, startedAt, endedAt] = [records[at + ID], records[at + STARTED_AT], records[at + ENDED_AT]];
      return { type: "launched", id, outcome: "done", startedAt, endedAt, measuredMs: records[at + MEASURED_MS] };
    }
    const next = posted === this.#posted ? undefined : receiveMessageOnPort(this.port);
    if (next) this.#posted = (this.#posted + 1) | 0;
    return next?.message as Reply | undefined;
  }

  #nextRecord(): number {
    return (this.#recorded & (CAPACITY - 1)) * RECORD_WORDS;
  }
}
