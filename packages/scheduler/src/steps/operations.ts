import { bytesPerElement, MillraceError } from "@millrace/base";
import {
  assignBacking,
  assignOrigin,
  type FillStore,
  isPending,
  READ,
  type Space,
  type Store,
  WAIT,
  wholeRegion,
  within,
  WRITE,
} from "@millrace/memory";
import { UNLISTED } from "../graph/modes.js";
import type { Operand } from "../graph/operand.js";
import type { Work } from "../graph/work.js";
import { unshaped } from "../tiles/alias.js";
import { dirtyCover } from "../tiles/views.js";
import { stepWork } from "./step.js";

// The steps behind `fill`, `write`, `read`, `save` and `stage`. They need no device.

export function fillWork(fill: FillStore): Work {
  return stepWork("fill", [WRITE], {
    isInstant: true,
    isPortable: true,
    run({ operands: [target] }) {
      assignOrigin(target, fill);
      return "done";
    },
  });
}

/** The step behind `write`. Its second operand, a snapshot taken at the call, becomes the backing of its first. */
export const WRITE_SNAPSHOT = stepWork("write", [WRITE, UNLISTED], {
  isInstant: true,
  isPortable: true,
  run({ operands: [target, snapshot] }) {
    assignBacking(target, snapshot);
    return "done";
  },
  abandon: ({ operands: [, snapshot] }) => assignBacking(snapshot, undefined),
});

/** A file is written a row at a time, so tiles with shorter rows are better put together in memory first. */
const LONG_ROW_BYTES = 4096;

/**
 * The steps that copy a value out to an array or a file. `open` is called once, when the first is ready. Freshly
 * written tiles each go straight there as they are finished, so that their parent is never assembled.
 */
export function exportTasks(
  name: string,
  given: Operand,
  open: () => Store | MillraceError,
): { work: Work; operand: Operand }[] {
  const whole = unshaped(given);
  // Reading a borrowed buffer also updates its array, so there the tiles have to be gathered anyway.
  const tiles = whole.isBorrowed ? undefined : dirtyCover(whole);
  const isByTile = tiles?.some(({ shape, type }) => (shape.at(-1) ?? 0) * bytesPerElement(type) >= LONG_ROW_BYTES);
  let store: Store | MillraceError | undefined;
  const work = stepWork(name, [READ], {
    readsBack: true,
    run(task, context) {
      const { residency } = context;
      const { memory, disk } = residency.programHost;
      const [operand] = task.operands;
      store ??= open();
      if (store instanceof MillraceError) return store;
      // A device's own thread can write to shared memory and to files, but not to the caller's private arrays.
      const source =
        store.kind === "array"
          ? residency.stridedSourceFor(operand, memory, task.index)
          : residency.sourceFor(operand, memory, task.index);
      if (isPending(source)) return source;
      const target = { space: store.kind === "file" ? disk : memory, region: wholeRegion(store, whole.shape) };
      return context.copy(task, operand, source, isByTile ? within(target, operand.box.start) : target, operand.shape);
    },
  });
  return (tiles && isByTile ? tiles : [whole]).map((operand) => ({ work, operand }));
}

/** Brings a borrowed array up to date. */
export const REFRESH = stepWork("read", [READ], {
  isPortable: true,
  readsBack: true,
  run({ operands: [operand], index }, { residency }) {
    const { memory } = residency.programHost;
    const replica = operand.replicas[memory.index];
    if (replica?.state === "valid") return "done";
    if (replica?.state !== "blank" || replica.pins > 0) return WAIT;
    const source = residency.sourceFor(operand, memory, index);
    if (isPending(source)) return source;
    residency.transfers.fill(replica, source, index);
    return WAIT;
  },
});

export function stageWork(space: Space): Work {
  return stepWork("stage", [READ], {
    stagesTo: space,
    run: ({ operands: [operand] }, { residency }) =>
      !space.lost && residency.stage(operand, space) === WAIT ? WAIT : "done",
  });
}
