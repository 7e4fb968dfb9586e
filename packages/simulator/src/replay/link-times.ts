import { getOrInsert } from "@millrace/base";
import type { LinkSpeed } from "@millrace/memory";
import type { TransferEntry } from "@millrace/runtime/engine";
import { Means, median, trimmedMean } from "./averages.js";
import { type HostModel, spacesOf } from "./recorded-machine.js";

/** The ends of a transfer, as recorded spaces. A fill reads nothing, and so is much quicker than a copy. */
export type Ends = Pick<TransferEntry, "from" | "to" | "isFill">;

/** The parts of a transfer's time that others can overlap: from the request until bytes flow, and from their end to the report. */
export interface Latency {
  readonly beforeMs: number;
  readonly afterMs: number;
}

/** Transfers that followed one another on a channel without a pause. */
interface BusyPeriod {
  readonly first: TransferEntry;
  bytes: number;
  endedAt: number;
}

const NETWORK = "network";
const NO_LATENCY: Latency = { beforeMs: 0, afterMs: 0 };

export function keyOf({ from, to, isFill }: Ends): string {
  return `${isFill ? "fill" : from} ${to}`;
}

/** Transfers whose channels have the same name take turns. All that a host sends to others shares its network interface. */
export function channelOf<S>(from: S, to: S, hostOf: (space: S) => string, nameOf: (space: S) => string): string {
  return hostOf(from) === hostOf(to) ? `${nameOf(from)} to ${nameOf(to)}` : hostOf(from);
}

/** For how long a transfer alone held its channel, and whether it began a busy period. */
interface Share {
  readonly transfer: TransferEntry;
  readonly ms: number;
  readonly isFirst: boolean;
}

/** The busy periods, by the ends of their first transfers, and each transfer's share of its period. */
function busyPeriodsOf(
  transfers: readonly TransferEntry[],
  hostOf: (space: number) => string,
): { periods: Map<string, BusyPeriod[]>; shares: Share[] } {
  const periods = new Map<string, BusyPeriod[]>();
  const latest = new Map<string, BusyPeriod>();
  const shares = transfers
    .toSorted((a, b) => a.endedAt - b.endedAt)
    .map((transfer) => {
      const channel = channelOf(transfer.from, transfer.to, hostOf, String);
      let period = latest.get(channel);
      if (!period || period.endedAt < transfer.requestedAt) {
        latest.set(channel, (period = { first: transfer, bytes: 0, endedAt: transfer.startedAt }));
        getOrInsert(periods, keyOf(transfer), () => []).push(period);
      }
      // Transfers that overlap share their channel, so each moment counts for only one of them.
      const ms = transfer.endedAt - Math.max(transfer.startedAt, period.endedAt);
      [period.bytes, period.endedAt] = [period.bytes + transfer.bytes, transfer.endedAt];
      return { transfer, ms, isFirst: period.first === transfer };
    });
  return { periods, shares };
}

/**
 * The part of a busy period's time that does not grow with its bytes, from the typical times of the shorter periods and
 * of the longer. It is 0 if they are all alike.
 */
function fixedMsOf(periods: readonly BusyPeriod[]): number {
  const middle = periods.reduce((sum, { bytes }) => sum + bytes, 0) / periods.length;
  const [short, long] = [true, false].map((isShort) => {
    const some = periods.filter(({ bytes }) => bytes < middle === isShort);
    const ms = median(some.map(({ first, endedAt }) => endedAt - first.startedAt));
    return { ms: ms ?? NaN, bytes: median(some.map(({ bytes }) => bytes)) ?? NaN };
  });
  const fixedMs = short.ms - (short.bytes * (long.ms - short.ms)) / (long.bytes - short.bytes);
  return fixedMs > 0 ? Math.min(short.ms, fixedMs) : 0;
}

/** What the transfers of a recording say of its links. */
export class LinkTimes {
  /** By ends and size, in order: for how long each transfer held its channel. */
  readonly #times = new Map<string, number[]>();
  readonly #usualMs = new Map<string, number | undefined>();
  /** By ends, and for the network as a whole. */
  readonly #msPerByte = new Means<string>();
  readonly #latencies = new Map<string, Latency>();

  constructor(transfers: readonly TransferEntry[], hosts: readonly HostModel[]) {
    const hostIds = new Map(hosts.flatMap((host) => spacesOf(host).map(({ original }) => [original, host.memory.id])));
    const hostOf = (space: number): string => hostIds.get(space) as string;
    const { periods, shares } = busyPeriodsOf(transfers, hostOf);
    const fixedMs = new Map<string, number>();
    for (const [key, each] of periods) {
      fixedMs.set(key, fixedMsOf(each));
      const requestMs = trimmedMean(each.map(({ first }) => first.startedAt - first.requestedAt)) as number;
      const afterMs = trimmedMean(each.map(({ first }) => first.reportedAt - first.endedAt)) ?? 0;
      this.#latencies.set(key, { beforeMs: requestMs + (fixedMs.get(key) as number), afterMs });
    }
    for (const { transfer, ms: sharedMs, isFirst } of shares) {
      const { from, to, bytes } = transfer;
      const key = keyOf(transfer);
      const ms = Math.max(0, sharedMs - (isFirst ? (fixedMs.get(key) as number) : 0));
      getOrInsert(this.#times, `${key} ${bytes}`, () => []).push(ms);
      this.#msPerByte.add(key, ms, bytes);
      if (hostOf(from) !== hostOf(to)) this.#msPerByte.add(NETWORK, ms, bytes);
    }
    for (const [key, times] of this.#times) this.#usualMs.set(key, trimmedMean(times));
  }

  /**
   * For how long a transfer holds its channel. The first ones of a run are often the slowest, so one that has `earlier`
   * others of its ends and size takes the time of the recorded one that had as many. Unknown ends go by `nominal`.
   */
  ms(ends: Ends, bytes: number, nominal: LinkSpeed, isNetwork: boolean, earlier = Infinity): number {
    const key = keyOf(ends);
    const recorded = this.#times.get(`${key} ${bytes}`)?.[earlier] ?? this.#usualMs.get(`${key} ${bytes}`);
    const msPerByte = this.#msPerByte.get(key) ?? (isNetwork ? this.#msPerByte.get(NETWORK) : undefined);
    return recorded ?? bytes * (msPerByte ?? (ends.isFill ? 0 : 1 / nominal.bytesPerMs));
  }

  latencyOf(ends: Ends): Latency {
    return this.#latencies.get(keyOf(ends)) ?? NO_LATENCY;
  }
}
