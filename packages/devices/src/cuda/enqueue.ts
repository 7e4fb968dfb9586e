import { bytesPerElement } from "@millrace/base";
import type { PtxBinding, PtxKernel } from "@millrace/compiler";
import type { Dispatch as AnyDispatch } from "../gpu/launch-plan.js";
import { EXACT_BINDING, PARAMS_BINDING, SHAPES_BINDING, STATUS_BINDING } from "../wgsl/shader.js";
import type { Block } from "./blocks.js";
import { type Driver, type Entry, MAX_GRID, type Stream } from "./driver.js";
import type { CudaKernel } from "./load-kernel.js";

// Lays a dispatch out as a kernel's arguments, and launches it.

export type Dispatch = AnyDispatch<CudaKernel, Block>;

/** The blocks that shaders use beside their slots. */
export interface OwnBlocks {
  readonly status: Block;
  exactTable(sums: number): Block;
}

const DEFAULT_SHARED_BYTES = 48 * 1024;
/** Where the first workgroup's id lies in a compiled shader's arguments, after `num_workgroups`. */
const FIRST_GROUP_AT = 12;
const ORIGIN = [0, 0, 0];
/** No card takes more bytes of arguments than this. */
const values = new DataView(new SharedArrayBuffer(2 ** 15));

export function enqueue(dispatch: Dispatch, own: OwnBlocks, driver: Driver, stream: Stream): void {
  const { compiled } = dispatch.pipeline;
  if (dispatch.workgroups.includes(0)) return;
  if (compiled) enqueueShader(dispatch, compiled, own, driver, stream);
  else enqueueCudaBody(dispatch, driver, stream);
}

function enqueueCudaBody(
  { pipeline, workgroups, blocks, params, shapes }: Dispatch,
  driver: Driver,
  stream: Stream,
): void {
  const entry = pipeline.entry as Entry;
  for (let slot = 0; slot < blocks.length; slot++) setAddress(8 * slot, blocks[slot].address);
  setWords(8 * blocks.length, params);
  const sharedBytes = shapes[3];
  if (sharedBytes > (pipeline.allowedSharedBytes ?? DEFAULT_SHARED_BYTES)) {
    driver.allowSharedBytes(entry, sharedBytes);
    pipeline.allowedSharedBytes = sharedBytes;
  }
  const shape = { grid: workgroups, block: shapes.slice(0, 3), sharedBytes };
  driver.launch(entry, shape, values, 8 * blocks.length + 4 * params.length, stream);
}

function enqueueShader(dispatch: Dispatch, kernel: PtxKernel, own: OwnBlocks, driver: Driver, stream: Stream): void {
  const { pipeline, workgroups, blocks } = dispatch;
  setWords(0, workgroups);
  for (let at = 0; at < kernel.bindings.length; at++) {
    const binding = kernel.bindings[at];
    const index = binding.binding - blocks.length;
    if (index < 0) bindSlot(binding, dispatch);
    else if (index === PARAMS_BINDING) setWords(binding.at, dispatch.params);
    else if (index === SHAPES_BINDING) setWords(binding.at, dispatch.shapes);
    else if (index === STATUS_BINDING) bind(binding, own.status);
    else if (index === EXACT_BINDING) bind(binding, own.exactTable(pipeline.shader?.exactSlots.length ?? 0));
  }
  const { workgroupSize: block, argumentBytes } = kernel;
  const entry = pipeline.entry as Entry;
  if (workgroups[0] <= MAX_GRID[0] && workgroups[1] <= MAX_GRID[1] && workgroups[2] <= MAX_GRID[2]) {
    setWords(FIRST_GROUP_AT, ORIGIN);
    return driver.launch(entry, { grid: workgroups, block, sharedBytes: 0 }, values, argumentBytes, stream);
  }
  // A grid that is longer than the driver allows is launched in parts.
  for (let z = 0; z < workgroups[2]; z += MAX_GRID[2]) {
    for (let y = 0; y < workgroups[1]; y += MAX_GRID[1]) {
      for (let x = 0; x < workgroups[0]; x += MAX_GRID[0]) {
        const first = [x, y, z];
        setWords(FIRST_GROUP_AT, first);
        const grid = first.map((start, axis) => Math.min(MAX_GRID[axis], workgroups[axis] - start));
        driver.launch(entry, { grid, block, sharedBytes: 0 }, values, argumentBytes, stream);
      }
    }
  }
}

function bindSlot(binding: PtxBinding, { pipeline, blocks, boundBytes }: Dispatch): void {
  const { binding: slot, bytes: needed } = binding;
  const { name, type } = pipeline.program.slots[slot];
  // An empty buffer is bound as one element.
  const bytes = Math.max(boundBytes[slot], bytesPerElement(type));
  // The compiler leaves out the bounds checks that a variable's type makes needless, so this one keeps the card safe.
  if (bytes < needed) throw new Error(`"${name}" has ${bytes} bytes, and its type in the shader needs ${needed}`);
  bind(binding, blocks[slot], bytes);
}

function bind({ at, array }: PtxBinding, block: Block, boundBytes = block.size): void {
  setAddress(at, block.address);
  if (array) values.setUint32(at + 8, Math.floor((boundBytes - array.offset) / array.stride), true);
}

function setAddress(at: number, address: number): void {
  values.setUint32(at, address >>> 0, true);
  values.setUint32(at + 4, address / 2 ** 32, true);
}

function setWords(at: number, words: readonly number[]): void {
  for (let index = 0; index < words.length; index++) values.setUint32(at + 4 * index, words[index], true);
}
