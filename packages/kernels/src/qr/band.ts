// The QR factorisation of a band: some whole rows of a matrix, held as strips of columns.
//
// The reflections act as if a square of zeros lay above the band, and it is that square which becomes R. So if a panel
// is Q·R, its block reflector is I − V·Vᵀ with V = [−I; Q], and applying it to other columns C takes just two products:
// Qᵀ·C, which is their rows of R, and C − Q·(Qᵀ·C). The panels of a strip are applied at once in the compact WY form
// I − V·T·Vᵀ, where T⁻¹ is the upper triangle of QᵀQ with a unit diagonal.
//
// In arithmetic this is block modified Gram-Schmidt. Q as a whole need not be orthogonal, but the reflections are, so
// it is backward stable as long as Q is only ever applied through them (Björck and Paige, 1992).
import type { ExpandScope } from "@millrace/runtime";
import { Block, type Matrix } from "../block.js";
import { submitProduct } from "../product/submit.js";
import { TILES_IN_MEMORY } from "../tile-size.js";
import { solveTriangle, SUBTRACT } from "../triangular/solve.js";
import { CHUNK_ROWS } from "./conventions.js";
import { leavesFor } from "./leaves.js";
import { spans } from "./mosaic.js";

interface Reflector {
  /** Its first row of R. */
  readonly start: number;
  readonly q: Block;
  /** The lower triangle of QᵀQ. A single panel needs none, because its Q is orthonormal. */
  readonly gram?: Block;
}

/**
 * Strips are updated in groups, so that each earlier reflector is fetched once for a whole group. A group fits in memory
 * with its strips of R and two reflectors.
 */
const STRIPS_IN_GROUP = TILES_IN_MEMORY / 2 - 1;

export class Band {
  /** R, in strips that end at the diagonal. */
  readonly r: Matrix[];
  readonly #reflectors: Reflector[] = [];

  /** Factors the strips, and overwrites them. */
  constructor(
    private readonly scope: ExpandScope,
    strips: readonly Matrix[],
    panelWidth: number,
  ) {
    this.r = strips.map((strip, index) => this.#zeros(strip, index * strips[0].shape[1] + strip.shape[1]));
    for (const { start, length } of spans(strips.length, STRIPS_IN_GROUP)) {
      const end = start + length;
      for (let k = 0; k < end; k++) {
        if (k >= start) this.#reflectors.push(this.#factorStrip(strips[k], Block.of(this.r[k]), panelWidth));
        for (let later = Math.max(start, k + 1); later < end; later++) {
          this.#reflect(this.#reflectors[k], Block.of(strips[later]), Block.of(this.r[later]));
        }
      }
    }
  }

  /** Returns the rows of Qᵀ·c that lie beside R. `c` is overwritten. */
  project(c: Matrix): Matrix {
    const top = this.#zeros(c, this.r[this.r.length - 1].shape[0]);
    for (const reflector of this.#reflectors) this.#reflect(reflector, Block.of(c), Block.of(top));
    return top;
  }

  /** Returns Q·z, where `z` has a row for each of R's. */
  combine(z: Matrix): Matrix {
    const x = Block.of(this.#zeros(z, this.#reflectors[0].q.rows));
    for (const { start, q, gram } of this.#reflectors.toReversed()) {
      // The reflector's own rows of z are not needed again, so they become the weights of its columns.
      const weights = Block.of(z).part(start, 0, q.columns);
      submitProduct(this.scope, weights, q.transposed(), x, SUBTRACT);
      if (gram) solveTriangle(this.scope, gram.transposed(), weights, { upper: true, unit: true });
      submitProduct(this.scope, x, q, weights, { beta: 1 });
    }
    return x.buffer;
  }

  /** The earlier strips' reflectors must have been applied. */
  #factorStrip(strip: Matrix, r: Block, panelWidth: number): Reflector {
    const [q, start] = [Block.of(strip), r.rows - r.columns];
    const triangle = r.part(start, 0);
    for (const { start: first, length } of spans(q.columns, panelWidth)) {
      const [panel, end] = [q.part(0, first, q.rows, length), first + length];
      this.#factorPanel(strip, first, length, triangle.part(first, first));
      this.#reflect({ start: first, q: panel }, q.part(0, end), triangle.part(0, end));
    }
    if (q.columns <= panelWidth) return { start, q };
    const gram = Block.of(this.#zeros(strip, q.columns));
    submitProduct(this.scope, gram, q.transposed(), q, { lower: true });
    return { start, q, gram };
  }

  /** Reflects `c` together with `top`, which lies above it and is zero in the reflector's rows. */
  #reflect({ start, q, gram }: Reflector, c: Block, top: Block): void {
    const weights = top.part(start, 0, q.columns);
    submitProduct(this.scope, weights, q.transposed(), c);
    if (gram) solveTriangle(this.scope, gram, weights, { unit: true });
    submitProduct(this.scope, c, q, weights, SUBTRACT);
  }

  /** The panel becomes its Q. Its chunks are factored at once, and then the stack of their triangles in the same way. */
  #factorPanel(a: Matrix, start: number, width: number, r: Block): void {
    const { factorChunk, factorChunks, combineChunks } = leavesFor(a.type);
    const chunks = Math.ceil(a.shape[0] / CHUNK_ROWS);
    if (chunks === 1) {
      this.scope.submit(factorChunk, { a, r: r.buffer }, { start, width, rStart: r.start });
      return;
    }
    const stack = this.#zeros(a, chunks * width, width);
    this.scope.submit(factorChunks, { a, r: stack }, { start, width, rStart: 0 });
    this.#factorPanel(stack, 0, width, r);
    this.scope.submit(combineChunks, { a, q: stack }, { start, width });
  }

  #zeros(like: Matrix, rows: number, columns = like.shape[1]): Matrix {
    return this.scope.buffer({ name: "a factor of lstsq", type: like.type, shape: [rows, columns] });
  }
}
