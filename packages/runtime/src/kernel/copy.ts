import { bytesPerElement, type ElementType, type Shape, volume } from "@millrace/base";
import { MAX_WORKGROUPS } from "@millrace/devices";
import { flatIndex } from "@millrace/memory";
import type { CopyBox, DeviceCopy, KernelPlan } from "@millrace/scheduler";
import { planKernel } from "./define-kernel.js";

const WORKGROUP_SIZE = 256;
/** Blocks of fewer axes are padded to this many, so that nearly all copies share one shader. */
const LEAST_RANK = 4;
/** The shader counts elements in a `u32`, and its loop steps past the last. */
const MAX_LENGTH = 2 ** 31;
/** For each axis: the block's length, and the strides of the source and the target. */
const FIELDS = ["size", "read", "write"];

const COPY_WORD = "let at = places(n); into[at.y] = source[at.x];";

/** Several elements share a word of the target. The thread of the first writes them all, so that no two threads race. */
const copyPacked = (bits: number, perWord = 32 / bits): string => `
    let word = places(n).y / ${perWord}u;
    if (n > 0u && places(n - 1u).y / ${perWord}u == word) { continue; }
    var value = into[word];
    for (var m = n; m < count; m++) {
      let at = places(m);
      if (at.y / ${perWord}u != word) { break; }
      let element = extractBits(source[at.x / ${perWord}u], at.x % ${perWord}u * ${bits}u, ${bits}u);
      value = insertBits(value, element, at.y % ${perWord}u * ${bits}u, ${bits}u);
    }
    into[word] = value;`;

const alongAxis = (axis: number): string => `
  at += rest % params.size${axis} * vec2(params.read${axis}, params.write${axis});
  rest /= params.size${axis};`;

const kernels = new Map<string, KernelPlan>();

/** Copies a box within one GPU. It moves bits, whatever they stand for. */
function copyKernel(rank: number, bits: number): KernelPlan {
  const key = `${rank} ${bits}`;
  let kernel = kernels.get(key);
  if (kernel) return kernel;
  const axes = Array.from({ length: rank }, (_, axis) => axis);
  const count = axes.map((axis) => `params.size${axis}`).join(" * ");
  const wgsl = `
fn places(n: u32) -> vec2<u32> {
  var at = vec2(params.skip, params.land);
  var rest = n;${axes.toReversed().map(alongAxis).join("")}
  return at;
}

@compute @workgroup_size(${WORKGROUP_SIZE})
fn main(@builtin(global_invocation_id) id: vec3<u32>, @builtin(num_workgroups) groups: vec3<u32>) {
  let count = ${count};
  for (var n = id.x; n < count; n += groups.x * ${WORKGROUP_SIZE}u) {
    ${bits === 32 ? COPY_WORD : copyPacked(bits)}
  }
}`;
  const params = ["skip", "land", ...FIELDS.flatMap((field) => axes.map((axis) => `${field}${axis}`))];
  kernel = planKernel({
    name: "copy",
    buffers: { source: { access: "read", type: "u32" }, into: { access: "readwrite", type: "u32" } },
    params: Object.fromEntries(params.map((name) => [name, "u32"])),
    gpu: { wgsl, workgroups: [`min(${MAX_WORKGROUPS}, ceil(${count} / ${WORKGROUP_SIZE}))`] },
    cost: count,
  });
  kernels.set(key, kernel);
  return kernel;
}

/** How a GPU would make this copy. An element of two words is copied as one more axis. */
export function deviceCopy(type: ElementType, { from, to, shape, repeats }: CopyBox): DeviceCopy {
  const bits = 8 * bytesPerElement(type);
  const words = Math.ceil(bits / 32);
  const rank = Math.max(LEAST_RANK, shape.length + words - 1);
  const padded = (list: Shape, next: number): number[] =>
    Array.from({ length: rank }, (_, axis) => list[axis] ?? (axis === list.length ? next : 1));
  const stridesOf = (extent: Shape): number[] => extent.map((_, axis) => words * volume(extent.slice(axis + 1)));
  return {
    kernel: copyKernel(rank, Math.min(32, bits)),
    paramsFor(source, target) {
      if (words * Math.max(volume(source), volume(target)) > MAX_LENGTH) return undefined;
      const sizes = shape.map((length, axis) => length * (repeats?.[axis] ?? 1));
      const reads = stridesOf(source).map((stride, axis) => (sizes[axis] > shape[axis] ? 0 : stride));
      const corners = [words * flatIndex(from, source), words * flatIndex(to, target)];
      return [...corners, ...padded(sizes, words), ...padded(reads, 1), ...padded(stridesOf(target), 1)];
    },
  };
}
