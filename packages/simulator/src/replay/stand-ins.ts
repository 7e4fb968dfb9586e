import { getOrInsert } from "@millrace/base";
import { READ, Replica, type Space, type Store } from "@millrace/memory";
import type { BufferEntry, TaskEntry, WorkEntry } from "@millrace/runtime/engine";
import {
  copyRun,
  type Core,
  type DeviceCopy,
  exportTasks,
  type KernelPlan,
  NO_OP,
  Operand,
  type Program,
  type Reduction,
  stageWork,
  stepWork,
  Tiling,
  UPDATE,
  Work,
} from "@millrace/scheduler";
import { NOWHERE } from "../virtual-machine.js";

const ZEROS: Store = { kind: "fill", pattern: [0, 0] };
const FILE: Store = { kind: "file", path: "", offset: 0 };
const ARRAY: Store = { kind: "array", array: new Uint8Array() };

/** A kernel without code. Its tasks' one parameter is the position of their entry, or -1 if they have none. */
function kernelOf(
  name: string,
  modes: readonly number[],
  recorded?: WorkEntry["kernel"],
  reductions: KernelPlan["reductions"] = [],
): KernelPlan {
  const slots = modes.map((mode) => ({ name: "", type: "u8", use: mode === READ ? "read" : "update" }) as const);
  const { passes, ...program }: Program = recorded?.program ?? { id: -1, name, slots, params: [] };
  return {
    name,
    costName: name,
    // Whether any pass can fail decides whether the task may share a launch.
    program: { ...program, name, gpu: passes?.find(({ gpu }) => gpu?.canFail)?.gpu ?? program.gpu },
    modes,
    reductions,
    defaultParams: [-1],
    failMessage: undefined,
    isRecomputable: false,
    concurrency: recorded?.concurrency,
    hasCostHint: false,
    size: () => 1,
    workgroups: () => [],
    cudaLaunch: () => [],
    threads: () => 1,
  };
}

const NOT_ON_DEVICE: DeviceCopy = { kernel: kernelOf("", []), paramsFor: () => undefined };

/** Makes the buffers, kernels and steps that stand for a journal's in one replay. */
export class StandIns {
  readonly #operands = new Map<BufferEntry, Operand>();
  /** A tile that was freed and made again has two entries, and one stand-in. */
  readonly #placed = new Set<Operand>();
  readonly #kernels = new Map<WorkEntry, Work>();
  /** By the name of the merging kernel. Tasks accumulate together only if they have the very same reduction. */
  readonly #reductions = new Map<string, Reduction>();

  constructor(
    private readonly core: Pick<Core, "residency" | "devices">,
    private readonly spaceFor: (index: number) => Space,
  ) {}

  readonly operandOf = (buffer: BufferEntry): Operand => {
    const known = this.#operands.get(buffer);
    if (known) return known;
    const { name, type, shape, cut } = buffer;
    const operand = cut
      ? Tiling.of(this.operandOf(cut.parent), cut.shape, cut.extent, cut.from).at(cut.at)
      : new Operand(name, type, shape);
    this.#operands.set(buffer, operand);
    if (!this.#placed.has(operand)) this.#place(operand, buffer);
    this.#placed.add(operand);
    return operand;
  };

  workOf({ work, job, copy }: TaskEntry, operands: readonly Operand[]): Work {
    const { name, modes, step, portable } = work;
    if (portable) return portable;
    if (job) return getOrInsert(this.#kernels, work, () => this.#defineKernel(work));
    if (step?.stagesTo) return stageWork(this.spaceFor(step.stagesTo.index));
    if (step?.readsBack) {
      const store = copy?.into === "file" ? FILE : copy?.into === "array" ? ARRAY : NOWHERE;
      return exportTasks(name, operands[0], () => store)[0].work;
    }
    if (!copy || operands.length !== 2) return stepWork(name, modes, NO_OP);
    // Where in the buffers the copy lay makes no difference to its time.
    const corner = copy.shape.map(() => 0);
    return stepWork(name, modes, { run: copyRun({ from: corner, to: corner, shape: copy.shape }, NOT_ON_DEVICE) });
  }

  #defineKernel(entry: WorkEntry): Work {
    const { name, modes, kernel } = entry;
    const reductions = kernel?.combines.map((combine) =>
      combine === undefined ? undefined : this.#reductionOf(combine),
    );
    const plan = kernelOf(name, modes, kernel, reductions);
    // It is known to succeed, so even its first tasks may share a launch.
    for (const { proven } of this.core.devices) proven.add(plan);
    return new Work(name, modes, { kernel: plan, isLeaf: true });
  }

  #reductionOf(combine: string): Reduction {
    return getOrInsert(this.#reductions, combine, () => ({ identity: 0, combine: kernelOf(combine, [UPDATE, READ]) }));
  }

  /** Puts the buffer's first value where the recording found it, or as near there as the budgets allow. */
  #place(operand: Operand, { source, heldIn }: BufferEntry): void {
    const { eviction, programHost } = this.core.residency;
    if (source === "borrowed") Replica.borrow(operand, programHost.memory, NOWHERE);
    if (source !== "root") operand.backing = undefined;
    if (source === "fill" || source === "file") operand.origin = source === "fill" ? ZEROS : FILE;
    for (const space of heldIn.map(this.spaceFor)) {
      const block = eviction.blockIn(space, operand, "now");
      if (typeof block !== "string") block.moveTo("valid");
    }
    if (!operand.hasValue) operand.origin = heldIn.length > 0 ? FILE : ZEROS;
  }
}
