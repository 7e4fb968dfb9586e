import { type Factor, type Form, paramsOf, type ProductParams, STRIDES } from "../form.js";
import { Assembly, type Operand } from "./assembly.js";

/** The side of the square of the result that one thread block computes. */
export const SIDE = 128;
export const ENTRY = "product";
/** The dynamic shared memory. */
export const SHARED = "staged";

/** Thread blocks go down this many rows of squares before they go across, so that they share operands in the cache. */
const BAND = 8;

export const ZERO = { f32: "0f00000000", f64: "0d0000000000000000" } as const;
export const BYTES = { f32: 4, f64: 8 } as const;

/** A kernel for tensor cores: its block, and how to write its code. */
export interface TensorKernel {
  readonly threads: number;
  readonly sharedBytes: number;
  /** As in `Method`. */
  readonly longestSum?: number;
  ptxOf(form: Form, computeCapability: number): string;
}

/** A thread's sums in one row of the square. Tensor cores give it two neighbouring columns of every eight. */
export interface RowOfSums {
  readonly row: Operand;
  readonly sums: readonly string[];
}

/** What the tensor-core kernels have in common: their arguments, their place in the product, and storing the result. */
export class Frame {
  readonly code = new Assembly();
  readonly thread = this.code.compute("mov.u32", "%tid.x");
  readonly warp = this.code.compute("shr.u32", this.thread, 5);
  /** A warp is eight quads of threads. In a fragment of a matrix, a quad holds one line, and its members share that. */
  readonly quad = this.code.compute("and.b32", this.code.compute("shr.u32", this.thread, 2), 7);
  readonly member = this.code.compute("and.b32", this.thread, 3);
  /** The length of this product's sums. */
  readonly inner: string;
  readonly #item = this.code.compute("mov.u32", "%ctaid.y");
  readonly #corner: Readonly<Record<Factor, string>>;

