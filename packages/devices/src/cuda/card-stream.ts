import { Queue } from "@millrace/base";
import { Timeline, type Times } from "../gpu/timeline.js";
import type { Card } from "./card.js";
import type { Driver, Event, Stream } from "./driver.js";

export type StreamWork = (driver: Driver, stream: Stream) => void;

/** Work that has been put in a stream. */
export interface Submission {
  readonly stream: Stream;
  /** It happens when the work ends. It is undefined once that has been seen, or if the card's context is spoilt. */
  end: Event | undefined;
  /** Set if the work is timed by the card's clock. */
  readonly start: Event | undefined;
  readonly submittedAt: number;
  readonly done: (times: Times) => void;
}

/**
 * A stream of one card, which says when each piece of its work has ended, and when it ran. What every launch passes
 * through does without `Card.attempt` and its closure.
 */
export class CardStream {
  readonly #stream: Stream;
  readonly #pending = new Queue<Submission>();
  readonly #idleEvents = { timed: [] as Event[], untimed: [] as Event[] };
  readonly #timeline = new Timeline();
  /** The end of the last timed work. The driver gives only the time between two events, and that in few digits. */
  #lastTimed: { readonly event: Event; readonly ms: number } | undefined;

  constructor(private readonly card: Card) {
    this.#stream = card.driver.createStream();
  }

  get isBusy(): boolean {
    return this.#pending.length > 0;
  }

  /** Holds later work back until the end of a submission. False if there is no need to. */
  waitFor({ stream, end }: Submission): boolean {
    if (end === undefined || stream === this.#stream) return false;
    this.card.attempt((driver) => driver.wait(this.#stream, end));
    return true;
  }

  /**
   * `work` puts commands in the stream, unless the card is lost, which it is if `work` throws. A later `poll` calls
   * `done`, in order, and only once the card has stopped using the memory.
   */
  submit(work: StreamWork, isTimed: boolean, done: Submission["done"]): Submission {
    const { card } = this;
    const submittedAt = card.now();
    const start = isTimed ? this.#record(true) : undefined;
    try {
      if (!card.isLost) work(card.driver, this.#stream);
    } catch (error) {
      card.lose(error);
    }
    const submission = { stream: this.#stream, start, end: this.#record(start !== undefined), submittedAt, done };
    this.#pending.push(submission);
    return submission;
  }

  /** Resolves once `work`, and all before it, has ended. */
  run(work: StreamWork): Promise<Times> {
    return new Promise((resolve) => this.submit(work, false, resolve));
  }

  /** True if any work has ended. */
  poll(): boolean {
    let count = 0;
    for (let first; (first = this.#pending.first) && this.#hasEnded(first); count++) {
      this.#pending.shift();
      const { start, end, submittedAt } = first;
      const observedAt = this.card.now();
      first.end = undefined;
      const span = start !== undefined && end !== undefined ? this.#span(start, end) : undefined;
      if (start === undefined && end !== undefined) this.#idleEvents.untimed.push(end);
      first.done(this.#timeline.timesOf(span, submittedAt, observedAt));
    }
    return count > 0;
  }

  #hasEnded({ end }: Submission): boolean {
    try {
      return end === undefined || this.card.driver.isDone(end);
    } catch (error) {
      // A spoilt context runs nothing more.
      this.card.lose(error);
      return true;
    }
  }

  #record(isTimed: boolean): Event | undefined {
    try {
      const { driver } = this.card;
      const event = (isTimed ? this.#idleEvents.timed : this.#idleEvents.untimed).pop() ?? driver.createEvent(isTimed);
      driver.record(event, this.#stream);
      return event;
    } catch (error) {
      this.card.lose(error);
      return undefined;
    }
  }

  #span(start: Event, end: Event): [number, number] | undefined {
    return this.card.attempt((driver) => {
      const last = this.#lastTimed;
      const startMs = last ? last.ms + driver.elapsedMs(last.event, start) : 0;
      this.#lastTimed = { event: end, ms: startMs + driver.elapsedMs(start, end) };
      this.#idleEvents.timed.push(start);
      if (last) this.#idleEvents.timed.push(last.event);
      return [startMs, this.#lastTimed.ms];
    });
  }
}
