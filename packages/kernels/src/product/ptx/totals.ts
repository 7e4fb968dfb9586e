import { times } from "../../wgsl/text.js";
import { TERMS_IN_RUN } from "../wgsl/staged.js";
import { BYTES, type Frame, SHARED, SIDE, ZERO } from "./frame.js";
import { DEPTH } from "./reader.js";
import { CONSUMERS, RING_BYTES, WARPGROUP } from "./ring.js";

export const SUMS = (SIDE * SIDE) / (CONSUMERS * WARPGROUP);
export const TOTALS_BYTES = SIDE * SIDE * BYTES.f32;

const STAGES_IN_RUN = TERMS_IN_RUN / DEPTH;
const VECTOR_BYTES = 4 * BYTES.f32;

/**
 * A consumer's sums. As in the plain kernels they start afresh after each run of terms, so that their error stays small
 * at any length. The total of the earlier runs waits in shared memory, since the registers are full.
 */
export class Totals {
  readonly sums: readonly string[];

  constructor(private readonly frame: Frame) {
    this.sums = times(SUMS, () => frame.code.register("b32"));
  }

  clear(): void {
    for (const sum of this.sums) this.frame.code.emit("mov.f32", sum, ZERO.f32);
    this.#store();
  }

  /** If a run ends with this stage, does what `complete` emits, and puts the sums aside. */
  endStage(stage: string, complete: () => void = () => {}): void {
    const { code } = this.frame;
    code.when(code.test(code.compute("and.b32", stage, STAGES_IN_RUN - 1), "eq", STAGES_IN_RUN - 1), () => {
      complete();
      this.addEarlierRuns();
      this.#store();
      for (const sum of this.sums) code.emit("mov.f32", sum, ZERO.f32);
    });
  }

  addEarlierRuns(): void {
    const { code } = this.frame;
    this.#eachVector((sums, place) => {
      const earlier = sums.map(() => code.register("b32"));
      code.emit("ld.shared.v4.f32", earlier, place);
      sums.forEach((sum, i) => code.update("add.rn.f32", sum, earlier[i]));
    });
  }

  #store(): void {
    this.#eachVector((sums, place) => this.frame.code.emit("st.shared.v4.f32", place, sums));
  }

  #eachVector(visit: (sums: string[], place: string) => void): void {
    const { code, thread } = this.frame;
    const own = code.compute("mad.lo.u32", thread, VECTOR_BYTES, code.compute("mov.u32", SHARED));
    for (let i = 0; i < SUMS / 4; i++) {
      visit(this.sums.slice(4 * i, 4 * i + 4), `[${own}+${RING_BYTES + i * CONSUMERS * WARPGROUP * VECTOR_BYTES}]`);
    }
  }
}
