import { ChurnMap, MillraceError } from "@millrace/base";
import type { Clock, LocalBox } from "@millrace/devices";
import type { Endpoint, Transfer } from "@millrace/memory";
import type { Cargo, TransferReport } from "../protocol.js";
import type { TileClient } from "../tiles/tile-client.js";
import type { AgentLine } from "./agent-line.js";

interface InFlight {
  readonly transfer: Transfer;
  readonly startedAt: number;
  /** The agents at its ends. */
  readonly lines: readonly AgentLine[];
  /** Set if it crosses the network: called if its ends cannot reach each other. */
  readonly cut?: (reason: string) => void;
  /** Set if the driver is at one end. */
  readonly own?: AbortController;
}

/**
 * The transfers that agents take part in. One that crosses the network has a server, which is offered a ticket, and a
 * client, which asks for it. Between agents the target is the client. The driver always is, so it listens on no port.
 */
export class RemoteTransfers {
  #nextId = 0;
  readonly #inFlight = new ChurnMap<number, InFlight>();

  constructor(
    private readonly client: TileClient,
    private readonly now: Clock,
    /** Runs an action at the next poll. */
    private readonly defer: (action: () => void) => void,
  ) {}

  within(line: AgentLine, transfer: Transfer): void {
    const cargo = this.#begin({ transfer, startedAt: this.now(), lines: [line] });
    line.send({ type: "copy", ...cargo, source: line.endOf(transfer.source), target: line.endOf(transfer.target) });
  }

  between(from: AgentLine, to: AgentLine, transfer: Transfer, cut: InFlight["cut"]): void {
    const cargo = this.#begin({ transfer, startedAt: this.now(), lines: [from, to], cut });
    from.send({ type: "offer", ...cargo, role: "source", end: from.endOf(transfer.source) });
    to.send({ type: "pull", ...cargo, from: from.status.address, target: to.endOf(transfer.target) });
  }

  /** `role` is the agent's. */
  withDriver(line: AgentLine, role: "source" | "target", transfer: Transfer, cut: InFlight["cut"]): void {
    const own = new AbortController();
    const startedAt = this.now();
    const cargo = this.#begin({ transfer, startedAt, lines: [line], cut, own });
    line.send({ type: "offer", ...cargo, role, end: line.endOf(transfer[role]) });
    const boxAt = ({ region }: Endpoint): LocalBox => ({ ...cargo, type: cargo.elementType, region });
    const moving =
      role === "source"
        ? this.client.pull(line.status.address, cargo.id, boxAt(transfer.target), own.signal)
        : this.client.push(line.status.address, cargo.id, boxAt(transfer.source), own.signal);
    const end = (error?: MillraceError): void => {
      const endedAt = this.now();
      this.defer(() => this.#end(cargo.id, error, startedAt, endedAt));
    };
    moving.then(() => end(), end);
  }

  hear(line: AgentLine, report: TransferReport, now: number): void {
    const { id, error } = report;
    const startedAt = line.localTime(report.startedAt, this.#inFlight.get(id)?.startedAt ?? now, now);
    const failure = error && new MillraceError(error.code, `${line.status.name}: ${error.message}`);
    this.#end(id, failure, startedAt, line.localTime(report.endedAt, startedAt, now));
  }

  /** Ends the transfers of an agent that has gone. */
  failAllOf(line: AgentLine): void {
    for (const id of this.#inFlight.keys()) if (this.#inFlight.get(id)?.lines.includes(line)) this.#fail(id);
  }

  #begin(inFlight: InFlight): Cargo {
    const { handle, shape } = inFlight.transfer;
    const id = this.#nextId++;
    this.#inFlight.set(id, inFlight);
    // The later parts of a copy may start after one of its ends has gone.
    if (inFlight.lines.some(({ endReason }) => endReason !== undefined)) this.defer(() => this.#fail(id));
    return { id, name: handle.name, elementType: handle.type, shape };
  }

  #fail(id: number): void {
    this.#end(id, new MillraceError("DEVICE_LOST", "its agent has gone"), this.now(), this.now());
  }

  /**
   * Either end may report a failure, and the first report counts. The other end need not be waited for: it reads the
   * withdrawal before any later command that could use its block.
   */
  #end(id: number, error: MillraceError | undefined, startedAt: number, endedAt: number): void {
    const inFlight = this.#inFlight.get(id);
    if (!inFlight) return;
    const { transfer, lines, cut, own } = inFlight;
    this.#inFlight.delete(id);
    if (error) own?.abort();
    if (cut) for (const line of error ? lines : lines.slice(0, 1)) line.send({ type: "withdraw", id });
    const areBothThere = lines.every(({ endReason }) => endReason === undefined);
    if (error?.code === "DEVICE_LOST" && areBothThere) cut?.(error.message);
    transfer.finish(error, startedAt, endedAt);
  }
}
