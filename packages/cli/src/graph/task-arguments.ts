import { suggest } from "@millrace/base";
import { checkTask, type ParamType, type Slot } from "@millrace/library";
import { expressionIn, type NameScope, type Reference } from "./formulas.js";
import { type GraphKernel, typeOfParam } from "./graph-kernel.js";
import type { JsonLocation } from "./json-location.js";
import { literalParam, overflowProblem } from "./numbers.js";
import type { ComputedParam, BufferArgument, TaskTemplate, TileTemplate } from "./plan.js";
import type { TaskEntry, TileEntry } from "./schema.js";
import { quote, unknownName } from "./wording.js";

type Target = Reference & { readonly tile?: TileTemplate };

/** Reports unknown and missing names. A misspelt name is one mistake, so the name that it resembles is not missing. */
function matchNames(
  what: string,
  given: string[],
  known: string[],
  needed: string[],
  location: JsonLocation,
  kernel: string,
): void {
  const unknown = given.filter((name) => !known.includes(name));
  const absent = needed.filter((name) => !given.includes(name));
  for (const name of unknown) {
    const candidates = suggest(name, absent) ? absent : known;
    location.at(name).reportAtKey(`for the kernel ${quote(kernel)}: ${unknownName(what, name, candidates)}`);
  }
  for (const name of absent) {
    if (unknown.some((other) => suggest(other, absent) === name)) continue;
    location.report(`the kernel ${quote(kernel)} needs the ${what} ${quote(name)}, which is missing`);
  }
}

function compileTarget(entry: string | TileEntry, location: JsonLocation, scope: NameScope): Target | undefined {
  const named = typeof entry === "string" ? location : location.at("buffer");
  let reference = scope.reference(typeof entry === "string" ? entry : entry.buffer, named);
  if (reference?.declaration.isFamily && !reference.member) {
    const { name } = reference.declaration;
    reference = named.report(`${quote(name)} is a family; name one member, such as "${name}[0]"`);
  }
  if (typeof entry === "string") return reference;
  const [shape, at] = [scope.formulas(entry.tile, location.at("tile")), scope.formulas(entry.at, location.at("at"))];
  let halo: TileTemplate["halo"];
  if (entry.halo !== undefined) {
    const place = location.at("halo");
    halo = Array.isArray(entry.halo) ? compileList(entry.halo, place, scope) : scope.formula(entry.halo, place);
    if (halo === undefined) return undefined;
  }
  return reference && shape && at && { ...reference, tile: { shape, at, halo, edge: entry.edge } };
}

/** A task may leave out an optional input, and some of a built-in's results, but not all of them. */
function neededSlots({ isBuiltIn }: GraphKernel, slots: readonly [string, Slot][], given: object): string[] {
  const results = slots.flatMap(([name, { access, shape }]) => (isBuiltIn && access === "write" && shape ? name : []));
  const spared = results.some((name) => Object.hasOwn(given, name)) ? results : results.slice(1);
  return slots.flatMap(([name, { optional }]) => (optional || spared.includes(name) ? [] : name));
}

/** Returns the arguments that have no mistake. Buffer names are checked even where the kernel is unknown. */
export function compileBufferArguments(
  task: TaskEntry,
  kernel: GraphKernel | undefined,
  location: JsonLocation,
  scope: NameScope,
): BufferArgument[] {
  if (!location.hasRightKind) return [];
  const given = task.buffers ?? {};
  const slots = Object.entries(kernel?.buffers ?? {}).filter(([, slot]) => slot.access !== "scratch");
  const names = slots.map(([name]) => name);
  if (kernel) matchNames("buffer", Object.keys(given), names, neededSlots(kernel, slots, given), location, kernel.name);
  const bufferArguments = Object.entries(given).map(([name, entry]) => {
    const at = location.at(name);
    const target = at.isWellFormed ? compileTarget(entry, at, scope) : undefined;
    const slot = slots[names.indexOf(name)]?.[1];
    return (
      target &&
      slot && { name, slot, location: at, declaration: target.declaration, member: target.member, tile: target.tile }
    );
  });
  // `filter` returns an array with spare capacity, which adds up where a million tasks are written out.
  return bufferArguments.every((argument) => argument !== undefined)
    ? bufferArguments
    : bufferArguments.filter((argument) => argument !== undefined);
}

/** A value for each axis. */
function compileList(value: unknown, location: JsonLocation, scope: NameScope): ComputedParam["formula"] | undefined {
  const isExpression = (item: unknown): boolean =>
    typeof item === "number" || typeof item === "string" || expressionIn(item) !== undefined;
  if (!Array.isArray(value) || !value.every(isExpression)) {
    return location.report(`expected a list with a number or an expression for each axis, not ${quote(value)}`);
  }
  const formulas = scope.formulas(value, location);
  return formulas && ((counters) => formulas.map((formula) => formula(counters)));
}

function literalProblem({ kernel }: GraphKernel, name: string, type: ParamType, given: unknown): string | undefined {
  const value = literalParam(given, type);
  const problems = kernel ? checkTask(kernel, {}, { [name]: value }) : [];
  const refusal = problems.find((each) => each.about === "param" && each.name === name);
  const problem = refusal?.message ?? (type === "json" ? undefined : overflowProblem(given, type));
  const mayBeExpression = problem && typeof value !== "number" && type !== "string";
  return mayBeExpression ? `${problem}; an expression is written { "expr": "i * 2" }` : problem;
}

/** Literal values are checked here, once, even in a loop that takes no turns. */
export function compileParams(
  task: TaskEntry,
  kernel: GraphKernel,
  location: JsonLocation,
  scope: NameScope,
): Pick<TaskTemplate, "fixedParams" | "computedParams" | "hasAllParams"> {
  const fixedParams: Record<string, unknown> = {};
  const computedParams: ComputedParam[] = [];
  if (!location.hasRightKind) return { fixedParams, computedParams, hasAllParams: false };
  const given = task.params ?? {};
  const known = Object.keys(kernel.params);
  const needed = known.filter((name) => typeof kernel.params[name] === "string");
  matchNames("parameter", Object.keys(given), known, needed, location, kernel.name);

  const names = known.filter((key) => Object.hasOwn(given, key));
  for (const name of names) {
    const type = typeOfParam(kernel.params[name]);
    const expression = expressionIn(given[name]);
    const isList = kernel.call !== undefined && type === "json";
    if (isList || (expression !== undefined && type !== "string")) {
      const at = location.at(name);
      const formula = isList ? compileList(given[name], at, scope) : scope.formula(expression!, at.at("expr"));
      if (formula) computedParams.push({ name, type, formula });
      continue;
    }
    const problem = literalProblem(kernel, name, type, given[name]);
    if (problem) location.at(name).report(problem);
    else fixedParams[name] = literalParam(given[name], type);
  }
  const hasAllParams = Object.keys(fixedParams).length + computedParams.length === names.length;
  return { fixedParams, computedParams, hasAllParams };
}
