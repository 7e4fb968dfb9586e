import { READ, WRITE } from "@millrace/memory";
import {
  type KernelPlan,
  NO_PARAMS,
  type Pass,
  passArguments,
  type Program,
  type ProgramSlot,
  type TaskArguments,
  UPDATE,
  Work,
} from "@millrace/scheduler";
import { watchForCollection } from "./collected.js";
import { nextProgramId } from "./define-kernel.js";

/** One kernel of a task that has several, and for each of its slots the task's operand. */
export interface WiredPass {
  readonly work: Work;
  readonly slots: readonly number[];
}

const MODES: Readonly<Record<ProgramSlot["use"], number>> = {
  read: READ,
  update: UPDATE,
  overwrite: WRITE,
  scratch: WRITE,
};

/** The kernel of a task that runs several others in turn. Its parameters are theirs, one after another. */
class PassPlan implements KernelPlan {
  readonly costName: string;
  readonly program: Program;
  readonly passes: readonly Pass[];
  readonly modes: readonly number[];
  readonly reductions = [];
  readonly defaultParams = NO_PARAMS;
  readonly failMessage: string | undefined;
  readonly isRecomputable = false;
  readonly hasCostHint: boolean;

  constructor(
    readonly name: string,
    wired: readonly WiredPass[],
    isScratch: readonly boolean[],
  ) {
    let firstParam = 0;
    this.passes = wired.map(({ work, slots }) => {
      const kernel = work.kernel as KernelPlan;
      return { kernel, slots, params: [firstParam, (firstParam += kernel.program.params.length)] };
    });
    const programs = wired.map(({ work }) => work.program as Program);
    const slots = isScratch.map((scratch, operand): ProgramSlot => {
      const uses = wired.flatMap((pass, at) => programs[at].slots.filter((_, slot) => pass.slots[slot] === operand));
      const [first] = uses;
      const use = first.use === "read" && uses.some((each) => each.use !== "read") ? "update" : first.use;
      return { name: first.name, type: first.type, use: scratch ? "scratch" : use };
    });
    this.costName = name;
    this.program = { id: nextProgramId(), name, slots, params: [], passes: programs };
    this.modes = slots.map(({ use }) => MODES[use]);
    this.failMessage = this.passes.find(({ kernel }) => kernel.failMessage)?.kernel.failMessage;
    this.hasCostHint = this.passes.every(({ kernel }) => kernel.hasCostHint);
    watchForCollection(this);
  }

  size(task: TaskArguments): number {
    let size = 0;
    for (const pass of this.passes) {
      if (this.hasCostHint) size += pass.kernel.size(passArguments(pass, task));
      else for (const slot of pass.slots) size += task.operands[slot].bytes;
    }
    return size;
  }

  threads(task: TaskArguments): number {
    return Math.max(...this.passes.map((pass) => pass.kernel.threads(passArguments(pass, task))));
  }

  workgroups(): number[] {
    return [];
  }

  cudaLaunch(): number[] {
    return [];
  }
}

/** One level for each pass. Its keys are weak, so a plan goes when any of its kernels does. */
interface PlanTree {
  readonly next: WeakMap<Work, PlanTree>;
  readonly byWiring: Map<string, Work>;
}

const newTree = (): PlanTree => ({ next: new WeakMap(), byWiring: new Map() });
const plans = newTree();

/** The same passes give the same `Work`, so that devices load it once and its times can be learnt. */
export function workOfPasses(name: string, passes: readonly WiredPass[], isScratch: readonly boolean[]): Work {
  let tree = plans;
  let wiring = `${isScratch}`;
  for (const { work, slots } of passes) {
    if (!tree.next.has(work)) tree.next.set(work, newTree());
    tree = tree.next.get(work) as PlanTree;
    wiring += ` ${slots}`;
  }
  wiring += ` ${name}`;
  let work = tree.byWiring.get(wiring);
  if (!work) {
    const kernel = new PassPlan(name, passes, isScratch);
    tree.byWiring.set(wiring, (work = new Work(name, kernel.modes, { kernel, isLeaf: true })));
  }
  return work;
}
