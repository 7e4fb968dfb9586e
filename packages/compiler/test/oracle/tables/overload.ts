import { fromHalfBits, toHalfBits } from "@millrace/base";
import { isSame, type Judge } from "../runners/judge.js";
import { decode, type Dispatch, encode, type Scalar, times } from "../runners/runner.js";

// Turns the overloads of one function into a program that applies each to many arguments, and a judge of its results.

export type Element = Scalar | "bool";

/** A scalar, a vector of `rows`, or a matrix. */
export interface Shape {
  readonly element: Element;
  readonly rows: number;
  readonly columns?: number;
}

export interface Overload {
  /** An expression in which `$0`, `$1` and so on stand for the arguments. */
  readonly text: string;
  readonly parameters: readonly Shape[];
  readonly result: Shape;
  /** The scalars of each argument, for each call. Matrices go column by column. */
  readonly calls: readonly number[][][];
  reference(values: number[][]): number[];
  /** How far a scalar of the result may be from the reference. Without it, it is the reference, correctly rounded. */
  error?(values: number[][], result: number, component: number): number;
  /** Whether WGSL allows these arguments in a constant expression, if the result is finite. */
  isConstant?(values: number[][]): boolean;
}

const FLOATS = { f16: { bits: 10, least: -14 }, f32: { bits: 23, least: -126 }, f64: { bits: 52, least: -1022 } };
export type Float = keyof typeof FLOATS;

export const isFloat = (element: Element): element is Float => element in FLOATS;

/** A unit in the last place. */
export function ulp(element: Float, value: number) {
  const { bits, least } = FLOATS[element];
  return 2 ** (Math.max(least, Math.floor(Math.log2(Math.abs(value)))) - bits);
}

export function fit(element: Element, value: number) {
  if (element === "f16") return fromHalfBits(toHalfBits(value));
  if (element === "f32") return Math.fround(value);
  return { bool: Number(Boolean(value)), i32: value | 0, u32: value >>> 0, f64: value }[element];
}

const sizeOf = ({ rows, columns = 1 }: Shape) => rows * columns;
const storedAs = (element: Element) => (element === "bool" ? "u32" : element);

export function typeOf({ element, rows, columns }: Shape) {
  if (columns) return `mat${columns}x${rows}<${element}>`;
  return rows === 1 ? element : `vec${rows}<${element}>`;
}

function componentOf({ rows, columns }: Shape, index: number) {
  if (columns) return `[${Math.floor(index / rows)}][${index % rows}]`;
  return rows === 1 ? "" : `[${index}]`;
}

function literal(element: Element, value: number) {
  if (element === "bool") return String(value === 1);
  return isFloat(element) ? value.toExponential() : String(value);
}

/** How many of an overload's calls are also made in constant expressions. A long run makes more. */
const CONSTANT_CALLS = process.env.PROGRAMS ? 24 : 2;

class Table {
  readonly lines: string[] = [];
  readonly inputs: Partial<Record<Scalar, number[]>> = {};
  readonly outputs: Partial<Record<Scalar, ((value: number) => string | false)[]>> = {};

  /** Invocation `i` makes call `i`. */
  addRuntimeCalls(overload: Overload) {
    const { text, parameters, calls } = overload;
    const values = parameters.map((shape, parameter) => {
      const input = (this.inputs[storedAs(shape.element)] ??= []);
      const loads = times(sizeOf(shape), (index) => {
        const load = `${shape.element}(in_${storedAs(shape.element)}[${input.length} + i])`;
        input.push(...calls.map((call) => call[parameter][index]));
        return load;
      });
      return `${typeOf(shape)}(${loads.join(", ")})`;
    });
    this.#add(`i < ${calls.length}`, "let", text, values, overload, calls);
  }

  addConstantCalls(overload: Overload, turn: number) {
    const { text, parameters, result, reference, isConstant } = overload;
    const calls = overload.calls.filter(
      (call) =>
        (isConstant?.(call) ?? true) &&
        [...call.flat(), ...reference(call).map((value) => fit(result.element, value))].every(Number.isFinite),
    );
    for (let count = 0; count < Math.min(CONSTANT_CALLS, calls.length); count++) {
      const call = calls[(turn + Math.floor((count * calls.length) / CONSTANT_CALLS)) % calls.length];
      // Arguments with no element type are abstract, which has overloads of its own.
      const isAbstract = count === 0 && [result, ...parameters].every(({ element }) => element === "f32");
      const values = parameters.map((shape, parameter) => {
        const name = isAbstract ? typeOf(shape).replace(/<?f32>?/, "") : typeOf(shape);
        return `${name}(${call[parameter].map((value) => literal(shape.element, value)).join(", ")})`;
      });
      this.#add("i == 0", "const", text, values, overload, [call]);
    }
  }

