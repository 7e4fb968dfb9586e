import { bytesPerElement, MillraceError, type Shape, volume } from "@millrace/base";
import {
  assignHome,
  assignOrigin,
  commit,
  type FillStore,
  isPending,
  placeOf,
  READ,
  type Space,
  type Store,
  WAIT,
  wholeRegion,
  within,
  WRITE,
} from "@millrace/memory";
import { copyKernel, copyParams } from "../kernel/copy.js";
import type { Core } from "./core.js";
import type { Device } from "./device.js";
import { UNLISTED, UPDATE } from "./modes.js";
import type { Operand } from "./operand.js";
import { type Step, type Task, Work } from "./task.js";
import { dirtyCover } from "./views.js";

// The steps behind `fill`, `write`, `read`, `save`, `stage` and `copy`. They need no worker and no GPU.

export function fillWork(fill: FillStore): Work {
  return Work.ofStep("fill", [WRITE], {
    instant: true,
    run({ data: [target] }) {
      assignOrigin(target, fill);
      return "done";
    },
  });
}

/** Hands its first operand the second, a snapshot that was taken at the call. */
export const WRITE_SNAPSHOT = Work.ofStep("write", [WRITE, UNLISTED], {
  instant: true,
  run({ data: [target, snapshot] }) {
    assignHome(target, snapshot);
    return "done";
  },
  abandon: ({ data: [, snapshot] }) => assignHome(snapshot, undefined),
});

/** A file is written a row at a time, so tiles with shorter rows are better put together in memory first. */
const LONG_ROW_BYTES = 4096;

/**
 * The steps that copy a value out to an array or a file. `open` is called once, when the first is ready. Freshly written
 * tiles each go straight there as they are finished, so that their parent is never assembled.
 */
export function exportTasks(
  name: string,
  whole: Operand,
  open: () => Store | MillraceError,
): { work: Work; operand: Operand }[] {
  let store: Store | MillraceError | undefined;
  const work = Work.ofStep(name, [READ], {
    readsOnHost: true,
    run(task, { residency, steps }) {
      const [operand] = task.data;
      store ??= open();
      if (store instanceof MillraceError) return store;
      // A GPU's thread can write to shared memory and to files, but not to the caller's own arrays.
      const source =
        store.kind === "array"
          ? residency.hostSide(operand, task.index)
          : residency.sourceFor(operand, residency.host, task.index);
      if (isPending(source)) return source;
      const target = { region: wholeRegion(store, whole.shape) };
      return steps.copy(
        task,
        operand,
        source,
        operand === whole ? target : within(target, operand.box.start),
        operand.shape,
      );
    },
  });
  // A borrowed array is brought up to date by being read.
  const tiles = whole.replicas.some((replica) => replica?.borrowed) ? undefined : dirtyCover(whole);
  const hasLongRows = tiles?.some(({ shape, type }) => (shape.at(-1) ?? 0) * bytesPerElement(type) >= LONG_ROW_BYTES);
  return (tiles && hasLongRows ? tiles : [whole]).map((operand) => ({ work, operand }));
}

/** Brings a borrowed array up to date. */
export const REFRESH = Work.ofStep("read", [READ], {
  readsOnHost: true,
  run({ data: [operand], index }, { residency }) {
    const { host, transfers } = residency;
    const replica = operand.replicas[host.index];
    if (replica?.state === "valid") return "done";
    if (replica?.state !== "blank" || replica.pins > 0) return WAIT;
    const source = residency.sourceFor(operand, host, index);
    if (isPending(source)) return source;
    transfers.fill(replica, source, index);
    return WAIT;
  },
});

export function stageWork(space: Space): Work {
  return Work.ofStep("stage", [READ], {
    run: ({ data: [operand] }, { residency }) =>
      !space.lost && residency.stage(operand, space) === WAIT ? WAIT : "done",
  });
}

export interface Block {
  readonly from: readonly number[];
  readonly to: readonly number[];
  readonly shape: Shape;
}

/** The GPU that a copy should run on to save a journey through the host. */
function gpuFor({ data: [source, target], work }: Task, { devices, residency }: Core): Device | undefined {
  const isOnlyOnGpus = (operand: Operand): boolean => !residency.transfers.hostSideSource(operand);
  const keepsTarget = work.modes[1] === UPDATE && target.origin?.kind !== "fill";
  return devices.find(({ kind, space }) => {
    if (kind !== "gpu") return false;
    if (keepsTarget)
      return target.validIn(space) && (isOnlyOnGpus(target) || (source.validIn(space) && isOnlyOnGpus(source)));
    return source.validIn(space) && isOnlyOnGpus(source);
  });
}

/** Copies a block from the first operand to the second, which must not overlap it. */
export function copyWork(target: Operand, block: Block): Work {
  const isWhole = volume(block.shape) === volume(target.shape);
  const modes = [READ, isWhole ? WRITE : UPDATE];
  const kernel = copyKernel(target.type, target.shape.length);
  let triedGpu = false;

  const step: Step = {
    run(task, core) {
      const { residency } = core;
      const [source] = task.data;
      const gpu = kernel && !triedGpu ? gpuFor(task, core) : undefined;
      if (gpu?.fits(task.data)) {
        triedGpu = true;
        core.lifecycle.runAsKernel(task, new Work("copy", modes, kernel, step), copyParams(block), gpu);
        return "started";
      }
      const needsAll = volume(block.shape) === volume(source.shape);
      const findSource = (): ReturnType<typeof residency.hostSide> =>
        needsAll ? residency.sourceFor(source, residency.host, task.index) : residency.hostSide(source, task.index);
      const early = findSource();
      if (isPending(early)) return early;
      const into = isWhole ? residency.blockToOverwrite(target) : residency.blockToPatch(target, task.index);
      if (isPending(into)) return into;
      // Making room for the target may have moved the source.
      into.space.pin(into);
      const from = findSource();
      const finish = (): void => {
        commit(target, into);
        if (isWhole) target.heal();
      };
      const result = isPending(from)
        ? from
        : core.steps.copy(task, source, within(from, block.from), within(placeOf(into), block.to), block.shape, finish);
      into.space.unpin(into);
      return result;
    },
  };
  return Work.ofStep("copy", modes, step);
}
