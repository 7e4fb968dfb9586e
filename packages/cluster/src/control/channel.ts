import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { messageOf, MillraceError } from "@millrace/base";
import { jetstream, jetstreamManager, type JsMsg } from "@nats-io/jetstream";
import { nanos, type NatsConnection } from "@nats-io/transport-node";
import { messageSubject, otherSide, type Side, STREAM, STREAM_SUBJECTS } from "./subjects.js";

/** The server keeps a message for this long, which must outlast any interruption that a lease survives. */
export const KEPT_MS = 120_000;
/** A long message is cut into pieces of this size, so that pings are never stuck behind much. */
const PIECE_BYTES = 2 ** 17;
const PUBLISH = { timeoutMs: 2000, retryMs: 100 };
/** A piece starts with its position in the channel, as a double, and a message with its length. */
const [POSITION_BYTES, LENGTH_BYTES] = [8, 4];

/** Makes the stream that carries all leases' messages, unless the server has it already. */
export async function ensureStream(connection: NatsConnection): Promise<void> {
  const { streams } = await jetstreamManager(connection, { checkAPI: false });
  await streams
    .info(STREAM)
    .catch(() => streams.add({ name: STREAM, subjects: [STREAM_SUBJECTS], max_age: nanos(KEPT_MS) }))
    .catch((cause: unknown) => {
      const advice = "The server must be started with -js, and let drivers make the stream";
      throw new MillraceError("CLUSTER_FAILED", `cannot use JetStream: ${messageOf(cause)}. ${advice}`, { cause });
    });
}

export interface ChannelListener {
  received(message: Buffer): void;
  broken(reason: string): void;
}

/**
 * One side's end of a lease's messages. They arrive once and in order, even across a restart of the server: JetStream
 * stores each piece before it confirms it, and an ordered consumer resumes where it stopped.
 */
export class Channel {
  bytesSent = 0;
  bytesReceived = 0;
  /** Why the latest attempt to publish or to subscribe failed. */
  problem: string | undefined;
  #isClosed = false;
  #unsent: Uint8Array[] = [];
  #isPublishing = false;
  /** The start of a message that is not complete yet, and how many bytes it has and needs. */
  #partial = { pieces: [] as Uint8Array[], bytes: 0, needed: LENGTH_BYTES };
  /** The place in the stream of the latest piece that was received. */
  #sequence = 0;
  /** Aborted to end the current consumer. */
  #consuming = new AbortController();

  constructor(
    private readonly connection: NatsConnection,
    private readonly side: Side,
    private readonly lease: string,
    private readonly listener: ChannelListener,
  ) {
    this.resume();
  }

  /**
   * Receives from where it stopped. It must be called after each reconnection: the client notices a piece that was lost with
   * the old connection only once another follows, and the other side may be waiting for the answer to that one.
   */
  resume(): void {
    this.#consuming.abort();
    const { signal } = (this.#consuming = new AbortController());
    void this.#retry(async () => {
      if (signal.aborted) return;
      const consumer = await jetstream(this.connection, { timeout: PUBLISH.timeoutMs }).consumers.get(STREAM, {
        filter_subjects: messageSubject(this.side, this.lease),
        opt_start_seq: this.#sequence + 1,
      });
      const messages = await consumer.consume({ callback: (message) => this.#receive(message) });
      if (!signal.aborted) await once(signal, "abort");
      messages.stop();
      // If the server cannot be told, it drops the idle consumer by itself.
      await consumer.delete().catch(() => {});
    });
  }

  send(message: Uint8Array): void {
    const length = Buffer.alloc(LENGTH_BYTES);
    length.writeUInt32LE(message.length);
    this.#unsent.push(length, message);
    this.bytesSent += LENGTH_BYTES + message.length;
    if (!this.#isPublishing) void this.#publish();
  }

  close(): void {
    this.#isClosed = true;
    this.#consuming.abort();
  }

  /** One piece is on its way at a time, which keeps their order. What is sent meanwhile travels together. */
  async #publish(): Promise<void> {
    const [client, subject] = [jetstream(this.connection), messageSubject(otherSide(this.side), this.lease)];
    const most = Math.min(PIECE_BYTES, (this.connection.info?.max_payload ?? Infinity) / 2);
    this.#isPublishing = true;
    while (this.#unsent.length > 0 && !this.#isClosed) {
      const bytes = Buffer.concat(this.#unsent.splice(0));
      const start = this.bytesSent - bytes.length;
      for (let at = 0; at < bytes.length; at += most) {
        const piece = Buffer.concat([Buffer.alloc(POSITION_BYTES), bytes.subarray(at, at + most)]);
        piece.writeDoubleLE(start + at);
        await this.#retry(() => client.publish(subject, piece, { timeout: PUBLISH.timeoutMs }));
      }
    }
    this.#isPublishing = false;
  }

  /** It is for the `Watch` to decide when to give up. */
  async #retry<T>(attempt: () => Promise<T>): Promise<T | undefined> {
    while (!this.#isClosed) {
      try {
        return await attempt();
      } catch (error) {
        this.problem = messageOf(error);
        await sleep(PUBLISH.retryMs);
      }
    }
    return undefined;
  }

  #receive({ data: piece, seq }: JsMsg): void {
    const position = new DataView(piece.buffer, piece.byteOffset).getFloat64(0, true);
    // A piece comes twice if the server stored it, and then failed to confirm that.
    if (this.#isClosed || position < this.bytesReceived) return;
    if (position > this.bytesReceived) return this.listener.broken("the NATS server has lost some of the messages");
    const partial = this.#partial;
    this.#sequence = seq;
    this.bytesReceived += piece.length - POSITION_BYTES;
    partial.pieces.push(piece.subarray(POSITION_BYTES));
    partial.bytes += piece.length - POSITION_BYTES;
    if (partial.bytes < partial.needed) return;
    let rest = Buffer.concat(partial.pieces);
    const neededOf = (bytes: Buffer): number => LENGTH_BYTES + (bytes.length < LENGTH_BYTES ? 0 : bytes.readUInt32LE());
    for (let needed; !this.#isClosed && (needed = neededOf(rest)) <= rest.length; rest = rest.subarray(needed))
      this.listener.received(rest.subarray(LENGTH_BYTES, needed));
    this.#partial = { pieces: [rest], bytes: rest.length, needed: neededOf(rest) };
  }
}
