// Whether a kernel takes its buffers whole, and otherwise how large its tiles are.
import { type DeviceInfo, MillraceError, type Shape, type TaskBuffer } from "@millrace/runtime";
import { type DeviceSummary, summariseDevices } from "../device-summary.js";
import { isSameShape, volume } from "./arguments.js";
import { bitsOf } from "./elements.js";
import { powerOfTwoUpTo } from "./teams.js";

/** Shaders count elements in a `u32`, and step a little past the last. */
const MOST_ELEMENTS = 2 ** 31;
/** The buffers of this many tasks must fit in memory: the one that runs, the next, and results on their way out. */
const TASKS_IN_MEMORY = 4;
/** A smaller tile is not worth a task, and a larger one would keep other devices or the link waiting. */
const TILE_ELEMENTS = { gpu: { least: 2 ** 22, most: 2 ** 24 }, cpu: { least: 2 ** 17, most: 2 ** 24 } };
/** Tiles that a buffer is already held in are kept unless they are smaller than the usual ones by more than this. */
const SMALLEST_SHARE_KEPT = 1 / 16;

/** What the tasks of a kernel need. */
export interface Needs {
  /** The shape that is cut. */
  readonly shape: Shape;
  readonly buffers: readonly (TaskBuffer | undefined)[];
  /** For each element of the shape: the bytes in each scratch buffer. */
  readonly scratch?: readonly number[];
  /** By axis: extents that a tile should have if there is room. */
  readonly wanted?: readonly number[];
  /** By axis: extents that a tile must have. */
  readonly least?: readonly number[];
  /** The most elements that one task should take, however much room there is. */
  readonly most?: number;
}

/** The limits of the devices that can take these buffers, in bytes. */
export interface Room {
  readonly summary: DeviceSummary;
  /** For the buffers of a task that is cut from a larger one. */
  readonly task: number;
  readonly buffer: number;
  /** Whether one task may take buffers of these sizes. */
  holds(sizes: readonly number[]): boolean;
}

const sum = (sizes: readonly number[]): number => sizes.reduce((total, size) => total + size, 0);

export function roomFor(devices: readonly DeviceInfo[], buffers: Needs["buffers"]): Room {
  const isDouble = buffers.some((buffer) => buffer?.type === "f64");
  const summary = summariseDevices(devices, isDouble ? "f64" : "f32");
  const bytes = isDouble ? 8 : 4;
  const buffer = summary.largestBuffer * bytes;
  return {
    summary,
    task: (summary.tightestMemory * bytes) / TASKS_IN_MEMORY,
    buffer,
    holds: (sizes) => 2 * sum(sizes) <= summary.tightestMemory * bytes && Math.max(...sizes) <= buffer,
  };
}

/** How many elements each lane should get of so many. */
export function shareOf(elements: number, { lanes, accelerated }: DeviceSummary): number {
  return Math.max(Math.ceil(elements / Math.max(1, lanes)), TILE_ELEMENTS[accelerated ? "gpu" : "cpu"].least);
}

function bytesForEach({ buffers, scratch = [] }: Needs): number[] {
  return [...buffers.flatMap((buffer) => (buffer ? bitsOf(buffer.type) / 8 : [])), ...scratch];
}

/** Grows a tile from its last axis on, which keeps it in one piece of memory where that can be done. */
function grown(start: Shape, shape: Shape, limit: number): number[] {
  const tile = [...start];
  for (let axis = shape.length - 1; axis >= 0; axis--) {
    const longest = Math.min(shape[axis], Math.max(1, Math.floor((limit / volume(tile)) * tile[axis])));
    tile[axis] = Math.max(tile[axis], Math.ceil(shape[axis] / Math.ceil(shape[axis] / longest)));
  }
  return tile;
}

