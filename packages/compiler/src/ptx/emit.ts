import type { PtxKernel, PtxOptions } from "../compiled.js";
import { CompileError } from "../errors.js";
import { Builder } from "../ir/builder.js";
import type { If, Kernel, OwnMemory, Statement, Value } from "../ir/ir.js";
import { type Body, readsOf, visit } from "../ir/walk.js";
import { ARGUMENTS, Arguments, WIDEST_ACCESS } from "./arguments.js";
import { Assembly } from "./assembly.js";
import { hoistLoads } from "./hoist-loads.js";
import { hasSubgroups, inLockStep } from "./lock-step.js";
import { expandMath } from "./math/expand.js";
import { declareMemory, emitAtomic, emitLoad, emitStore, paddedBytes, zeroWorkgroupMemory } from "./memory.js";
import { emitOperation } from "./operations.js";
import { speculate } from "./speculate.js";
import { combineLanes, emitExchange, findLanes, type Lanes } from "./subgroups.js";

/** The first PTX with all that is used here. It came with CUDA 9.0. */
const VERSION = "6.0";

export function emitPtx(kernel: Kernel, options: Pick<PtxOptions, "capability" | "byValue">): PtxKernel {
  const { workgroupSize, memories } = kernel;
  const args = new Arguments(kernel.bindings, options.byValue ?? []);
  const invocations = workgroupSize[0] * workgroupSize[1] * workgroupSize[2];
  checkLimits(kernel, invocations, args.bytes);

  const b = new Builder(kernel.nextId);
  const invocation = localIndex(b, kernel);
  const lanes = findLanes(b, invocation, invocations);
  zeroWorkgroupMemory(b, kernel, invocation, invocations);
  const straightened = hoistLoads(speculate(b, kernel.body));
  const mayDiverge = kernel.allowsDivergentSubgroups && kernel.body.some(hasSubgroups);
  const body = [...b.statements, ...(mayDiverge ? b.collect(() => inLockStep(b, straightened)) : straightened)];

  const code = new Assembly(args);
  new Emitter(code, b, lanes, body).write(body);
  const ptx = [
    `.version ${VERSION}`,
    // The older target would run on later cards too, but would keep them from scheduling a warp's lanes separately.
    `.target sm_${options.capability >= 70 ? 70 : 60}`,
    ".address_size 64",
    ...memories.filter(({ space }) => space === "constant").map(declareMemory),
    `.visible .entry main(.param .align ${WIDEST_ACCESS} .b8 ${ARGUMENTS}[${args.bytes}])`,
    // This keeps the assembler from using more registers than a workgroup of this size can have.
    `.reqntid ${workgroupSize.join(", ")}`,
    "{",
    ...memories.filter(({ space }) => space !== "constant").map(declareMemory),
    code.toString(),
    "  ret;",
    "}\n",
  ].join("\n");
  return { ptx, workgroupSize, argumentBytes: args.bytes, bindings: args.bindings };
}

function checkLimits({ workgroupSize, memories }: Kernel, invocations: number, argumentBytes: number): void {
  const bytesIn = (space: OwnMemory["space"]): number =>
    memories.reduce((sum, memory) => sum + (memory.space === space ? paddedBytes(memory) : 0), 0);
  const limits = [
    [invocations, 1024, "invocations in a workgroup"],
    [workgroupSize[2], 64, "invocations along a workgroup's z axis"],
    [bytesIn("workgroup"), 48 * 1024, "bytes of workgroup memory"],
    [bytesIn("private"), 512 * 1024, "bytes of arrays in each invocation"],
    [argumentBytes, 4096, "bytes of arguments"],
  ] as const;
  for (const [needed, limit, what] of limits) {
    if (needed <= limit) continue;
    throw new CompileError(`The shader needs ${needed} ${what}, and CUDA allows ${limit}.`, 1, "unsupported");
  }
}

/** `local_invocation_index`, which is also the order in which the card makes threads into warps. */
function localIndex(b: Builder, { workgroupSize: [width, height] }: Kernel): Value {
  const [x, y, z] = ([0, 1, 2] as const).map((axis): Value => ({ kind: "position", type: "u32", name: "local", axis }));
  return b.op("add", x, b.op("mul", b.op("add", y, b.op("mul", z, height)), width));
}

/** Turns statements into instructions, and structured control flow into branches. */
class Emitter {
  readonly #code: Assembly;
  readonly #b: Builder;
  readonly #lanes: Lanes;
  readonly #read = new Set<number>();
  /** Where each region ends. */
  readonly #ends = new Map<number, string>();
  #mayFuse = true;

  constructor(code: Assembly, b: Builder, lanes: Lanes, whole: Body) {
    this.#code = code;
    this.#b = b;
    this.#lanes = lanes;
    visit(whole, (statement) => {
      for (const value of readsOf(statement)) if (value.kind === "register") this.#read.add(value.id);
    });
  }

  write(body: Body): void {
    for (const statement of body) this.#statement(statement);
  }

  #statement(statement: Statement): void {
    const code = this.#code;
    switch (statement.kind) {
      case "assign": {
        const expansion = expandMath(this.#b, statement);
        return expansion ? this.#exactly(expansion) : emitOperation(code, statement, this.#mayFuse);
      }
      case "load":
        return emitLoad(code, statement);
      case "store":
        return emitStore(code, statement);
      case "atomic":
        return emitAtomic(code, statement, this.#read.has(statement.to.id));
      case "barrier":
        // With no count, it waits for every thread that has not exited.
        return code.emit("bar.sync", 0);
      case "subgroup":
        if (!statement.combine) return emitExchange(code, statement, this.#lanes);
        return this.write(this.#b.collect(() => combineLanes(this.#b, statement, this.#lanes)));
      case "if":
        return this.#if(statement);
      case "block":
      case "loop": {
        const [start, end] = [code.label(), code.label()];
        this.#ends.set(statement.label, end);
        if (statement.kind === "loop") code.place(start);
        this.write(statement.body);
        if (statement.kind === "loop") code.emit("bra", start);
        return code.place(end);
      }
      case "exit":
        return code.emit("bra", this.#ends.get(statement.label)!);
    }
  }

  /** The math functions keep track of their rounding errors, so they must be rounded just as they are written. */
  #exactly(body: Body): void {
    const outer = this.#mayFuse;
    this.#mayFuse = false;
    this.write(body);
    this.#mayFuse = outer;
  }

  #if({ condition, consequent, alternative }: If): void {
    const code = this.#code;
    const otherwise = code.label();
    const end = alternative.length > 0 ? code.label() : otherwise;
    code.emit(`@!${code.operand(condition)} bra`, otherwise);
    this.write(consequent);
    if (alternative.length > 0) {
      code.emit("bra", end);
      code.place(otherwise);
      this.write(alternative);
    }
    code.place(end);
  }
}
