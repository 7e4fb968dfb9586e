import { deserialize, serialize } from "node:v8";
import { messageOf, Queue } from "@millrace/base";
import { type Clock, type Doorbell, type PolledExecutor, WebGpuExecutor } from "@millrace/devices";
import type { Topology } from "@millrace/memory";
import type { NatsConnection } from "@nats-io/transport-node";
import type { Access } from "../access.js";
import type { Hire } from "../control/roll-call.js";
import { Watch } from "../control/watch.js";
import { type Command, type HostDescription, machineClock, MEMORY, type Report } from "../protocol.js";
import { TileClient } from "../tiles/tile-client.js";
import type { TileServer } from "../tiles/tile-server.js";
import { Blocks } from "./blocks.js";
import { ModuleMirror } from "./module-mirror.js";
import { ServedDevice } from "./served-device.js";
import { ServedTransfers } from "./served-transfers.js";

/** An agent's own devices and memory, freshly opened. */
export interface AgentHardware {
  readonly topology: Topology;
  readonly executors: readonly PolledExecutor[];
  readonly doorbell: Doorbell;
  readonly now: Clock;
  readonly warnings: readonly string[];
  poll(): boolean;
  flush(): void;
  trim(): void;
  close(): Promise<void>;
}

/** The driver's options that bear on how an agent's devices are opened. */
export interface LeaseSettings {
  readonly check: boolean;
  readonly workerImports: readonly string[];
}

export interface LeaseSurroundings {
  readonly connection: NatsConnection;
  readonly access: Access;
  readonly server: TileServer;
  openHardware(settings: LeaseSettings): Promise<AgentHardware>;
  /** Called once the memory is free, and just before the driver is told so. */
  ended(reason: string): void;
}

interface Opened {
  readonly hardware: AgentHardware;
  readonly blocks: Blocks;
  readonly devices: readonly ServedDevice[];
  readonly transfers: ServedTransfers;
}

/** A copy within the agent that has not ended after this long, at the end of a lease, is behind a kernel that never will. */
const LAST_COPIES_MS = 5000;

/**
 * An agent's work for one driver. The devices are opened for it and closed after it, so that nothing of one driver's is
 * left for the next: no memory, no loaded module and no running kernel.
 */
export class Lease {
  readonly #watch: Watch;
  readonly #client: TileClient;
  readonly #modules = new ModuleMirror();
  readonly #commands = new Queue<Command>();
  #reports: Report[] = [];
  #opening: Promise<void> | undefined;
  #opened: Opened | undefined;
  #isScheduled = false;
  #isEnding = false;
  #isClosed = false;

