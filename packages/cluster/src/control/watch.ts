import { createInbox, type Msg, type NatsConnection, type Subscription } from "@nats-io/transport-node";
import { machineClock } from "../protocol.js";
import { Channel } from "./channel.js";
import { recordIn } from "./roll-call.js";
import { inboxPrefix, otherSide, pingSubject, type Side } from "./subjects.js";

const TICK_MS = 150;
/** The server says at once that nobody listens. A few in a row leave the other side time to reconnect. */
const ABSENCES = 3;
/** After a connection has been made, the other side has this long to be there too, unless it is heard sooner. */
const GRACE_MS = 4000;
/** How long the other side may be silent. A driver that is stopped at a terminal is often continued soon. */
const SILENCE_MS: Readonly<Record<Side, number>> = { agent: 7000, driver: 30_000 };
/** A server that has not answered for this long is away, and nobody's silence counts. */
const SERVER_AWAY_MS = 1500;
/** How long messages may fail to arrive while pings do. */
const STUCK_MS = 20_000;
/** Clocks are compared by the quickest of this many latest pings. */
const CLOCK_SAMPLES = 32;
const NO_RESPONDERS = 503;

export interface ClockReading {
  /** The other machine's clock less this one's. It is wrong by half the round trip at most. */
  readonly offsetMs: number;
  readonly roundTripMs: number;
}

export interface WatchListener {
  received(message: Buffer): void;
  /** Called once, if the other side has gone or has said goodbye. Nothing is received afterwards. */
  lost(reason: string): void;
  clock?(reading: ClockReading): void;
}

/**
 * A lease's channel, with pings that tell whether the other side is still there. Time is counted in ticks, so that a
 * process which has itself been stopped does not blame the other for that.
 */
export class Watch {
  readonly #channel: Channel;
  readonly #subscriptions: Subscription[];
  readonly #timer: NodeJS.Timeout;
  readonly #inbox: string;
  #isOver = false;
  #msWithout = { answer: 0, server: 0, progress: 0 };
  #absences = 0;
  #graceMs = GRACE_MS;
  #isAskingServer = false;
  /** Changes with each reconnection. */
  #knownConnection: string;
  #bytesDelivered = 0;
  #readings: ClockReading[] = [];

  constructor(
    private readonly connection: NatsConnection,
    private readonly side: Side,
    private readonly lease: string,
    /** How long the server may be away. */
    private readonly patienceMs: number,
    private readonly listener: WatchListener,
  ) {
    this.#channel = new Channel(connection, side, lease, { ...listener, broken: (reason) => this.#lose(reason) });
    this.#knownConnection = this.#connectionId;
    this.#inbox = createInbox(inboxPrefix(side));
    const listen = (subject: string, take: (message: Msg) => void): Subscription =>
      connection.subscribe(subject, { callback: (error, message) => void (error || take(message)) });
    this.#subscriptions = [listen(pingSubject(side, lease), this.#answer), listen(this.#inbox, this.#noteAnswer)];
    this.#timer = setInterval(this.#tick, TICK_MS);
    this.#tick();
  }

  send(message: Uint8Array): void {
    this.#channel.send(message);
  }

  /** Ends the lease. If the goodbye is lost, the other side finds that nobody answers its pings. */
  close(reason: string): void {
    if (this.#isOver) return;
    this.#isOver = true;
    clearInterval(this.#timer);
    this.#channel.close();
    if (this.connection.isClosed()) return;
    for (const subscription of this.#subscriptions) subscription.unsubscribe();
    this.#tell({ goodbye: reason });
  }

  get #connectionId(): string {
    return `${this.connection.info?.server_id} ${this.connection.info?.client_id}`;
  }

  #noteConnection(): void {
    if (this.#knownConnection === this.#connectionId) return;
    [this.#knownConnection, this.#graceMs, this.#absences] = [this.#connectionId, GRACE_MS, 0];
    this.#channel.resume();
  }

  #tell(ping: object, reply?: string): void {
    this.connection.publish(pingSubject(otherSide(this.side), this.lease), JSON.stringify(ping), { reply });
  }

  #lose(reason: string, goodbye = `the ${this.side} gave up, since ${reason}`): void {
    if (this.#isOver) return;
    this.close(goodbye);
    this.listener.lost(reason);
  }

  readonly #tick = (): void => {
    const [without, other] = [this.#msWithout, otherSide(this.side)];
    if (this.connection.isClosed()) return this.#lose("the NATS server has closed the connection");
    without.server += TICK_MS;
    if (without.server > SERVER_AWAY_MS) without.answer = without.progress = 0;
    if (without.server > Math.max(this.patienceMs, SERVER_AWAY_MS))
      return this.#lose(`the NATS server has not answered for ${seconds(without.server)}`);
    if ((without.answer += TICK_MS) > SILENCE_MS[other])
      return this.#lose(`the ${other} has not answered for ${seconds(without.answer)}`);
    if ((without.progress += TICK_MS) > STUCK_MS + SILENCE_MS[other])
      return this.#lose(
        `JetStream delivers nothing, so its store may be full or lost (${this.#channel.problem ?? "no error"})`,
      );
    this.#noteConnection();
    if (without.server <= SERVER_AWAY_MS) this.#graceMs -= TICK_MS;
    this.#tell({ sentAt: machineClock(), bytesSent: this.#channel.bytesSent }, this.#inbox);
    if (this.#isAskingServer) return;
    this.#isAskingServer = true;
    void this.connection
      .flush()
      .then(() => (without.server = 0), Boolean)
      .finally(() => (this.#isAskingServer = false));
  };

  readonly #answer = (message: Msg): void => {
    const ping = recordIn(message);
    this.#noteConnection();
    this.#graceMs = 0;
    if (typeof ping?.goodbye === "string") this.#lose(ping.goodbye, "");
    else message.respond(JSON.stringify({ ...ping, at: machineClock(), bytesReceived: this.#channel.bytesReceived }));
  };

  readonly #noteAnswer = (message: Msg): void => {
    this.#noteConnection();
    if (message.headers?.code === NO_RESPONDERS) {
      const isSure = this.#graceMs <= 0 && ++this.#absences >= ABSENCES;
      if (isSure) this.#lose(`the ${otherSide(this.side)} has gone`);
      return;
    }
    const answer = recordIn(message) as Record<"sentAt" | "at" | "bytesSent" | "bytesReceived", number> | undefined;
    if (!answer) return;
    const { sentAt, at, bytesSent, bytesReceived } = answer;
    this.#graceMs = this.#absences = this.#msWithout.answer = 0;
    if (bytesReceived >= bytesSent || bytesReceived > this.#bytesDelivered) this.#msWithout.progress = 0;
    this.#bytesDelivered = bytesReceived;
    const roundTripMs = machineClock() - sentAt;
    this.#noteReading({ offsetMs: at - sentAt - roundTripMs / 2, roundTripMs });
  };

  #noteReading(reading: ClockReading): void {
    const before = quickestOf(this.#readings);
    this.#readings = [...this.#readings, reading].slice(-CLOCK_SAMPLES);
    const best = quickestOf(this.#readings) as ClockReading;
    if (best !== before) this.listener.clock?.(best);
  }
}

function quickestOf(readings: readonly ClockReading[]): ClockReading | undefined {
  return readings.toSorted((a, b) => a.roundTripMs - b.roundTripMs).at(0);
}

function seconds(ms: number): string {
  return `${Math.round(ms / 1000)} s`;
}
