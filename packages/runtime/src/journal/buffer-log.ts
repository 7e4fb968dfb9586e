import { type BoxEntry, BoxIndex, getOrInsert } from "@millrace/base";
import type { Space } from "@millrace/memory";
import { type Operand, viewOf } from "@millrace/scheduler";
import type { BufferEntry, TaskEntry } from "./entries.js";

const NO_STEPS: readonly TaskEntry[] = [];

/** A step that reconciled a tile with its root. */
interface TileStep {
  readonly view: Operand;
  readonly step: TaskEntry;
}

/** What is kept about a buffer that has tiles, or is one, for as long as it lives. */
interface TileState {
  /** The latest step of each view of its root, stamped with its index. All those views share this. */
  readonly steps: BoxIndex<TileStep>;
  own: BoxEntry<TileStep> | undefined;
  /** Its uses already wait for the steps that have a lower index than this. */
  awaitsStepsBefore: number;
}

/** Gives each operand an entry, and remembers the steps on tiles that the graph forgets as they retire. */
export class BufferLog {
  readonly #entries = new WeakMap<Operand, BufferEntry>();
  readonly #tiles = new WeakMap<Operand, TileState>();

  constructor(private readonly programMemory: Space) {}

  find(operand: Operand): BufferEntry | undefined {
    return this.#entries.get(operand);
  }

  readonly entryOf = (operand: Operand): BufferEntry => getOrInsert(this.#entries, operand, this.#describe);

  noteTileStep(view: Operand, step: TaskEntry): void {
    const state = this.#stateOf(view);
    // Whatever would wait for a step that this one both follows and covers will wait for this one.
    for (const other of state.steps.overlapping(view.box)) {
      const isCovered = other.value.step.index < state.awaitsStepsBefore && view.covers(other.value.view);
      if (!isCovered && other !== state.own) continue;
      state.steps.delete(other);
      this.#stateOf(other.value.view).own = undefined;
    }
    state.own = state.steps.add(view.box, { view, step }, step.index);
  }

  /** The finished steps on overlapping views that a use of the operand would wait for, had they not finished. */
  finishedStepsBefore(operand: Operand): readonly TaskEntry[] {
    const view = viewOf(operand);
    const state = view && this.#stateOf(operand);
    if (!state || state.awaitsStepsBefore === view.awaitsStepsBefore) return NO_STEPS;
    const overlapping = state.steps.overlapping(operand.box, state.awaitsStepsBefore);
    state.awaitsStepsBefore = view.awaitsStepsBefore;
    return overlapping.flatMap(({ value: { view: other, step } }) =>
      other !== operand && step.settledAt !== undefined && operand.meets(other) ? step : [],
    );
  }

  #stateOf(operand: Operand): TileState {
    return getOrInsert(this.#tiles, operand, ({ root }) => ({
      steps: root ? this.#stateOf(root).steps : new BoxIndex<TileStep>(),
      own: undefined,
      awaitsStepsBefore: 0,
    }));
  }

  readonly #describe = (operand: Operand): BufferEntry => {
    const { name, type, shape, bytes, replicas, backing } = operand;
    const heldIn = replicas.flatMap((replica) => (replica && !replica.borrowed ? replica.space.index : []));
    // The only backing besides a root is the snapshot that `write` takes.
    if (backing && !operand.isInRoot) heldIn.push(this.programMemory.index);
    const source = sourceOf(operand);
    return {
      name,
      type,
      shape,
      bytes,
      cut: this.#cutOf(operand),
      heldIn,
      source,
      disposedAfter: undefined,
      arrivedAt: 0,
    };
  };

  #cutOf(operand: Operand): BufferEntry["cut"] {
    const cut = viewOf(operand)?.cut;
    if (!cut) return undefined;
    const { parent, shape, extent, from } = cut.tiling;
    return { parent: this.entryOf(parent.operand), shape, extent, from, at: [...cut.at] };
  }
}

function sourceOf({ isBorrowed, isInRoot, origin }: Operand): BufferEntry["source"] {
  if (isBorrowed) return "borrowed";
  if (isInRoot) return "root";
  return origin && (origin.kind === "fill" ? "fill" : "file");
}
