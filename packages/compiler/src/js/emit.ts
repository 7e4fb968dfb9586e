import type { JsKernel } from "../compiled.js";
import { isFloat } from "../ir/evaluate.js";
import type { Assign, Kernel, Register, Statement, Value } from "../ir/ir.js";
import { type Body, writesOf } from "../ir/walk.js";
import { fusedProducts, hoistInvariants } from "./analysis.js";
import { Memories } from "./memory.js";
import { expressionOf, literal, OPERATION_HELPERS } from "./operations.js";
import { registersOf, savedRegisters, type Stage, type Step, Steps } from "./steps.js";
import { exchange, received, send, SUBGROUP_HELPERS } from "./subgroups.js";

const AXES = ["X", "Y", "Z"] as const;

export function emitJs(kernel: Kernel): JsKernel {
  const { workgroupSize, bindings } = kernel;
  const emitter = new Emitter(kernel);
  return { source: emitter.source(), workgroupSize, bindings, alignments: emitter.memories.alignments };
}

function constants(expressions: ReadonlyMap<string, string>): string {
  return [...expressions].map(([name, expression]) => `const ${name} = ${expression};`).join("\n");
}

class Emitter {
  readonly #size: number;
  readonly #invariants: Body;
  readonly #steps: Steps;
  /** Whether there are several steps, so that an invocation stops and goes on again. */
  readonly #isCut: boolean;
  readonly #saved: ReadonlyMap<number, Register>;
  readonly #fused: ReadonlySet<Assign>;
  readonly memories: Memories;
  readonly #variables = new Set(["at", "old"]);

  constructor(private readonly kernel: Kernel) {
    const { invariants, rest } = hoistInvariants(kernel.body);
    this.#size = kernel.workgroupSize.reduce((product, extent) => product * extent);
    this.#invariants = invariants;
    this.#steps = new Steps(rest, kernel.nextId);
    this.#isCut = this.#steps.all.length > 1 || this.#steps.targets.size > 0;
    this.#saved = savedRegisters(this.#steps.all);
    this.#fused = fusedProducts(kernel.body);
    this.memories = new Memories(kernel, this.#isCut ? this.#size : 1, this.#nameOf);
  }

  /**
   * Each workgroup is one call. V8 then optimises a function that is entered often, which gives better code than
   * replacing one long call while it runs.
   */
  source(): string {
    const body = `${this.#body(this.#invariants)}\n${this.#stages(this.#steps.stages)}`;
    const { bound, own } = this.memories;
    const positions = AXES.flatMap((axis) => [`group${axis}`, `groups${axis}`]);
    const names = [...bound.keys(), ...positions];
    const integers = names.filter((name) => !name.startsWith("bound"));
    const saved = [...this.#saved.values()].map(({ id, type }) => {
      return `const saved${id} = new ${isFloat(type) ? "Float64Array" : "Int32Array"}(${this.#size});`;
    });
    return `(() => {
"use strict";${OPERATION_HELPERS}
const waitingFor = new Int32Array(${this.#size});${this.#steps.all.some(({ sends }) => sends) ? SUBGROUP_HELPERS : ""}
${constants(own)}
${saved.join("\n")}
function runWorkgroup(${names.join(", ")}) {
${integers.map((name) => `${name} |= 0;`).join(" ")}
let ${[...this.#variables].join(", ")};
${[...this.memories.zeroing(), this.#isCut ? "waitingFor.fill(0);" : ""].join("\n")}
${body}
}
return (memories, groupsX, groupsY, groupsZ) => {
if (groupsX * groupsY * groupsZ === 0) return;
${constants(bound)}
for (let groupZ = 0; groupZ < groupsZ; groupZ++)
for (let groupY = 0; groupY < groupsY; groupY++)
for (let groupX = 0; groupX < groupsX; groupX++) runWorkgroup(${names.join(", ")});
};
})()`;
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
    const { number, receives, body, sends, next } = step;
    const restored = [...registersOf(step).read.values()].filter(({ id }) => this.#saved.has(id));
    const lines = [
      `if (waitingFor[invocation] !== ${number}) break step;`,
      ...restored.map((to) => `${this.#nameOf(to)} = saved${to.id}[invocation]${to.type === "bool" ? " !== 0" : ""};`),
      receives && `${this.#nameOf(receives.to)} = ${received(receives)};${this.#save(receives)}`,
      this.#body(body),
      sends && send(sends, this.#nameOf),
      `waitingFor[invocation] = ${next};`,
    ];
    const loop = this.#forEachInvocation(`step: {\n${lines.filter(Boolean).join("\n")}\n}\ninvocation++;`);
    return `{\nlet invocation = 0;\n${loop}\n}${sends ? `\n${exchange(sends, next)}` : ""}`;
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

  #body(body: Body): string {
    return body.map((statement) => this.#statement(statement) + this.#save(statement)).join("\n");
  }

  #statement(statement: Statement): string {
    switch (statement.kind) {
      case "assign": {
        const { to, operation, operands } = statement;
        const type = this.#fused.has(statement) ? "f64" : to.type;
        return `${this.#nameOf(to)} = ${expressionOf(operation, type, operands[0].type, operands.map(this.#nameOf))};`;
      }
      case "load":
        return this.memories.load(statement);
      case "store":
        return this.memories.store(statement);
      case "atomic":
        return this.memories.atomic(statement);
      case "if": {
        const { condition, consequent, alternative } = statement;
        const otherwise = alternative.length > 0 ? ` else {\n${this.#body(alternative)}\n}` : "";
        return `if (${this.#nameOf(condition)}) {\n${this.#body(consequent)}\n}${otherwise}`;
      }
      case "block":
      case "loop":
        return `region${statement.label}: ${statement.kind === "loop" ? "for (;;) " : ""}{\n${this.#body(statement.body)}\n}`;
      case "exit": {
        const target = this.#steps.targets.get(statement.label);
        if (target === undefined) return `break region${statement.label};`;
        return `waitingFor[invocation] = ${target}; break step;`;
      }
      default:
        throw new Error(`a ${statement.kind} was left within a step`);
    }
  }
}
