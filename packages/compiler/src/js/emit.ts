import type { JsKernel } from "../compiled.js";
import { isFloat, isInteger } from "../ir/evaluate.js";
import type { Kernel, Load, Register, Statement, Value } from "../ir/ir.js";
import { type Body, writesOf } from "../ir/walk.js";
import { findReachedTogether } from "../passes/uniformity.js";
import { hoistInvariants, selfCheckingLoads } from "./analysis.js";
import { Definitions } from "./definitions.js";
import { Expressions } from "./expressions.js";
import { Memories } from "./memory.js";
import { findRunOnce, meetsOthers } from "./once.js";
import { literal, OPERATION_HELPERS } from "./operations.js";
import { rewriteForV8 } from "./rewrites.js";
import { canLeave, registersOf, savedRegisters, type Stage, type Step, Steps } from "./steps.js";
import { exchange, received, send, SUBGROUP_HELPERS } from "./subgroups.js";

const AXES = ["X", "Y", "Z"] as const;

export function emitJs(kernel: Kernel): JsKernel {
  const { workgroupSize, bindings } = kernel;
  const emitter = new Emitter(rewriteForV8(kernel));
  return { source: emitter.source(), workgroupSize, bindings, alignments: emitter.memories.alignments };
}

function constants(expressions: ReadonlyMap<string, string>): string {
  return [...expressions].map(([name, expression]) => `const ${name} = ${expression};`).join("\n");
}

function leaveAlone(nextStep: number): string {
  return `waitingFor[invocation] = ${nextStep}; break step;`;
}

function leaveTogether(nextStep: number): string {
  return `waitingFor.fill(${nextStep}); break once;`;
}

class Emitter {
  readonly #size: number;
  readonly #definitions: Definitions;
  readonly #invariants: Body;
  readonly #steps: Steps;
  /** Whether there are several steps, so that an invocation stops and goes on again. */
  readonly #isCut: boolean;
  readonly #saved: ReadonlyMap<number, Register>;
  readonly #expressions: Expressions;
  #unguarded: ReadonlySet<Load> = new Set();
  readonly memories: Memories;
  readonly #variables = new Set(["at", "old"]);