  #add(
    condition: string,
    keyword: string,
    text: string,
    values: string[],
    overload: Overload,
    calls: Overload["calls"],
  ) {
    const { result, parameters, reference, error } = overload;
    const type = storedAs(result.element);
    const output = (this.outputs[type] ??= []);
    const stores = times(sizeOf(result), (index) => {
      const store = `out_${type}[${output.length} + i] = ${type}(result${componentOf(result, index)});`;
      for (const call of calls) {
        const exact = reference(call)[index];
        const [rounded, allowed] = [fit(result.element, exact), error?.(call, exact, index) ?? 0];
        const shown = () => text.replaceAll(/\$(\d)/g, (_, at) => `${typeOf(parameters[at])}(${call[at]})`);
        output.push(
          (value) =>
            !(isSame(value, rounded) || Math.abs(value - exact) <= allowed) &&
            `${keyword} ${shown()}${componentOf(result, index)} is ${value}, not ${rounded}`,
        );
      }
      return store;
    });
    const value = text.replaceAll(/\$(\d)/g, (_, at) => values[at]);
    this.lines.push(`if ${condition} { ${keyword} result: ${typeOf(result)} = ${value}; ${stores.join(" ")} }`);
  }
}

const WORKGROUP_SIZE = 32;

export function tabulate(overloads: readonly Overload[]): [Dispatch, Judge] {
  const table = new Table();
  for (const [turn, overload] of overloads.entries()) {
    table.addRuntimeCalls(overload);
    table.addConstantCalls(overload, turn);
  }
  const outputs = Object.entries(table.outputs).map(([type, checks]) => ({ type: type as Scalar, checks }));
  const arrays = [
    ...Object.entries(table.inputs).map(([type, values]) => ({ name: `in_${type}`, type: type as Scalar, values })),
    ...outputs.map(({ type, checks }) => ({ name: `out_${type}`, type, values: checks.map(() => 77) })),
  ];
  const wgsl = `${arrays.some(({ type }) => type === "f16") ? "enable f16;" : ""}
    ${arrays.map(({ name, type }, at) => `@group(0) @binding(${at}) var<storage, read_write> ${name}: array<${type}>;`).join("\n")}
    @compute @workgroup_size(${WORKGROUP_SIZE}) fn main(@builtin(global_invocation_id) id: vec3u) {
      let i = id.x;
      ${table.lines.join("\n")}
    }`;
  const buffers = Object.fromEntries(arrays.map(({ name, type, values }) => [name, encode(type, values)]));
  const groups = [Math.ceil(Math.max(...overloads.map(({ calls }) => calls.length)) / WORKGROUP_SIZE)];
  const judge: Judge = (results) =>
    outputs.flatMap(({ type, checks }) => {
      const values = decode(type, results[`out_${type}`]);
      return checks.flatMap((check, index) => check(values[index]) || []);
    });
  return [{ wgsl, buffers, groups }, judge];
}

/** Every choice of one value from each list. */
export function combinations(lists: readonly (readonly number[])[]): number[][] {
  return lists.reduce<number[][]>((rows, list) => rows.flatMap((row) => list.map((value) => [...row, value])), [[]]);
}

/** A function of scalars, which WGSL applies to each component of vectors. */
export interface Componentwise {
  readonly text: string;
  /** The values of each argument. It is called with every combination of them. */
  readonly domains: readonly (readonly number[])[];
  reference(...values: number[]): number | boolean;
  error?(result: number, ...values: number[]): number;
  isConstant?(...values: number[]): boolean;
  /** The arguments whose element type is not the function's. */
  readonly elements?: Readonly<Record<number, Element>>;
  /** The arguments that stay scalars beside vectors. */
  readonly scalars?: readonly number[];
  readonly result?: Element;
}

const component = (values: number[][], index: number) => values.map((scalars) => scalars[index] ?? scalars[0]);

/** Its overloads for a scalar and for each width of vector. `$T` in the text is the type of the result. */
export function componentwise(element: Element, entry: Componentwise): Overload[] {
  const { text, domains, reference, error, isConstant, elements = {}, scalars = [] } = entry;
  const all = combinations(domains.map((domain, at) => domain.map((value) => fit(elements[at] ?? element, value))));
  return [1, 2, 3, 4].map((rows) => {
    const parameters = domains.map((_, at) => ({
      element: elements[at] ?? element,
      rows: scalars.includes(at) ? 1 : rows,
    }));
    const result = { element: entry.result ?? element, rows };
    // Scalars try every combination. Vectors need only show that no component is mixed up with another.
    const calls = times(rows === 1 ? all.length : Math.min(all.length, 8), (call) =>
      parameters.map((shape, at) =>
        times(shape.rows, (index) => all[(call * (rows === 1 ? 1 : 37) + 11 * index) % all.length][at]),
      ),
    );
    return {
      text: text.replace("$T", typeOf(result)),
      parameters,
      result,
      calls,
      reference: (values) => times(rows, (index) => Number(reference(...component(values, index)))),
      error: error && ((values, exact, index) => error(exact, ...component(values, index))),
      isConstant:
        isConstant && ((values) => times(rows, (index) => component(values, index)).every((row) => isConstant(...row))),
    };
  });
}
