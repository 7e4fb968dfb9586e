import {
  createSimulation,
  defineKernel,
  type Kernel,
  MillraceError,
  type Simulation,
  type Slot,
  type TaskBuffer,
} from "@millrace/library";
import type { BufferDeclaration } from "./buffers.js";
import type { GraphKernel } from "./graph-kernel.js";

/** A simulation keeps all that it is given, so it is replaced after this many buffers and tasks. */
export const CALLS_PER_SIMULATION = 8192;

export type Buffers = Readonly<Record<string, TaskBuffer>>;
export type Params = Readonly<Record<string, unknown>>;

/** Returns the result of a call to the library, or the error with which the library refused it. */
export function attempt<T>(call: () => T): T | MillraceError {
  try {
    return call();
  } catch (error) {
    if (error instanceof MillraceError) return error;
    throw error;
  }
}

/**
 * Asks the library whether it takes a task, by submitting the task to a simulation that is never run. That needs no
 * device and no memory for buffers, and loads none of the graph's code.
 */
export class DryRun {
  #simulation: Simulation | undefined;
  #calls = 0;
  readonly #standIns = new Map<string, Kernel | undefined>();

  /** Call it between tasks. If it returns true, the buffers made so far can no longer be submitted. */
  restartIfFull(): boolean {
    if (this.#calls < CALLS_PER_SIMULATION) return false;
    this.#simulation = undefined;
    this.#calls = 0;
    return true;
  }

  /** A new buffer with the name, type and shape of a declared one. No file is opened and no data is copied. */
  buffer(declaration: BufferDeclaration, member: number): TaskBuffer {
    const { type, shape } = declaration.contentsOf(member);
    return this.#open().buffer({ name: declaration.nameOf(member), type, shape });
  }

  /** The library's message if it refuses the task. */
  refusal(kernel: Kernel, buffers: Buffers, params: Params, priority?: number): string | undefined {
    const options = priority === undefined ? undefined : { priority };
    const result = attempt(() => this.#open().submit(kernel, buffers, params as never, options));
    return result instanceof MillraceError ? result.message : undefined;
  }

  /** The library's message if it refuses one value of one parameter. */
  paramRefusal(kernel: GraphKernel, name: string, value: unknown): string | undefined {
    const standIn = this.standIn(kernel, {}, [name]);
    return standIn && this.refusal(standIn, {}, { [name]: value });
  }

  /**
   * A kernel with the name of `kernel`, an empty body, and only these slots and parameters, so that the library can be
   * asked about a part of a task. Returns undefined if their declarations have a mistake.
   */
  standIn(kernel: GraphKernel, slots: Readonly<Record<string, Slot>>, params: readonly string[]): Kernel | undefined {
    const { name } = kernel;
    let key = `${name}(${params.join()})`;
    for (const slot in slots) key += ` ${slot}:${slots[slot].type}:${slots[slot].vector}`;
    if (!this.#standIns.has(key)) {
      // The library checks the length of a vector only for a kernel that has a GPU body.
      const needsGpu = kernel.bodies.gpu && Object.values(slots).some(({ vector }) => vector);
      const standIn = attempt(() =>
        defineKernel({
          name,
          buffers: slots,
          params: Object.fromEntries(params.map((param) => [param, kernel.params[param]])),
          cpu: () => {},
          gpu: needsGpu ? { wgsl: "", workgroups: [1] } : undefined,
        }),
      );
      this.#standIns.set(key, standIn instanceof MillraceError ? undefined : standIn);
    }
    return this.#standIns.get(key);
  }

  #open(): Simulation {
    this.#calls++;
    return (this.#simulation ??= createSimulation({ policy: "eager" }));
  }
}