  constructor(private readonly kernel: Kernel) {
    const definitions = (this.#definitions = new Definitions(kernel.body));
    const { invariants, rest } = hoistInvariants(kernel.body, definitions);
    this.#size = kernel.workgroupSize.reduce((product, extent) => product * extent);
    this.#invariants = invariants;
    const runOnce = rest.some(meetsOthers) ? findRunOnce(rest, findReachedTogether(kernel)) : new Set<Statement>();
    this.#steps = new Steps(rest, kernel.nextId, runOnce);
    this.#isCut = this.#steps.all.length > 1 || this.#steps.targets.size > 0 || runOnce.size > 0;
    this.#saved = savedRegisters(this.#steps.all);
    this.#expressions = new Expressions(kernel.body, definitions, this.#saved, this.#nameOf);
    this.memories = new Memories(kernel, this.#isCut ? this.#size : 1, this.#nameOf);
  }

  /**
   * Each workgroup is one call. V8 then optimises a function that is entered often, which gives better code than
   * replacing one long call while it runs.
   *
   * A load is quickest if only its typed array checks the index, but once one index has been out of bounds V8 makes that
   * load several times slower. So the kernel starts without such guards, and changes to a function that has them after
   * its first miss. Both give the same results.
   */
  source(): string {
    const guarded = this.#workgroup();
    this.#unguarded = selfCheckingLoads(this.kernel.body, this.#definitions);
    const unguarded = this.#unguarded.size > 0 ? this.#workgroup() : undefined;
    const { views, lengths, own } = this.memories;
    const integers = [...lengths.keys(), ...AXES.flatMap((axis) => [`group${axis}`, `groups${axis}`])];
    const names = [...views.keys(), ...integers].join(", ");
    const start = `${integers.map((name) => `${name} |= 0;`).join(" ")}\nlet ${[...this.#variables].join(", ")};`;
    const declare = (name: string, body: string): string => `function ${name}(${names}) {\n${start}\n${body}\n}`;
    const saved = [...this.#saved.values()].map(({ id, type }) => {
      return `const saved${id} = new ${isFloat(type) ? "Float64Array" : "Int32Array"}(${this.#size});`;
    });
    return `(() => {
"use strict";${OPERATION_HELPERS}
const waitingFor = new Int32Array(${this.#size});${this.#steps.all.some(({ sends }) => sends) ? SUBGROUP_HELPERS : ""}
${[constants(own), ...saved].join("\n")}
${declare("guarded", guarded)}
${unguarded ? declare("unguarded", unguarded) : ""}
let runWorkgroup = ${unguarded ? "unguarded" : "guarded"};
const missed = () => (runWorkgroup = guarded, 0);
return (memories, groupsX, groupsY, groupsZ) => {
if (groupsX * groupsY * groupsZ === 0) return;
${constants(new Map([...views, ...lengths]))}
for (let groupZ = 0; groupZ < groupsZ; groupZ++)
for (let groupY = 0; groupY < groupsY; groupY++)
for (let groupX = 0; groupX < groupsX; groupX++) runWorkgroup(${names});
};
})()`;
  }

  #workgroup(): string {
    const [invariants, stages] = [this.#body(this.#invariants), this.#stages(this.#steps.stages)];
    const reset = [...this.memories.zeroing(), ...(this.#isCut ? ["waitingFor.fill(0);"] : [])];
    return [...reset, invariants, this.#earlyUses(), stages].join("\n");
  }

  /**
   * V8 computes and unpacks a value where it is first used, and moves that work out of only the simplest loops. So all
   * that the invocations share is used once before them.
   */
  #earlyUses(): string {
    const { views, lengths } = this.memories;
    const computed = this.#invariants.filter((statement) => !this.#expressions.isAbsorbed(statement)).flatMap(writesOf);
    const integers = [...lengths.keys(), ...computed.filter(({ type }) => isInteger(type)).map(this.#nameOf)];
    const floats = computed.filter(({ type }) => isFloat(type)).map(this.#nameOf);
    return [
      ...integers.map((name) => `scratchI32[0] = ${name};`),
      ...[...floats, ...[...views.keys()].map((name) => `${name}[0]`)].map((value) => `scratchF64[0] = ${value};`),
    ].join(" ");
  }

  readonly #nameOf = (value: Value): string => {
    if (value.kind === "constant") return literal(value);
    if (value.kind === "length") return this.memories.length(value.memory);
    if (value.kind === "position") {
      return value.name === "local" && this.kernel.workgroupSize[value.axis] === 1
        ? "0"
        : value.name + AXES[value.axis];
    }
    this.#variables.add(`r${value.id}`);
    return `r${value.id}`;
  };

  #stages(stages: readonly Stage[]): string {
    const texts = stages.map((stage) => {
      if (stage.kind === "repeat")
        return `while (waitingFor.includes(${stage.first})) {\n${this.#stages(stage.stages)}\n}`;
      return this.#isCut ? this.#step(stage) : this.#forEachInvocation(this.#body(stage.body));
    });
    return texts.join("\n");
  }

  #step(step: Step): string {
    const { number, once, receives, body, sends, next } = step;
    const isTogether = once.length > 0;
    const staysTogether = isTogether && !body.some(canLeave);
    const restored = [...registersOf(step).read.values()].filter(({ id }) => this.#saved.has(id));
    const lines = [
      !isTogether && `if (waitingFor[invocation] !== ${number}) break step;`,
      ...restored.map((to) => `${this.#nameOf(to)} = saved${to.id}[invocation]${to.type === "bool" ? " !== 0" : ""};`),
      receives && `${this.#nameOf(receives.to)} = ${received(receives)};${this.#save(receives)}`,
      this.#body(body),
      sends && send(sends, this.#nameOf),
      !staysTogether && `waitingFor[invocation] = ${next};`,
    ].filter(Boolean);
    return [
      isTogether ? `once: if (waitingFor[0] === ${number}) {\n${this.#body(once, leaveTogether)}` : "{",
      "let invocation = 0;",
      lines.length > 0 && this.#forEachInvocation(`step: {\n${lines.join("\n")}\n}\ninvocation++;`),
      staysTogether && `waitingFor.fill(${next});`,
      sends && exchange(sends, next),
      "}",
    ]
      .filter(Boolean)
      .join("\n");
  }

  #forEachInvocation(body: string): string {
    const loops = AXES.map((axis, place) => {
      const extent = this.kernel.workgroupSize[place];
      return extent === 1 ? "" : `for (let local${axis} = 0; local${axis} < ${extent}; local${axis}++) `;
    });
    return `${loops.toReversed().join("")}{\n${body}\n}`;
  }

  /** Copies what a statement has assigned to where later steps will look for it. */
  #save(statement: Statement): string {
    const saved = writesOf(statement).filter(({ id }) => this.#saved.has(id));
    return saved
      .map((to) => ` saved${to.id}[invocation] = ${this.#nameOf(to)}${to.type === "bool" ? " ? 1 : 0" : ""};`)
      .join("");
  }

  #body(body: Body, leave = leaveAlone): string {
    const written = body.filter((statement) => !this.#expressions.isAbsorbed(statement));
    return written.map((statement) => this.#statement(statement, leave) + this.#save(statement)).join("\n");
  }

  #statement(statement: Statement, leave: typeof leaveAlone): string {
    switch (statement.kind) {
      case "assign":
        return `${this.#nameOf(statement.to)} = ${this.#expressions.of(statement)};`;
      case "load":
        return this.#unguarded.has(statement) ? this.memories.unguardedLoad(statement) : this.memories.load(statement);
      case "store":
        return this.memories.store(statement);
      case "atomic":
        return this.memories.atomic(statement);
      case "if": {
        const { condition, consequent, alternative } = statement;
        const otherwise = alternative.length > 0 ? ` else {\n${this.#body(alternative, leave)}\n}` : "";
        return `if (${this.#expressions.operand(condition)}) {\n${this.#body(consequent, leave)}\n}${otherwise}`;
      }
      case "block":
      case "loop":
        return `region${statement.label}: ${statement.kind === "loop" ? "for (;;) " : ""}{\n${this.#body(statement.body)}\n}`;
      case "exit": {
        const target = this.#steps.targets.get(statement.label);
        return target === undefined ? `break region${statement.label};` : leave(target);
      }
      default:
        throw new Error(`a ${statement.kind} was left within a step`);
    }
  }
}
