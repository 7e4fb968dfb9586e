// A recursive kernel with `replay` is called once for each kind of call. If that gave one task on the call's own buffers,
// a later call of that kind makes the same task on its buffers, and runs none of the kernel's code.
import type { ElementType, Shape } from "@millrace/base";
import { isSameShape } from "@millrace/memory";
import {
  type Constraints,
  type EncodedParams,
  fullestTiling,
  isExpectedOnGpu,
  type Operand,
  Task,
  type TaskCounter,
  unshaped,
  type Work,
} from "@millrace/scheduler";
import type { DefinedKernel } from "../kernel/defined-kernel.js";
import { makeOutput, scratchOperand } from "./arguments.js";
import type { Context } from "./context.js";

/** A program whose parameters never repeat must not fill the memory, or make the search long. */
const MOST_KEPT = { sizes: 512, ofOneSize: 8 };

interface Layout {
  readonly name: string;
  readonly type: ElementType;
  readonly shape: Shape;
}

/** All that a kernel can see of a buffer that it is given, but its name. */
interface Seen extends Omit<Layout, "name"> {
  readonly isOnGpu: boolean;
  /** The first slot that has the same buffer. */
  readonly twin: number;
}

interface Recording {
  readonly params: EncodedParams;
  /** By slot. */
  readonly given: readonly (Seen | undefined)[];
  readonly made: readonly (Layout | undefined)[];
  readonly work: Work;
  readonly taskParams: EncodedParams;
  /** For each operand of the task: a slot of the call, or scratch. */
  readonly sources: readonly (number | Layout)[];
}

/** By kernel, by the devices that it may use, and by a hash of its buffers' sizes. */
const recordings = new WeakMap<DefinedKernel, WeakMap<object, Map<number, Recording[]>>>();

const layoutOf = ({ name, type, shape }: Operand): Layout => ({ name, type, shape });

/** One call of such a kernel. */
export class Replay {
  /** Set if the call can be replayed. */
  readonly #recording: Recording | undefined;
  readonly #bySize: Map<number, Recording[]>;
  readonly #given: (Seen | undefined)[] = [];
  #hash = 0;
  /** What `expand` has submitted so far: nothing, one task that can be replayed, or anything else. */
  #child: Pick<Recording, "work" | "taskParams" | "sources"> | "nothing" | "other" = "nothing";

  /** `operands` has holes for the outputs that were left out, which are filled before `noteChild` is called. */
  constructor(
    private readonly context: Context,
    private readonly kernel: DefinedKernel,
    on: string | undefined,
    private readonly operands: Operand[],
    private readonly params: EncodedParams,
  ) {
    const devices = context.devicesNamedBy(on);
    let byDevices = recordings.get(kernel);
    if (!byDevices) recordings.set(kernel, (byDevices = new WeakMap()));
    let bySize = byDevices.get(devices);
    if (!bySize) byDevices.set(devices, (bySize = new Map()));
    this.#bySize = bySize;
    for (let slot = 0; slot < operands.length; slot++) this.#given.push(operands[slot] && this.#see(operands[slot]));
    if (this.#child === "nothing") this.#recording = bySize.get(this.#hash)?.find(this.#matches, this);
  }

  get isKnown(): boolean {
    return this.#recording !== undefined;
  }

  /** For a known call: makes the outputs that were left out. */
  makeOutputs(): void {
    const { made } = this.#recording as Recording;
    for (let slot = 0; slot < made.length; slot++) {
      const layout = made[slot];
      if (layout)
        this.operands[slot] = makeOutput(
          this.context,
          this.kernel,
          this.kernel.slots[slot].name,
          layout.type,
          layout.shape,
        );
    }
  }

  /** For a known call: its one task. */
  task(constraints: Constraints, counter: TaskCounter): Task {
    const { work, taskParams, sources } = this.#recording as Recording;
    const operands = sources.map((source) =>
      typeof source === "number" ? this.operands[source] : scratchOperand(source.name, source.type, source.shape),
    );
    return new Task(work, operands, taskParams, constraints, counter);
  }

  /** Called for all that `expand` submits, and given the task only if that is a kernel's and has no options of its own. */
  noteChild(task?: Task): void {
    const sources = task?.operands.map((operand, slot) =>
      task.work.program?.slots[slot].use === "scratch" ? layoutOf(operand) : this.operands.indexOf(operand),
    );
    const isPlain = task && sources && !sources.includes(-1) && this.#child === "nothing";
    this.#child = isPlain ? { work: task.work, taskParams: task.params, sources } : "other";
  }

  /** Called once `expand` has returned. */
  record(): void {
    if (typeof this.#child === "string") return;
    const given = this.#given;
    const made = Array.from(this.operands, (operand, slot) => (given[slot] ? undefined : operand && layoutOf(operand)));
    const others = this.#bySize.get(this.#hash)?.slice(0, MOST_KEPT.ofOneSize - 1) ?? [];
    if (this.#bySize.size >= MOST_KEPT.sizes) this.#bySize.clear();
    this.#bySize.set(this.#hash, [{ params: this.params, given, made, ...this.#child }, ...others]);
  }

  #see(operand: Operand): Seen {
    const { type, shape, bytes } = operand;
    const whole = unshaped(operand);
    // How a buffer is cut matters to a kernel, and would be slow to compare.
    if (fullestTiling(whole, shape)) this.#child = "other";
    this.#hash = (Math.imul(this.#hash, 31) + bytes) & 0x3fffffff;
    return {
      type,
      shape,
      isOnGpu: isExpectedOnGpu(whole, this.context.core.devices),
      twin: this.operands.indexOf(operand),
    };
  }

  #matches({ params, given }: Recording): boolean {
    for (let at = 0; at < params.length; at++) if (!Object.is(params[at], this.params[at])) return false;
    for (let slot = 0; slot < given.length; slot++) {
      const earlier = given[slot];
      const now = this.#given[slot];
      if (earlier === now) continue;
      if (!earlier || !now || earlier.type !== now.type || earlier.isOnGpu !== now.isOnGpu || earlier.twin !== now.twin)
        return false;
      if (!isSameShape(earlier.shape, now.shape)) return false;
    }
    return true;
  }
}
