import { bytesPerElement, type ElementType, type Shape } from "@millrace/base";
import { MAX_WORKGROUPS } from "@millrace/devices";
import type { CopyBox, DeviceCopy, KernelPlan } from "@millrace/scheduler";
import { planKernel } from "./define-kernel.js";

const AXES = [0, 1, 2, 3];
const FIELDS = ["skip", "land", "size"];
const WORKGROUP_SIZE = 256;

const vectorOf = (field: string): string => `vec4(${AXES.map((axis) => `params.${field}${axis}`).join(", ")})`;

const COPY_WGSL = `
fn flat(at: vec4<u32>, shape: vec4<u32>) -> u32 {
  return ((at.x * shape.y + at.y) * shape.z + at.z) * shape.w + at.w;
}

@compute @workgroup_size(${WORKGROUP_SIZE})
fn main(@builtin(global_invocation_id) id: vec3<u32>, @builtin(num_workgroups) groups: vec3<u32>) {
  let size = ${vectorOf("size")};
  for (var n = id.x; n < size.x * size.y * size.z * size.w; n += groups.x * ${WORKGROUP_SIZE}u) {
    let at = vec4(n / (size.y * size.z * size.w), n / (size.z * size.w), n / size.w, n) % size;
    into[flat(${vectorOf("land")} + at, shapes.into)] = source[flat(${vectorOf("skip")} + at, shapes.source)];
  }
}`;

let kernel: KernelPlan | undefined;

/** Copies a box within one GPU. It moves bits, whatever they stand for. */
function copyKernel(): KernelPlan {
  const count = AXES.map((axis) => `params.size${axis}`).join(" * ");
  return (kernel ??= planKernel({
    name: "copy",
    buffers: { source: { access: "read", type: "u32" }, into: { access: "readwrite", type: "u32" } },
    params: Object.fromEntries(FIELDS.flatMap((field) => AXES.map((axis) => [`${field}${axis}`, "u32"]))),
    gpu: { wgsl: COPY_WGSL, workgroups: [`min(${MAX_WORKGROUPS}, ceil(${count} / ${WORKGROUP_SIZE}))`] },
    cost: count,
  }));
}

/** How a GPU would make this copy, if it can. */
export function deviceCopy(type: ElementType, { from, to, shape }: CopyBox): DeviceCopy | undefined {
  if (bytesPerElement(type) !== 4 || shape.length > AXES.length) return undefined;
  const padded = (list: Shape, missing: number): number[] => AXES.map((axis) => list[axis] ?? missing);
  return { kernel: copyKernel(), params: [...padded(from, 0), ...padded(to, 0), ...padded(shape, 1)] };
}
