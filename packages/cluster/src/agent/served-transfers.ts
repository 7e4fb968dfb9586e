import { bytesPerElement, ChurnMap, MillraceError, volume } from "@millrace/base";
import type { LocalBox } from "@millrace/devices";
import { DataHandle, RouteSummaries, type Topology } from "@millrace/memory";
import { type Cargo, type End, machineClock, type TransferCommand } from "../protocol.js";
import type { TileClient } from "../tiles/tile-client.js";
import type { TileServer } from "../tiles/tile-server.js";
import type { LeaseParts } from "./served-device.js";

/** Carries out the driver's transfers: within the agent, and between it and other machines. */
export class ServedTransfers {
  /** How many copies within the agent are under way. They cannot be stopped. */
  copying = 0;
  readonly #routes: RouteSummaries;
  /** The offers and pulls, by ticket. */
  readonly #open = new ChurnMap<number, AbortController>();

  constructor(
    topology: Topology,
    private readonly server: TileServer,
    private readonly client: TileClient,
    private readonly parts: LeaseParts,
  ) {
    this.#routes = new RouteSummaries(topology);
  }

  obey(command: TransferCommand): void {
    const { id } = command;
    const startedAt = machineClock();
    const finish = (error?: MillraceError): void => this.#report(id, error, startedAt, machineClock());
    try {
      if (command.type === "withdraw") this.#withdraw(id);
      else if (command.type === "copy") this.#copy(command, command.source, command.target);
      else if (command.type === "offer") {
        const box = this.#boxOf(command, command.end);
        this.server.offer(id, { box, role: command.role, signal: this.#signalFor(id), failed: finish });
      } else {
        const [box, signal] = [this.#boxOf(command, command.target), this.#signalFor(id)];
        const end = (error?: MillraceError): void => void (signal.aborted || (this.#open.delete(id), finish(error)));
        this.client.pull(command.from, id, box, signal).then(() => end(), end);
      }
    } catch (error) {
      if (!(error instanceof MillraceError)) throw error;
      finish(error);
    }
  }

  withdrawAll(): void {
    for (const id of this.#open.keys()) this.#withdraw(id);
  }

  #withdraw(id: number): void {
    this.#open.get(id)?.abort();
    this.#open.delete(id);
  }

  #signalFor(id: number): AbortSignal {
    const controller = new AbortController();
    this.#open.set(id, controller);
    return controller.signal;
  }

  #copy({ id, name, elementType, shape }: Cargo, from: End, to: End): void {
    const { blocks, clockOffset } = this.parts;
    const [source, target] = [blocks.endpointOf(from), blocks.endpointOf(to)];
    this.copying++;
    this.#routes.between(source.space, target.space).link.start({
      handle: new DataHandle(name, elementType, shape),
      source,
      target,
      shape,
      bytes: volume(shape) * bytesPerElement(elementType),
      task: undefined,
      finish: (error, startedAt, endedAt) => {
        this.copying--;
        this.#report(id, error, startedAt + clockOffset, endedAt + clockOffset);
      },
    });
  }

  #boxOf({ name, elementType, shape }: Cargo, end: End): LocalBox {
    return { name, type: elementType, shape, region: this.parts.blocks.endpointOf(end).region };
  }

  #report(id: number, failure: MillraceError | undefined, startedAt: number, endedAt: number): void {
    const error = failure && { code: failure.code, message: failure.message };
    this.parts.report({ type: "transferred", id, error, startedAt, endedAt });
  }
}
