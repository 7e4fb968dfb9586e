import type { Link, Transfer } from "@millrace/memory";
import type { DescribedHost } from "./described-host.js";
import { type FullNetwork, msToMove } from "./machine-description.js";
import type { Timeline } from "./timeline.js";

/** One direction of a host's network interface. The fields are the working state of `shareFairly`. */
interface Port {
  /** The share of its speed that no flow has been given. */
  spare: number;
  /** How many of its flows have yet to be given a share. */
  unserved: number;
}

interface Flow {
  readonly ports: readonly [sending: Port, receiving: Port];
  /** How long the rest of its bytes would take at the network's full speed. */
  msLeft: number;
  /** The part of that speed that it has now. */
  share: number;
  readonly done: () => void;
}

/** Gives out the ports' speed with max-min fairness, as TCP roughly does: the most crowded port is divided first. */
function shareFairly(flows: readonly Flow[]): void {
  for (const { ports } of flows) for (const port of ports) [port.spare, port.unserved] = [1, 0];
  for (const { ports } of flows) for (const port of ports) port.unserved++;
  const shareAt = ({ spare, unserved }: Port): number => spare / unserved;
  for (let rest = flows; rest.length > 0;) {
    let [crowded] = rest[0].ports;
    for (const { ports } of rest) for (const port of ports) if (shareAt(port) < shareAt(crowded)) crowded = port;
    const share = shareAt(crowded);
    for (const flow of rest.filter(({ ports }) => ports.includes(crowded))) {
      flow.share = share;
      for (const port of flow.ports) [port.spare, port.unserved] = [port.spare - share, port.unserved - 1];
    }
    rest = rest.filter(({ ports }) => !ports.includes(crowded));
  }
}

/**
 * The network of a machine description. Each host has one port for sending and one for receiving, which all its
 * transfers share. The switch between them is never the limit.
 */
export class DescribedNetwork {
  bytesMoved = 0;
  readonly #ports = new Map<DescribedHost, { readonly sending: Port; readonly receiving: Port }>();
  #flows: Flow[] = [];
  /** The time at which the flows' `msLeft` held. */
  #updatedAt = 0;
  /** The flow that will end first at the present shares. */
  #first: Flow | undefined;

  constructor(
    private readonly description: FullNetwork,
    private readonly timeline: Timeline,
  ) {}

  link(sender: DescribedHost, receiver: DescribedHost): Omit<Link, "from" | "to"> {
    const { timeline, description } = this;
    const ports = [this.#portsOf(sender).sending, this.#portsOf(receiver).receiving] as const;
    const send = (transfer: Transfer, startedAt: number): void => {
      const { source, target, bytes } = transfer;
      const readAt = source.space.traits.isFiles ? sender.accessFile(bytes) : 0;
      const writtenAt = target.space.traits.isFiles ? receiver.accessFile(bytes) : 0;
      const done = (): void =>
        timeline.at(Math.max(readAt, writtenAt), () => transfer.finish(undefined, startedAt, timeline.now));
      this.bytesMoved += bytes;
      this.#changeFlows([...this.#flows, { ports, msLeft: msToMove(bytes, description.GBps), share: 0, done }]);
    };
    const start = (transfer: Transfer): void => {
      const { now } = timeline;
      timeline.at(now + description.latencyMs, () => send(transfer, now));
    };
    // Even a first run knows the speed, since a real driver tries each link when its agent joins.
    return { nominal: { latencyMs: description.latencyMs, bytesPerMs: description.GBps * 1e6 }, start };
  }

  #portsOf(host: DescribedHost): { readonly sending: Port; readonly receiving: Port } {
    const ports = this.#ports.get(host) ?? { sending: { spare: 1, unserved: 0 }, receiving: { spare: 1, unserved: 0 } };
    this.#ports.set(host, ports);
    return ports;
  }

  #changeFlows(flows: Flow[]): void {
    const { timeline } = this;
    for (const flow of this.#flows) flow.msLeft -= flow.share * (timeline.now - this.#updatedAt);
    this.#updatedAt = timeline.now;
    this.#flows = flows;
    shareFairly(flows);
    const endsInMs = ({ msLeft, share }: Flow): number => msLeft / share;
    this.#first = undefined;
    for (const flow of flows) if (!this.#first || endsInMs(flow) < endsInMs(this.#first)) this.#first = flow;
    timeline.cancel(this.#endFirst);
    if (this.#first) timeline.at(timeline.now + endsInMs(this.#first), this.#endFirst);
  }

  readonly #endFirst = (): void => {
    const ended = this.#first as Flow;
    this.#changeFlows(this.#flows.filter((flow) => flow !== ended));
    ended.done();
  };
}
