import { suggest } from "@millrace/base";
import type { ParamType } from "@millrace/library";
import type { NameScope, Reference } from "./formulas.js";
import { valueProblem } from "./inline-data.js";
import type { GraphKernel } from "./kernels.js";
import type { Place } from "./place.js";
import type { ComputedParam, Operand, TaskStep } from "./plan.js";
import type { TaskEntry, TileEntry } from "./schema.js";
import { quote, unknownName } from "./wording.js";

type Target = Reference & { readonly tile?: Operand["tile"] };

/** Complains of names that the kernel does not take, and of those it needs that no misspelt one stands for. */
function matchNames(
  what: string,
  given: string[],
  known: string[],
  needed: string[],
  place: Place,
  kernel: string,
): void {
  const strangers = given.filter((name) => !known.includes(name));
  const absent = needed.filter((name) => !given.includes(name));
  for (const name of strangers) {
    const candidates = suggest(name, absent) ? absent : known;
    place.at(name).complainOfKey(`for the kernel ${quote(kernel)}: ${unknownName(what, name, candidates)}`);
  }
  for (const name of absent) {
    if (strangers.some((stranger) => suggest(stranger, absent) === name)) continue;
    place.complain(`the kernel ${quote(kernel)} needs the ${what} ${quote(name)}, which is missing`);
  }
}

function compileTarget(entry: string | TileEntry, place: Place, scope: NameScope): Target | undefined {
  const named = typeof entry === "string" ? place : place.at("buffer");
  let reference = scope.reference(typeof entry === "string" ? entry : entry.buffer, named);
  if (reference?.declaration.isFamily && !reference.member) {
    const { name } = reference.declaration;
    reference = named.complain(`${quote(name)} is a family; name one member, such as "${name}[0]"`);
  }
  if (typeof entry === "string") return reference;
  const [shape, at] = [scope.formulas(entry.tile, place.at("tile")), scope.formulas(entry.at, place.at("at"))];
  return reference && shape && at && { ...reference, tile: { shape, at } };
}

/** The operands that have no mistake. Buffer names are checked even where the kernel is unknown. */
export function compileOperands(
  task: TaskEntry,
  kernel: GraphKernel | undefined,
  place: Place,
  scope: NameScope,
): Operand[] {
  if (!place.enterable) return [];
  const given = task.buffers ?? {};
  const slots = Object.entries(kernel?.buffers ?? {}).filter(([, slot]) => slot.access !== "scratch");
  const names = slots.map(([name]) => name);
  if (kernel) matchNames("buffer", Object.keys(given), names, names, place, kernel.name);
  const operands = Object.entries(given).map(([name, entry]) => {
    const at = place.at(name);
    const target = at.sound ? compileTarget(entry, at, scope) : undefined;
    const slot = slots[names.indexOf(name)]?.[1];
    return (
      target &&
      slot && { name, slot, place: at, declaration: target.declaration, member: target.member, tile: target.tile }
    );
  });
  // Filtering over-allocates, which adds up where a million tasks are written out.
  return operands.every((operand) => operand !== undefined)
    ? operands
    : operands.filter((operand) => operand !== undefined);
}

function expressionIn(value: unknown): string | undefined {
  if (typeof value !== "object" || value === null || !("expr" in value)) return undefined;
  const alone = Object.keys(value).every((key) => key === "expr" || key === "description");
  return alone && typeof value.expr === "string" ? value.expr : undefined;
}

function literalProblem(value: unknown, type: ParamType): string | undefined {
  if (type === "json") return undefined;
  if (type === "string") return typeof value === "string" ? undefined : `expected a string, not ${quote(value)}`;
  const problem = valueProblem(value, type);
  return typeof value === "number" ? problem : `${problem}; an expression is written { "expr": "i * 2" }`;
}

export function compileParams(
  task: TaskEntry,
  kernel: GraphKernel,
  place: Place,
  scope: NameScope,
): Pick<TaskStep, "fixedParams" | "computedParams"> {
  const fixedParams: Record<string, unknown> = {};
  const computedParams: ComputedParam[] = [];
  if (!place.enterable) return { fixedParams, computedParams };
  const given = task.params ?? {};
  const known = Object.keys(kernel.params);
  const needed = known.filter((name) => typeof kernel.params[name] === "string");
  matchNames("parameter", Object.keys(given), known, needed, place, kernel.name);

  for (const name of known.filter((key) => Object.hasOwn(given, key))) {
    const param = kernel.params[name];
    const type = typeof param === "string" ? param : param.type;
    const expression = expressionIn(given[name]);
    if (expression !== undefined && type !== "string") {
      const formula = scope.formula(expression, place.at(name).at("expr"));
      if (formula) computedParams.push({ name, type: type === "json" ? "f64" : type, formula });
      continue;
    }
    const problem = literalProblem(given[name], type);
    if (problem) place.at(name).complain(problem);
    else fixedParams[name] = given[name];
  }
  return { fixedParams, computedParams };
}
