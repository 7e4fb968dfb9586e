import type { DeviceSummary } from "../../../../kernels/src/device-summary.js";
import { productKernel, sumSlicesKernel } from "../../../../kernels/src/product/kernels.js";
import { COLUMN, DOT, PATCH, ROW, STAGED } from "../../../../kernels/src/product/methods.js";

const SUMMARY = { computeCapability: 0 } as DeviceSummary;
const PITCH = 80;

/** The result fits one workgroup of any method, with both its edges partial. So is the last stage, where it may be. */
function paramsOf(inner: number, isAlongInner: boolean) {
  const [outer, along] = isAlongInner ? [PITCH, 1] : [1, PITCH];
  const strides = { aDown: outer, aAcross: along, bDown: along, bAcross: outer, cDown: PITCH, cAcross: 1 };
  const starts = { aStart: 40, bStart: 40 * PITCH + 40, cStart: 4 };
  return {
    rows: 13,
    columns: 12,
    inner,
    lastInner: inner,
    count: 1,
    lower: 0,
    width: 2,
    lanes: 4,
    ...strides,
    ...starts,
  };
}

/** The shaders of the matrix product. */
export function products() {
  const programOf = (method, isAlongInner: boolean, type = "f32") => {
    const form = {
      type,
      isAlongInner: { a: isAlongInner, b: isAlongInner },
      isAligned: true,
      slots: { a: "a", b: "b" },
    };
    return productKernel(method, form, false, SUMMARY).program;
  };
  const sampleOf = (program, isAlongInner = false, rest = {}) => {
    const params = paramsOf(program.name.endsWith("aligned") ? 24 : 19, isAlongInner);
    return {
      name: `${program.name}${isAlongInner ? ", transposed" : ""}`,
      program,
      shapes: { all: [PITCH, PITCH] },
      params,
      ...rest,
    };
  };
  return [
    ...[DOT, COLUMN, ROW, PATCH].map((method) => sampleOf(programOf(method, false))),
    ...STAGED.flatMap((method) =>
      [false, true].map((isAlongInner) =>
        sampleOf(programOf(method, isAlongInner), isAlongInner, { twin: programOf(STAGED[0], isAlongInner) }),
      ),
    ),
    ...[PATCH, STAGED[0]].map((method) => sampleOf(programOf(method, false, "f64"))),
    sampleOf(sumSlicesKernel("f32", false).program, false, { params: { ...paramsOf(0, false), count: 37 } }),
  ];
}