  constructor(readonly form: Form) {
    const { code } = this;
    const isLast = code.test(code.compute("add.u32", this.#item, 1), "eq", this.param("count"));
    this.inner = code.compute("selp.b32", this.param("lastInner"), this.param("inner"), isLast);
    this.#corner = this.#findCorner();
    const isAbove = code.test(this.#corner.a, "lt", this.#corner.b);
    code.emit(`@${code.compute("and.pred", isAbove, code.test(this.param("lower"), "ne", 0))} ret`);
  }

  param(name: keyof ProductParams): string {
    return this.code.compute(`ld.param.${paramsOf(this.form.type)[name]}`, `[${name}]`);
  }

  /** `address` moved on by `count` times `stride` entries. */
  advanced(address: string, count: Operand, stride: Operand): string {
    const { code } = this;
    return code.compute("mad.wide.u32", code.compute("mul.lo.u32", count, stride), BYTES[this.form.type], address);
  }

  /** The distance in entries between an operand's neighbours along the inner dimension. */
  innerStride(factor: Factor): Operand {
    return this.form.isAlongInner[factor] ? 1 : this.param(STRIDES[factor].inner);
  }

  /** The address of one of the square's rows of `a` or columns of `b`. One past the edge repeats the last. */
  line(factor: Factor, index: Operand): string {
    const { code } = this;
    const last = code.compute("sub.u32", this.param(factor === "a" ? "rows" : "columns"), 1);
    const inMatrix = code.compute("min.u32", code.compute("add.u32", this.#corner[factor], index), last);
    return this.advanced(this.#origin(factor), inMatrix, this.param(STRIDES[factor].outer));
  }

  /** Combines the sums with `c`. Each row's first sum is for this column of the square. */
  store(rows: readonly RowOfSums[], firstColumn: Operand): void {
    const { code, form } = this;
    const { type } = form;
    const [alpha, beta] = [this.param("alpha"), this.param("beta")];
    const column = code.compute("add.u32", this.#corner.b, firstColumn);
    const width = form.isAligned ? 2 : 1;
    const suffix = form.isAligned ? `v2.${type}` : type;

    const accesses = rows.flatMap(({ row: inSquare, sums }) => {
      const { address, end } = this.#inResult(code.compute("add.u32", this.#corner.a, inSquare), column);
      return Array.from({ length: sums.length / width }, (_, access) => {
        const first = access * width;
        const offset = (first >> 1) * 8 + (first & 1);
        return {
          values: sums.slice(first, first + width),
          place: `[${address}+${offset * BYTES[type]}]`,
          isInside: (): string => code.test(code.compute("add.u32", column, offset), "lt", end),
        };
      });
    });
    const vector = (values: readonly string[]): Operand => (width > 1 ? values : values[0]);

    for (const { values } of accesses) for (const value of values) code.update(`mul.rn.${type}`, value, alpha);
    // All loads come before the first store, so that their latencies overlap.
    code.when(code.compute(`setp.neu.${type}`, beta, ZERO[type]), () => {
      for (const { values, place, isInside } of accesses) {
        const old = values.map(() => code.compute(`mov.${type}`, ZERO[type]));
        code.emit(`@${isInside()} ld.global.${suffix}`, vector(old), place);
        values.forEach((value, i) => code.emit(`fma.rn.${type}`, value, beta, old[i], value));
      }
    });
    for (const { values, place, isInside } of accesses)
      code.emit(`@${isInside()} st.global.${suffix}`, place, vector(values));
  }

  /** The whole module. */
  module(target: string, threads: number): string {
    const { slots, type } = this.form;
    const pointers = [slots.a, slots.b].filter((slot) => slot !== "c").concat("c");
    const params = [
      ...pointers.map((slot) => `.param .u64 ${slot}`),
      ...Object.entries(paramsOf(type)).map(([name, paramType]) => `.param .${paramType} ${name}`),
    ];
    return `.version 8.0
.target ${target}
.address_size 64
.extern .shared .align 1024 .b8 ${SHARED}[];
.visible .entry ${ENTRY}(${params.join(", ")})
.maxntid ${threads}, 1, 1
.minnctapersm 1
{
${this.code}
ret;
}
`;
  }

  /** The address of an entry of `c`, and how many columns its row has, which is none past the last row. */
  #inResult(row: string, column: string): { address: string; end: string } {
    const { code } = this;
    return {
      address: this.advanced(this.advanced(this.#origin("c"), row, this.param("cDown")), column, 1),
      end: code.compute("selp.b32", this.param("columns"), 0, code.test(row, "lt", this.param("rows"))),
    };
  }

  #origin(operand: Factor | "c"): string {
    const { code } = this;
    const buffer = code.compute("ld.param.u64", `[${operand === "c" ? "c" : this.form.slots[operand]}]`);
    const index = code.compute("mad.lo.u32", this.#item, this.param(`${operand}Step`), this.param(`${operand}Start`));
    return this.advanced(code.compute("cvta.to.global.u64", buffer), index, 1);
  }

  /** The square's first row and first column. */
  #findCorner(): Record<Factor, string> {
    const { code } = this;
    const squares = (extent: "rows" | "columns"): string =>
      code.compute("div.u32", code.compute("add.u32", this.param(extent), SIDE - 1), SIDE);
    const [block, inBand] = [code.compute("mov.u32", "%ctaid.x"), code.compute("mul.lo.u32", squares("columns"), BAND)];
    const top = code.compute("mul.lo.u32", code.compute("div.u32", block, inBand), BAND);
    const height = code.compute("min.u32", code.compute("sub.u32", squares("rows"), top), BAND);
    const place = code.compute("rem.u32", block, inBand);
    return {
      a: code.compute("mul.lo.u32", code.compute("add.u32", top, code.compute("rem.u32", place, height)), SIDE),
      b: code.compute("mul.lo.u32", code.compute("div.u32", place, height), SIDE),
    };
  }
}
