import { serialize } from "node:v8";
import type { Clock } from "@millrace/devices";
import type { Endpoint, FillStore, Pool, RemoteStore, Replica, Space } from "@millrace/memory";
import type { AgentStatus } from "../control/roll-call.js";
import type { ClockReading } from "../control/watch.js";
import { portableUrlOfOwn } from "../own-modules.js";
import { type Command, type End, machineClock } from "../protocol.js";
import type { ModuleFiles } from "./module-files.js";

interface RemoteBlock extends RemoteStore {
  readonly size: number;
  /** Whether the agent has been told of it. That waits for its first use, and a block may be freed without one. */
  isAllocated: boolean;
}

/** The driver's line to one agent: the commands that wait to be sent, and the names and times that the two share. */
export class AgentLine {
  /** Why nothing is sent or believed any more. */
  endReason: string | undefined;
  /** The round trip of a ping, until one has been measured. */
  roundTripMs = 0.5;
  /** The speed of its link to the driver, as it was probed. */
  bytesPerMs = NaN;
  /** The agent's spaces, as they are in the driver's topology, in the agent's order. */
  readonly spaces: Space[] = [];
  #commands: Command[] = [];
  #blockCount = 0;
  #clockOffset = 0;
  readonly #sentModules = new Set<string>();

  constructor(
    readonly status: AgentStatus,
    readonly now: Clock,
    private readonly modules: ModuleFiles,
    private readonly post: (bytes: Uint8Array) => void,
  ) {}

  send(command: Command): void {
    if (this.endReason === undefined) this.#commands.push(command);
  }

  flush(): void {
    if (this.#commands.length === 0) return;
    this.post(serialize(this.#commands));
    this.#commands = [];
  }

  /** Sends a module and what it imports, unless the agent has them. Returns what the agent should call it. */
  sendModule(url: string): string {
    const portable = portableUrlOfOwn(url);
    for (const command of this.modules.closureOf(portable, this.#sentModules)) this.send(command);
    return portable;
  }

  setClock({ offsetMs, roundTripMs }: ClockReading): void {
    this.#clockOffset = this.now() - machineClock() - offsetMs;
    this.roundTripMs = roundTripMs;
  }

  /** A time of the agent's on the runtime's clock. It is kept between its cause and now, whatever the clocks' error. */
  localTime(time: number, notBefore: number, now: number): number {
    return Math.min(now, Math.max(notBefore, time + this.#clockOffset));
  }

  /** A pool that only hands out ids. The agent's own pool has the memory, and the cache. */
  newPool(sizeFor: Pool["sizeFor"] = (bytes) => bytes): Pool<RemoteBlock> {
    return {
      cached: 0,
      cacheCounts: false,
      sizeFor,
      reuse: () => undefined,
      create: (size) => ({ kind: "remote", id: this.#blockCount++, size, isAllocated: false }),
      free: ({ id, isAllocated }, isReusable) =>
        void (isAllocated && this.send({ type: "free", block: id, isReusable })),
      trim(): void {},
    };
  }

  /** The id of a replica's block, which the agent has by the time that it reads the next command. */
  blockOf({ store, space, handle }: Replica): number {
    const block = store as RemoteBlock;
    if (!block.isAllocated) {
      const { name, type: elementType, shape } = handle;
      block.isAllocated = true;
      this.send({
        type: "allocate",
        block: block.id,
        space: this.spaces.indexOf(space),
        size: block.size,
        name,
        elementType,
        shape,
      });
    }
    return block.id;
  }

  endOf({ space, region: { store, extent, start }, replica }: Endpoint): End {
    const remote: End["store"] = replica ? { kind: "remote", id: this.blockOf(replica) } : (store as FillStore);
    return { space: this.spaces.indexOf(space), store: remote, extent, start };
  }
}
