import { describe, expect, it } from "vitest";
import { fma } from "../../../../test/support/ptx/arithmetic.js";
import { loadPtx } from "../../../../test/support/ptx/index.js";

// The other tests trust the interpreter, so these hold it to the PTX manual with kernels written by hand.

const BASE = 2 ** 40;

function load(body: string) {
  return loadPtx(`.version 7.0 .target sm_70 .address_size 64
    .extern .shared .align 4 .b8 dynamic[];
    .visible .entry k(.param .u32 count, .param .u64 data) {
      .reg .u64 x, a; .reg .u32 i, n, t, g, s; .reg .f32 u, w; .reg .pred p; // A comment; it is skipped.
      .shared .align 8 .b8 fixed[8];
      ld.param.u32 n, [count]; ld.param.u64 x, [data];
      mov.u32 t, %tid.x; mov.u32 g, %ctaid.x; mad.lo.u32 i, g, 64, t;
      mad.wide.u32 a, i, 4, x;
      ${body}
      END: ret;
    }`).get("k")!;
}

function run(body: string, data = new Float32Array(64)) {
  const parameters = new DataView(new ArrayBuffer(16));
  parameters.setUint32(0, data.length, true);
  parameters.setBigUint64(8, BigInt(BASE), true);
  const shape = { grid: [Math.ceil(data.length / 64)], block: [64], sharedBytes: 256 };
  load(body).run(shape, parameters, (address: number) => ({ view: new DataView(data.buffer), offset: address - BASE }));
  return [...data];
}

const counting = (length: number) => Float32Array.from({ length }, (_, i) => i);

describe("the PTX interpreter", () => {
  it("describes an entry", () => {
    expect(load("")).toMatchObject({ parameterBytes: 16, sharedBytes: 8, maxThreads: 1024 });
  });

  it("runs a grid", () => {
    const body = `setp.ge.u32 p, i, n; @p bra END;
      ld.global.nc.f32 u, [a]; fma.rn.f32 u, u, 0f3F000000, 1.0; st.global.f32 [a], u;`;
    expect(run(body, counting(100))).toEqual([...counting(100)].map((x) => x / 2 + 1));
  });

  it("sums within warps", () => {
    const steps = [16, 8, 4, 2, 1].map((d) => `shfl.sync.down.b32 w, u, ${d}, 31, -1; add.f32 u, u, w;`).join("");
    const body = `ld.global.f32 u, [a]; ${steps} and.b32 t, t, 31; setp.eq.u32 p, t, 0; @p red.global.add.f32 [x], u;`;
    expect(run(body, counting(128))[0]).toBe((127 * 128) / 2);
  });

  it("holds threads at a barrier", () => {
    const body = `ld.global.f32 u, [a]; mov.u32 s, dynamic; mad.lo.u32 g, t, 4, s; st.shared.f32 [g], u;
      bar.sync 0; mad.lo.u32 g, t, -4, s; ld.shared.f32 u, [g+252]; st.global.f32 [a], u;`;
    expect(run(body, counting(64))).toEqual([...counting(64)].reverse());
  });

  it.each([
    ["tex.1d.v4.f32.s32 u, [a];", /tex.*unknown/],
    ["add.sat.s32 i, i, 1;", /unknown/],
    ["mov.u32 i, nothing;", /"nothing" is not declared/],
    ["bra NOWHERE;", /no such label/],
    ["trap;", /trapped/],
    ["ld.global.u32 i, [a+2];", /misaligned/],
    ["ld.global.v2.f32 {u, w}, [a];", /misaligned/],
    ["ld.shared.u32 i, [fixed+8];", /out of range/],
    ["ld.local.u32 i, [fixed];", /out of range/],
    ["setp.eq.u32 p, t, 5; @p bra END; vote.sync.ballot.b32 i, p, -1;", /never comes/],
    ["setp.eq.u32 p, t, 5; @p bar.sync 0; @!p vote.sync.ballot.b32 i, p, -1;", /never comes/],
    ["vote.sync.ballot.b32 i, p, 1;", /its own/],
    ["setp.eq.u32 p, t, 5; @p bar.sync 0; @!p bar.sync 0;", /different barriers/],
  ])("throws for %s", (body, message) => {
    expect(() => run(body)).toThrow(message);
  });

  it.each([1, 2 ** 500, 2 ** -510])("rounds an fma once, at the scale %d", (scale) => {
    const x = (1 + 2 ** -26) * scale;
    expect(fma(x, (1 + 2 ** -27) * scale, -scale * scale)).toBe((2 ** -26 + 2 ** -27 + 2 ** -53) * scale * scale);
    // The product is a tie, which the least addend breaks.
    expect(fma(x, (1 + 2 ** -27) * scale, Math.max(2 ** -200 * scale * scale, Number.MIN_VALUE))).toBe(
      (1 + 2 ** -26 + 2 ** -27 + 2 ** -52) * scale * scale,
    );
  });
});
