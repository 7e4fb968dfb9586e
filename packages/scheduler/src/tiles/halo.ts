import { type Box, overlaps, type Shape, subtract, volume, wholeBox } from "@millrace/base";
import { boundsOf, type Footprint, footprintIn, isSameFrame } from "@millrace/memory";
import type { Device } from "../core/device.js";
import { isExpectedOnGpu } from "../core/whereabouts.js";
import type { Graph } from "../graph/graph.js";
import { Operand } from "../graph/operand.js";
import { NO_PARAMS, Task, UNCONSTRAINED } from "../graph/task.js";
import { Alias, footprintsOf, reshape, unshaped } from "./alias.js";
import { clipped, composed, type Edge, type Piece, piecesOf, targetOf } from "./borders.js";
import { type DeviceCopier, pieceWork } from "./halo-copy.js";
import { Tiling, type View, viewOf } from "./tiling.js";
import { prepareViews, releaseTile } from "./views.js";
import { waitingRoomOf } from "./waiting-room.js";

/** What it takes to put a halo tile together. */
export interface Assembler {
  readonly devices: readonly Device[];
  readonly deviceCopy: DeviceCopier;
}

/** A piece of an operand that already holds it, or of a slice that has been cut for it. */
interface Source {
  readonly operand: Operand;
  readonly piece: Piece;
}

/**
 * A block of a buffer that may reach beyond its ends: a tile with a halo, or a part of one. Each task that uses it gets
 * a temporary copy, put together from whichever views hold its pieces at that point of the order. So data that is on a
 * GPU is copied there, and nothing has to be kept up to date afterwards.
 */
export class HaloTile extends Alias {
  static of(name: string, whole: Operand, block: Box, edge: Edge, assembler: Assembler): HaloTile {
    const pieces = piecesOf(block, whole.shape, edge);
    return whole instanceof HaloTile
      ? new HaloTile(name, block.shape, whole.parent, composed(pieces, whole.pieces), assembler)
      : new HaloTile(name, block.shape, whole, pieces, assembler);
  }

  private constructor(
    name: string,
    shape: Shape,
    parent: Operand,
    private readonly pieces: readonly Piece[],
    private readonly assembler: Assembler,
  ) {
    super(name, shape, parent);
  }

  override get isReadOnly(): boolean {
    return true;
  }

  get footprints(): Footprint[] {
    const base = unshaped(this.parent);
    if (base instanceof Alias) return footprintsOf(base);
    return this.pieces.map((piece) => footprintIn(base.footprint, this.parent.shape, piece));
  }

  resolve(graph: Graph, reader: Task): Operand {
    const { parent, assembler } = this;
    const base = unshaped(parent);
    const whole = base instanceof Alias ? reshape(base.resolve(graph, reader), parent.shape) : parent;
    const target = temporary(this);
    const constraints = { ...UNCONSTRAINED, scope: reader.scope, priority: reader.priority };
    let after = waitingRoomOf(graph, reader.scope).enter(reader, this.bytes, assembler.devices);
    const copy = ({ operand, piece }: Source): void => {
      const work = pieceWork(graph, operand, piece, reader, assembler.deviceCopy);
      const task = new Task(work, [operand, target], NO_PARAMS, constraints);
      prepareViews(graph, task);
      graph.add(task, after);
      after = [];
    };
    const { held, rest } = findPieces(whole, this.pieces, assembler.devices);
    // The first copy decides which device the tile is put together on, so it should be the one from the middle.
    for (const source of held.toSorted((a, b) => this.#offCentre(a.piece) - this.#offCentre(b.piece))) copy(source);
    for (const piece of rest) {
      const slice = sliceOf(whole, piece);
      const isOurs = slice !== whole && !viewOf(slice)?.loaded;
      copy({ operand: slice, piece: { ...piece, start: piece.start.map(() => 0) } });
      if (isOurs) releaseTile(graph, slice, constraints);
    }
    return target;
  }

  #offCentre(piece: Piece): number {
    const { start, shape } = targetOf(piece);
    return start.reduce((sum, first, axis) => sum + Math.abs(2 * first + shape[axis] - this.shape[axis]), 0);
  }
}

/** A slice with no elements. It overlaps nothing, so it needs no place among its root's views. */
export class EmptySlice extends Alias {
  override get isReadOnly(): boolean {
    return this.parent.isReadOnly;
  }

  get footprints(): Footprint[] {
    return [];
  }

  resolve(): Operand {
    return temporary(this);
  }
}

/** A box, which is not empty, of an operand that is a handle or a reshape of one. */
export function sliceOf(whole: Operand, { start, shape }: Box): Operand {
  if (volume(shape) === volume(whole.shape)) return whole;
  return Tiling.of(unshaped(whole), shape, whole.shape, start).at(start.map(() => 0));
}

/** Zeros, which are freed after the last of the tasks that are about to be added. */
function temporary({ name, type, shape }: Alias): Operand {
  const operand = new Operand(name, type, shape);
  operand.origin = { kind: "fill", pattern: [0, 0] };
  operand.disposed = true;
  return operand;
}

/**
 * Finds the pieces in views that are dirty or on a GPU. The rest is best read from the root, in as few copies as can be.
 */
function findPieces(
  whole: Operand,
  pieces: readonly Piece[],
  devices: readonly Device[],
): { held: Source[]; rest: Piece[] } {
  const base = unshaped(whole);
  const view = viewOf(base);
  const isHolder = ({ dirty, operand }: View): boolean => dirty || isExpectedOnGpu(operand, devices);
  if (!view || isHolder(view)) return { held: pieces.map((piece) => ({ operand: whole, piece })), rest: [] };
  const frame = footprintIn(base.footprint, whole.shape, wholeBox(whole.shape));
  const held: Source[] = [];
  const rest = pieces.flatMap((piece) => {
    let left = [piece];
    const bounds = boundsOf(footprintIn(base.footprint, whole.shape, piece), (base.root ?? base).shape);
    for (const { value: other } of view.index.loaded.overlapping(bounds)) {
      const { operand } = other;
      const { footprint } = operand;
      if (!isSameFrame(footprint, frame) || !isHolder(other)) continue;
      const box = { start: minus(footprint.start, frame.start), shape: footprint.shape };
      left = left.flatMap((part) => {
        if (!overlaps(part, box)) return part;
        const inside = clipped(part, box);
        held.push({ operand, piece: { ...inside, start: minus(inside.start, box.start) } });
        return subtract(part, box).map((outside) => clipped(part, outside));
      });
    }
    return left;
  });
  return { held, rest };
}

function minus(a: readonly number[], b: readonly number[]): number[] {
  return a.map((value, axis) => value - b[axis]);
}
