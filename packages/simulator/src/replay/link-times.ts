import type { TransferEntry } from "@millrace/runtime/engine";
import { Means, median } from "./averages.js";
import { type HostModel, type SpaceModel, spacesOf } from "./recorded-machine.js";

/** The ends of a transfer, as recorded spaces. A fill reads nothing, and so is much quicker than a copy. */
export type Ends = Pick<TransferEntry, "from" | "to" | "isFill">;

const NETWORK = "network";

function keyOf({ from, to, isFill }: Ends): string {
  return `${isFill ? "fill" : from} ${to}`;
}

/** Transfers that have the same name take turns. All that a host sends to others shares its network interface. */
export function channelOf<S>(from: S, to: S, hostOf: (space: S) => string, nameOf: (space: S) => string): string {
  return hostOf(from) === hostOf(to) ? `${nameOf(from)} to ${nameOf(to)}` : hostOf(from);
}

/** What the transfers of a recording say of its links. */
export class LinkTimes {
  /** By ends and size. */
  readonly #ms = new Means<string>();
  /** By ends, and for the network as a whole. */
  readonly #msPerByte = new Means<string>();
  readonly #roundTripMs = new Map<string, number>();

  constructor(transfers: readonly TransferEntry[], hosts: readonly HostModel[]) {
    const hostIds = new Map(hosts.flatMap((host) => spacesOf(host).map(({ like }) => [like, host.memory.id])));
    const hostOf = (space: number): string => hostIds.get(space) as string;
    const busyUntil = new Map<string, number>();
    const delays = new Map<string, number[]>();
    for (const transfer of transfers.toSorted((a, b) => a.endedAt - b.endedAt)) {
      const { from, to, bytes, startedAt, endedAt, reportedAt } = transfer;
      const [key, channel] = [keyOf(transfer), channelOf(from, to, hostOf, String)];
      // Transfers that overlap share their channel, so each moment counts for only one of them.
      const ms = Math.max(0, endedAt - Math.max(startedAt, busyUntil.get(channel) ?? 0));
      busyUntil.set(channel, endedAt);
      this.#ms.add(`${key} ${bytes}`, ms);
      this.#msPerByte.add(key, ms, bytes);
      if (hostOf(from) !== hostOf(to)) this.#msPerByte.add(NETWORK, ms, bytes);
      if (!delays.has(key)) delays.set(key, []);
      delays.get(key)?.push(reportedAt - endedAt);
    }
    // The command is taken to be as slow to arrive as the report was.
    for (const [key, each] of delays) this.#roundTripMs.set(key, 2 * (median(each) as number));
  }

  /** For how long a transfer holds its channel. One between ends that the run never joined goes by `nominal`. */
  ms(ends: Ends, bytes: number, nominal: SpaceModel["nominal"], isNetwork: boolean): number {
    const key = keyOf(ends);
    const msPerByte = this.#msPerByte.get(key) ?? (isNetwork ? this.#msPerByte.get(NETWORK) : undefined);
    const unmeasured = ends.isFill ? 0 : nominal.latencyMs + bytes / nominal.bytesPerMs;
    return this.#ms.get(`${key} ${bytes}`) ?? (msPerByte === undefined ? unmeasured : bytes * msPerByte);
  }

  roundTripMs(ends: Ends): number {
    return this.#roundTripMs.get(keyOf(ends)) ?? 0;
  }
}
