import type { NameScope } from "./formulas.js";
import type { KernelTable } from "./kernels.js";
import { LIMITS } from "./limits.js";
import { formatPath, type JsonLocation } from "./json-location.js";
import type { AfterDependency, Formula, Loop, Statement, TaskTemplate } from "./plan.js";
import type { LoopEntry, StatementEntry, TaskEntry } from "./schema.js";
import { compileBufferArguments, compileParams } from "./task-arguments.js";
import { quote, unknownName } from "./wording.js";

const ZERO: Formula = () => 0;
const ONE: Formula = () => 1;

/** A task with an id. */
interface NamedTask {
  readonly location: JsonLocation;
  readonly loops: readonly Loop[];
  readonly awaitedBy: AfterDependency[];
}

/** Resolves the names in a graph's tasks and loops. What has a mistake is reported and left out. */
export function compileTasks(
  entries: StatementEntry[],
  location: JsonLocation,
  scope: NameScope,
  kernels: KernelTable,
): Statement[] {
  const compiler = new TaskCompiler(kernels);
  const statements: Statement[] = [];
  compiler.addAll(entries, location, scope, statements);
  compiler.reportUnknownIds();
  return statements;
}

class TaskCompiler {
  readonly #kernels: KernelTable;
  readonly #named = new Map<string, NamedTask>();
  readonly #unknownIds: { id: string; location: JsonLocation }[] = [];
  #taskCount = 0;

  constructor(kernels: KernelTable) {
    this.#kernels = kernels;
  }

  addAll(
    entries: StatementEntry[] | undefined,
    location: JsonLocation,
    scope: NameScope,
    statements: Statement[],
  ): void {
    if (!Array.isArray(entries)) return;
    for (const [index, entry] of entries.entries()) {
      const at = location.at(index);
      if (!at.hasRightKind) continue;
      if ("for" in entry || "tasks" in entry) this.#addLoop(entry as LoopEntry, at, scope, statements);
      else this.#addTask(entry as TaskEntry, at, scope, statements);
    }
  }

  /** Called after the last task, because only then can an id that comes later be told from one that does not exist. */
  reportUnknownIds(): void {
    for (const { id, location } of this.#unknownIds) {
      location.report(
        this.#named.has(id)
          ? `"after" takes earlier tasks only, and ${quote(id)} does not come before this one`
          : unknownName("task id", id, this.#named.keys()),
      );
    }
  }

  #addLoop(entry: LoopEntry, location: JsonLocation, outer: NameScope, statements: Statement[]): void {
    if (!location.at("for").hasRightKind || entry.for === undefined) return;
    const ranges = Object.entries(entry.for);
    if (ranges.length === 0) return location.at("for").report('a loop needs a variable, such as { "i": [0, 10] }');
    let [scope, body] = [outer, statements];
    for (const [variable, bounds] of ranges) {
      const at = location.at("for").at(variable);
      if (scope.loops.length === LIMITS.loopDepth) {
        return at.reportAtKey(`loops are nested deeper than the limit of ${LIMITS.loopDepth}`);
      }
      if (scope.variables.includes(variable)) at.reportAtKey(`an outer loop already uses ${quote(variable)}`);
      if (scope.settings.names.has(variable)) at.reportAtKey(`a setting already has the name ${quote(variable)}`);
      const range = at.isWellFormed ? scope.formulas(bounds, at, (used) => (used.boundsInnerLoops = true)) : undefined;
      // A bad range is replaced by an empty one, so that the names in the loop's body are still checked.
      const [start, end, increment = ONE] = range ?? [ZERO, ZERO];
      const variables = [...scope.variables, variable];
      const loop: Loop = {
        kind: "loop",
        location: at,
        variables,
        range: [start, end, increment],
        body: [],
        boundsInnerLoops: false,
      };
      body.push(loop);
      [scope, body] = [scope.inside(loop), loop.body];
    }
    this.addAll(entry.tasks, location.at("tasks"), scope, body);
  }

  #addTask(entry: TaskEntry, location: JsonLocation, scope: NameScope, statements: Statement[]): void {
    const field = <Key extends keyof TaskEntry>(key: Key): TaskEntry[Key] | undefined =>
      location.at(key).isWellFormed ? entry[key] : undefined;
    const [id, name, on] = [field("id"), field("kernel"), field("on")];
    const kernel = name === undefined ? undefined : this.#kernels.find(name, location.at("kernel"));
    const bufferArguments = compileBufferArguments(entry, kernel, location.at("buffers"), scope);
    const after = (field("after") ?? []).flatMap((other, index) =>
      this.#dependencyOn(other, location.at("after").at(index), scope),
    );
    const [priority, timeout] = (["priority", "timeout"] as const).map((key) =>
      field(key) === undefined ? undefined : scope.formula(entry[key]!, location.at(key)),
    );
    const awaitedBy = id === undefined ? [] : this.#register(id, location, scope);
    const number = this.#taskCount++;
    if (kernel === undefined) return;

    // An agent's name says nothing of the kind of device.
    const body = /(?<=^|\/)(?:cpu$|gpu(?=\d*$))/.exec(on ?? "")?.[0] as "cpu" | "gpu" | undefined;
    if (body && !kernel.bodies[body]) location.at("on").report(`the kernel ${quote(name)} has no "${body}" body`);
    const { fixedParams, computedParams, hasAllParams } = compileParams(entry, kernel, location.at("params"), scope);
    const template: TaskTemplate = {
      kind: "task",
      location,
      variables: scope.variables,
      id: id ?? `${name}#${number}`,
      kernel,
      bufferArguments,
      fixedParams,
      computedParams,
      argumentsVary: computedParams.length > 0 || bufferArguments.some(({ member, tile }) => member ?? tile),
      hasAllParams,
      priority,
      on,
      timeout,
      after,
      awaitedBy,
    };
    statements.push(template);
  }

  #register(id: string, location: JsonLocation, { loops }: NameScope): AfterDependency[] {
    const awaitedBy: AfterDependency[] = [];
    const first = this.#named.get(id);
    if (first) location.at("id").report(`duplicate id ${quote(id)}; ${formatPath(first.location.path)} already has it`);
    else this.#named.set(id, { location, loops, awaitedBy });
    return awaitedBy;
  }

  #dependencyOn(id: string, location: JsonLocation, { loops }: NameScope): AfterDependency[] {
    const earlier = this.#named.get(id);
    if (earlier === undefined) {
      this.#unknownIds.push({ id, location });
      return [];
    }
    const depth = loops.filter((loop, level) => loop === earlier.loops[level]).length;
    if (!earlier.awaitedBy.some((dependency) => dependency.depth === depth)) earlier.awaitedBy.push({ depth });
    return earlier.awaitedBy.filter((dependency) => dependency.depth === depth);
  }
}
