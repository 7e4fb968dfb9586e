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
import { solveTriangle, SUBTRACT } from "../triangular/solve.js";
import { CHUNK_ROWS } from "./conventions.js";
import { leavesFor } from "./leaves.js";
import { spans } from "./mosaic.js";

interface Reflector {
  /** The band's column at which it starts, which is also its first row of R. */
  readonly start: number;
  readonly q: Block;
  /** The lower triangle of QᵀQ. A single panel needs none, because its Q is orthonormal. */
  readonly gram?: Block;
}

export class Band {
  /** R, in strips that end at the diagonal. */
  readonly r: Matrix[] = [];
  readonly #reflectors: Reflector[] = [];
  #columns = 0;

  /** Factors the strips, and overwrites them. */
  constructor(
    private readonly scope: ExpandScope,
    strips: readonly Matrix[],
    panelWidth: number,
  ) {
    for (const strip of strips) this.#append(strip, panelWidth);
  }

  /** Returns the rows of Qᵀ·c that lie beside R. `c` is overwritten. */
  project(c: Matrix, rows = this.#columns): Matrix {
    const top = this.#zeros(c, rows);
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

  #append(strip: Matrix, panelWidth: number): void {
    const [q, start] = [Block.of(strip), this.#columns];
    const r = this.project(strip, start + q.columns);
    for (const { start: first, length } of spans(q.columns, panelWidth)) {
      const [end, corner] = [first + length, Block.of(r).part(start, 0)];
      this.#factorPanel(strip, first, length, corner.part(first, first));
      if (end === q.columns) break;
      this.#reflect({ start: first, q: q.part(0, first, q.rows, length) }, q.part(0, end), corner.part(0, end));
    }
    const gram = q.columns > panelWidth ? Block.of(this.#zeros(strip, q.columns)) : undefined;
    if (gram) submitProduct(this.scope, gram, q.transposed(), q, { lower: true });
    this.#reflectors.push({ start, q, gram });
    this.r.push(r);
    this.#columns += q.columns;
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