  constructor(
    { lease, token, patienceMs }: Hire,
    private readonly surroundings: LeaseSurroundings,
  ) {
    const { connection, access, server } = surroundings;
    server.admit(token);
    this.#client = new TileClient(access, token);
    this.#watch = new Watch(connection, "agent", lease, patienceMs, {
      received: (message) =>
        this.#guard(() => {
          for (const command of deserialize(message) as Command[]) this.#commands.push(command);
          this.#turn();
        }),
      lost: (reason) => void this.end(reason),
    });
  }

  /** Asks the driver to take its values away, and to end the lease. */
  leave(): void {
    if (this.#opened) this.#opened.devices[0].leaving();
    else void this.end("the agent is shutting down");
  }

  async end(reason: string): Promise<void> {
    if (this.#isEnding) return;
    this.#isEnding = true;
    this.surroundings.server.admit(undefined);
    await this.#opening;
    this.#opened?.transfers.withdrawAll();
    this.#client.close();
    if (this.#opened) await this.#close(this.#opened);
    this.#modules.remove();
    this.surroundings.ended(reason);
    this.#watch.close(reason);
  }

  async #close({ hardware, blocks, transfers }: Opened): Promise<void> {
    // Copy threads write to raw addresses, so the memory has to outlast them.
    const deadline = hardware.now() + LAST_COPIES_MS;
    while (transfers.copying > 0 && hardware.now() < deadline) await new Promise((resolve) => setTimeout(resolve, 1));
    this.#isClosed = true;
    hardware.doorbell.ring();
    await hardware.close();
    blocks.freeHostMemory();
  }

  /** A fault in one lease ends that lease, and the driver hears why. */
  #guard(action: () => void): void {
    try {
      action();
    } catch (error) {
      void this.end(`the agent failed: ${messageOf(error)}`);
    }
  }

  readonly #schedule = (): void => {
    if (this.#isScheduled) return;
    this.#isScheduled = true;
    setImmediate(() => {
      this.#isScheduled = false;
      this.#guard(() => this.#turn());
    });
  };

  /** The agent sleeps between turns and never spins, since its cores are for the workers. */
  #turn(): void {
    if (this.#isClosed) return;
    const isHeld = (): boolean => this.#isEnding || (this.#opening !== undefined && !this.#opened);
    while (this.#commands.length > 0 && !isHeld()) this.#obey(this.#commands.shift() as Command);
    const hardware = this.#opened?.hardware;
    hardware?.flush();
    hardware?.doorbell.listen(this.#schedule);
    hardware?.poll();
    if (this.#reports.length > 0 && !this.#isEnding) this.#watch.send(serialize(this.#reports));
    this.#reports = [];
  }

  readonly #report = (report: Report): void => {
    if (this.#reports.push(report) === 1) this.#schedule();
  };

  #obey(command: Command): void {
    if (command.type === "module") return this.#modules.add(command);
    if (command.type === "open") return void (this.#opening = this.#open(command.check, command.imports));
    if (command.type === "end") return void this.end("the driver has finished");
    const { hardware, blocks, devices, transfers } = this.#opened as Opened;
    switch (command.type) {
      case "allocate": {
        const device = hardware.executors.findIndex(({ space }) => space.index === command.space);
        if (!blocks.allocate(command) && device >= 0) this.#report({ type: "refused", device, block: command.block });
        return;
      }
      case "free":
        return blocks.free(command.block, command.isReusable);
      case "trim":
        return hardware.trim();
      default:
        return "device" in command ? devices[command.device].obey(command) : transfers.obey(command);
    }
  }

  async #open(check: boolean, imports: readonly string[]): Promise<void> {
    const { server, openHardware } = this.surroundings;
    const modules = this.#modules;
    try {
      const hardware = await openHardware({ check, workerImports: imports.map((url) => modules.localUrlOf(url)) });
      const { topology, executors } = hardware;
      const blocks = new Blocks(topology.spaces);
      const parts = { blocks, modules, clockOffset: machineClock() - hardware.now(), report: this.#report };
      const devices = executors.map((executor, index) => new ServedDevice(index, executor, parts));
      this.#opened = {
        hardware,
        blocks,
        devices,
        transfers: new ServedTransfers(topology, server, this.#client, parts),
      };
      this.#report({ type: "opened", host: describe(hardware) });
    } catch (error) {
      void this.end(`the agent cannot open its devices: ${modules.inDriverTerms(messageOf(error))}`);
    }
  }
}

function describe({ topology, executors, warnings }: AgentHardware): HostDescription {
  const gpus = executors.map(({ space }) => space).filter(({ index }) => index !== MEMORY);
  const routes = gpus.flatMap((to) =>
    [topology.programHost.memory, ...gpus].flatMap((from) => (from === to ? [] : [topology.route(from, to)])),
  );
  return {
    spaces: topology.spaces.map(({ id, model, budget }) => ({ id, model, budget })),
    devices: executors.map((executor) => ({
      label: executor.label,
      traits: executor.traits,
      space: executor.space.index,
      capabilities: executor instanceof WebGpuExecutor ? executor.capabilities : undefined,
    })),
    links: routes
      .filter(({ length }) => length === 1)
      .map(([{ from, to, nominal }]) => ({ from: from.index, to: to.index, nominal })),
    warnings,
  };
}
