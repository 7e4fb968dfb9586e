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
import { spans, submitCopy } from "./mosaic.js";

interface Reflector {
  /** Its first row of R. */
  readonly start: number;
  readonly q: Block;
  /** For a single panel it is the identity, and is left out. */
  readonly t?: Block;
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

  /** Returns Q·z, where `z` has a row for each of R's. `z` is overwritten. */
  combine(z: Matrix): Matrix {
    const x = Block.of(this.#zeros(z, this.#reflectors[0].q.rows));
    for (const { start, q, t } of this.#reflectors.toReversed()) {
      const rest = Block.of(z).part(start, 0, q.columns);
      submitProduct(this.scope, rest, q.transposed(), x, SUBTRACT);
      submitProduct(this.scope, x, q, t ? this.#product(t, rest) : rest, { beta: 1 });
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
    return { start, q, t: q.columns > panelWidth ? this.#triangularFactor(q) : undefined };
  }

  /** Inverting is safe here, because the T of a product of reflections is always well conditioned. */
  #triangularFactor(q: Block): Block {
    const size = q.columns;
    const t = this.#zeros(q.buffer, size);
    const ones = this.scope.buffer({ name: "ones", type: t.type, shape: [size], fill: 1 });
    submitCopy(this.scope, Block.of(ones), new Block(t, size, 1, 0, size + 1, false));
    solveTriangle(this.scope, this.#product(q.transposed(), q), Block.of(t), { upper: true, unit: true });
    return Block.of(t);
  }

  /** Reflects `c` together with `top`, which lies above it and is zero in the reflector's rows. */
  #reflect({ start, q, t }: Reflector, c: Block, top: Block): void {
    const weights = top.part(start, 0, q.columns);
    if (t) submitProduct(this.scope, weights, t.transposed(), this.#product(q.transposed(), c));
    else submitProduct(this.scope, weights, q.transposed(), c);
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

  #product(a: Block, b: Block): Block {
    const c = Block.of(this.#zeros(a.buffer, a.rows, b.columns));
    submitProduct(this.scope, c, a, b);
    return c;
  }

  #zeros(like: Matrix, rows: number, columns = like.shape[1]): Matrix {
    return this.scope.buffer({ name: "a factor of lstsq", type: like.type, shape: [rows, columns] });
  }
}