/** The shape of the tiles, which is `needs.shape` itself if one task should take everything. */
export function tileShapeFor(devices: readonly DeviceInfo[], needs: Needs): Shape {
  const { shape, buffers, scratch = [], most = MOST_ELEMENTS } = needs;
  const room = roomFor(devices, buffers);
  const elements = volume(shape);
  const usual = TILE_ELEMENTS[room.summary.accelerated ? "gpu" : "cpu"];
  const sizes = [...buffers.map((buffer) => buffer?.byteLength ?? 0), ...scratch.map((bytes) => bytes * elements)];
  const fits = elements <= Math.min(most, MOST_ELEMENTS) && room.holds(sizes);
  if (fits && elements <= usual.least) return shape;

  const each = bytesForEach(needs);
  const roomForTile = Math.min(most, MOST_ELEMENTS, room.task / sum(each), room.buffer / Math.max(...each));
  const share = shareOf(elements, room.summary);
  const limit = Math.min(powerOfTwoUpTo(Math.min(roomForTile, usual.most)), share);
  const least = shape.map((extent, axis) => Math.min(extent, needs.least?.[axis] ?? 1));
  // Going from whole buffers to tiles, or from one tiling to another, moves a GPU's data through the host.
  const large = buffers.filter((buffer) => buffer !== undefined && buffer.length >= elements) as TaskBuffer[];
  for (const { tileShape: tile, shape: own } of large) {
    const suits = tile && isSameShape(own, shape) && tile.every((side, axis) => side >= least[axis]);
    if (suits && volume(tile) <= roomForTile && volume(tile) >= limit * SMALLEST_SHARE_KEPT) return tile;
  }
  if (fits && (share >= elements || large.some(({ isOnGpu }) => isOnGpu))) return shape;

  const wanted = least.map((side, axis) => Math.max(side, Math.min(shape[axis], needs.wanted?.[axis] ?? 1)));
  return grown(volume(wanted) <= limit ? wanted : least, shape, limit);
}

/** Throws unless some device can hold buffers of these sizes at once. `what` is what they are needed for. */
export function requireRoom(
  kernel: string,
  devices: readonly DeviceInfo[],
  what: string,
  sizes: readonly number[],
  isDouble: boolean,
): void {
  const able = devices.filter(({ workers, hasF64 }) => workers > 0 && (hasF64 || !isDouble));
  const [total, largest] = [Math.ceil(sum(sizes)), Math.max(...sizes)];
  const holds = ({ budget, maxBufferBytes }: DeviceInfo): boolean =>
    total <= budget && largest <= Math.min(maxBufferBytes, 4 * MOST_ELEMENTS);
  // With no able device at all, the tasks fail with the reason for that.
  if (able.length === 0 || able.some(holds)) return;
  const limits = able.map(({ id, budget, maxBufferBytes }) =>
    total > budget
      ? `${id} has a budget of ${budget}`
      : `${id} takes at most ${Math.min(maxBufferBytes, 4 * MOST_ELEMENTS)} in one buffer`,
  );
  throw new MillraceError(
    "OUT_OF_MEMORY",
    `${kernel} cannot cut ${what}, which must fit one device: that needs ${total} bytes, and ${limits.join(", and ")}`,
    { kernel },
  );
}

/** `requireRoom` for the least tile of a kernel that needs some length of one axis at once. */
export function requireAxisFits(kernel: string, devices: readonly DeviceInfo[], needs: Needs, axis: number): void {
  const elements = volume(needs.shape.map((extent, at) => Math.min(extent, needs.least?.[at] ?? 1)));
  const sizes = bytesForEach(needs).map((bytes) => bytes * elements);
  const isDouble = needs.buffers.some((buffer) => buffer?.type === "f64");
  const [extent, least = extent] = [needs.shape[axis], needs.least?.[axis]];
  const what = `axis ${axis} of x ${least < extent ? `into pieces shorter than ${least}` : `(${extent} long)`}`;
  requireRoom(kernel, devices, what, sizes, isDouble);
}
