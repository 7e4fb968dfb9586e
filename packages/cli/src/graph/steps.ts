import type { NameScope } from "./formulas.js";
import type { KernelTable } from "./kernels.js";
import { LIMITS } from "./limits.js";
import { formatPath, type Place } from "./place.js";
import type { AfterLink, Formula, Loop, Step, TaskStep } from "./plan.js";
import type { LoopEntry, StepEntry, TaskEntry } from "./schema.js";
import { compileOperands, compileParams } from "./task-arguments.js";
import { quote, unknownName } from "./wording.js";

const ZERO: Formula = () => 0;
const ONE: Formula = () => 1;

/** A task with an id. */
interface Named {
  readonly place: Place;
  readonly loops: readonly Loop[];
  readonly awaitedBy: AfterLink[];
}

/** Resolves the names in a graph's tasks and loops. What has a mistake is reported and left out. */
export function compileSteps(entries: StepEntry[], place: Place, scope: NameScope, kernels: KernelTable): Step[] {
  const compiler = new StepCompiler(kernels);
  const steps: Step[] = [];
  compiler.addAll(entries, place, scope, steps);
  compiler.reportUnknownIds();
  return steps;
}

class StepCompiler {
  readonly #kernels: KernelTable;
  readonly #named = new Map<string, Named>();
  readonly #unknownIds: { id: string; place: Place }[] = [];
  #taskCount = 0;

  constructor(kernels: KernelTable) {
    this.#kernels = kernels;
  }

  addAll(entries: StepEntry[] | undefined, place: Place, scope: NameScope, steps: Step[]): void {
    if (!Array.isArray(entries)) return;
    for (const [index, entry] of entries.entries()) {
      const at = place.at(index);
      if (!at.enterable) continue;
      if ("for" in entry || "tasks" in entry) this.#addLoop(entry as LoopEntry, at, scope, steps);
      else this.#addTask(entry as TaskEntry, at, scope, steps);
    }
  }

  /** Waits for the end of the file, to tell a later task from none. */
  reportUnknownIds(): void {
    for (const { id, place } of this.#unknownIds) {
      place.complain(
        this.#named.has(id)
          ? `"after" takes earlier tasks only, and ${quote(id)} does not come before this one`
          : unknownName("task id", id, this.#named.keys()),
      );
    }
  }

  #addLoop(entry: LoopEntry, place: Place, outer: NameScope, steps: Step[]): void {
    if (!place.at("for").enterable || entry.for === undefined) return;
    const ranges = Object.entries(entry.for);
    if (ranges.length === 0) return place.at("for").complain('a loop needs a variable, such as { "i": [0, 10] }');
    let [scope, body] = [outer, steps];
    for (const [variable, bounds] of ranges) {
      const at = place.at("for").at(variable);
      if (scope.loops.length === LIMITS.loopDepth) {
        return at.complainOfKey(`loops are nested deeper than the limit of ${LIMITS.loopDepth}`);
      }
      if (scope.variables.includes(variable)) at.complainOfKey(`an outer loop already uses ${quote(variable)}`);
      const range = at.sound ? scope.formulas(bounds, at, (used) => (used.shapesInnerLoops = true)) : undefined;
      // A loop with a bad range takes no turns, and its body is still checked.
      const [start, end, step = ONE] = range ?? [ZERO, ZERO];
      const variables = [...scope.variables, variable];
      const loop: Loop = {
        kind: "loop",
        place: at,
        variables,
        range: [start, end, step],
        body: [],
        shapesInnerLoops: false,
      };
      body.push(loop);
      [scope, body] = [scope.inside(loop), loop.body];
    }
    this.addAll(entry.tasks, place.at("tasks"), scope, body);
  }

  #addTask(entry: TaskEntry, place: Place, scope: NameScope, steps: Step[]): void {
    const field = <Key extends keyof TaskEntry>(key: Key): TaskEntry[Key] | undefined =>
      place.at(key).sound ? entry[key] : undefined;
    const [id, name, on, urgency] = [field("id"), field("kernel"), field("on"), field("priority")];
    const kernel = name === undefined ? undefined : this.#kernels.find(name, place.at("kernel"));
    const operands = compileOperands(entry, kernel, place.at("buffers"), scope);
    const after = (field("after") ?? []).flatMap((other, index) =>
      this.#link(other, place.at("after").at(index), scope),
    );
    const priority = urgency === undefined ? undefined : scope.formula(urgency, place.at("priority"));
    const awaitedBy = id === undefined ? [] : this.#register(id, place, scope);
    const number = this.#taskCount++;
    if (kernel === undefined) return;

    const body = on === "cpu" ? "cpu" : "gpu";
    if (on && !kernel.bodies[body]) place.at("on").complain(`the kernel ${quote(name)} has no "${body}" body`);
    const { fixedParams, computedParams } = compileParams(entry, kernel, place.at("params"), scope);
    const step: TaskStep = {
      kind: "task",
      place,
      variables: scope.variables,
      id: id ?? `${name}#${number}`,
      kernel,
      operands,
      fixedParams,
      computedParams,
      priority,
      on,
      timeout: entry.timeout,
      after,
      awaitedBy,
    };
    steps.push(step);
  }

  #register(id: string, place: Place, { loops }: NameScope): AfterLink[] {
    const awaitedBy: AfterLink[] = [];
    const first = this.#named.get(id);
    if (first) place.at("id").complain(`duplicate id ${quote(id)}; ${formatPath(first.place.path)} already has it`);
    else this.#named.set(id, { place, loops, awaitedBy });
    return awaitedBy;
  }

  #link(id: string, place: Place, { loops }: NameScope): AfterLink[] {
    const earlier = this.#named.get(id);
    if (earlier === undefined) {
      this.#unknownIds.push({ id, place });
      return [];
    }
    const depth = loops.filter((loop, level) => loop === earlier.loops[level]).length;
    if (!earlier.awaitedBy.some((link) => link.depth === depth)) earlier.awaitedBy.push({ depth });
    return earlier.awaitedBy.filter((link) => link.depth === depth);
  }
}
