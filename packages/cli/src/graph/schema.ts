import { ELEMENT_TYPES } from "@millrace/base";
import * as z from "zod";
import { LIMITS } from "./limits.js";

export const NAME_PATTERN = "[A-Za-z_][A-Za-z0-9_-]*";

export type Expression = number | string | { readonly expr: string };

const description = z.string().optional().describe("A note for people. It has no effect.");

/** An object that refuses unknown keys. The issue's message is the list of known keys, from which `checkForm` suggests one. */
function object<Shape extends z.ZodRawShape>(
  shape: Shape,
): z.ZodObject<Shape & { description: typeof description }, z.core.$strict> {
  const whole = { ...shape, description };
  return z.strictObject(whole, {
    error: (issue) => (issue.code === "unrecognized_keys" ? Object.keys(whole).join(" ") : undefined),
  });
}

const name = z
  .string()
  .max(LIMITS.nameLength)
  .regex(
    new RegExp(`^${NAME_PATTERN}$`),
    'a name starts with a letter or "_", and has only letters, digits, "_" and "-"',
  );
const identifier = (what: string): z.ZodString =>
  z.string().regex(/^[A-Za-z_]\w*$/, `${what} has only letters, digits and "_"`);
const path = z.string().min(1);
const elementType = z.enum(ELEMENT_TYPES);
const paramType = z.enum(["f32", "i32", "u32", "f64", "string", "json"]);
const code = z.union([z.string(), z.array(z.string())]);
const longExpression = object({ expr: z.string() }).meta({ id: "longExpression" });
const numberOrText = (number: z.ZodNumber): z.ZodType<Expression> => z.union([number, z.string(), longExpression]);
const expression = numberOrText(z.number()).meta({
  id: "expression",
  description: 'A number, or arithmetic over settings, sizes and loop variables, such as "n * x.shape[0] + i".',
});
const float = numberOrText(z.number()).meta({
  id: "float",
  description: 'A number, an expression, "NaN", "Infinity" or "-Infinity".',
});
// The bounds are only for editors. They are checked after evaluation, where numbers and expressions are alike.
const size = numberOrText(z.number().meta({ type: "integer", minimum: 0 })).meta({
  id: "size",
  description: 'A whole number, or arithmetic over settings and sizes, such as "2 * x.shape[0]".',
});
const kernelExpression = numberOrText(z.number()).meta({
  id: "kernelExpression",
  description: 'A number, or arithmetic over settings, slots and parameters, such as "ceil(c.shape[1] / 16)".',
});

const buffer = object({
  type: elementType.optional().describe("The element type. Default: the file's own, or else f32."),
  shape: z.array(size).max(LIMITS.axes).optional().describe("The extent of each axis; row-major."),
  data: z
    .union([z.array(z.unknown()), z.number(), z.string(), longExpression])
    .optional()
    .describe("The values: a flat list, or lists nested by axis."),
  fill: float.optional().describe("The value of every element. Default 0."),
  file: path.optional().describe("An array file, relative to this one. In a family, {i} is the member's index."),
  key: z.string().min(1).optional().describe("Which array of the file, if it has several. It may hold {i} too."),
  count: size.optional().describe('Makes a family of buffers, used as "x[i]".'),
});

const slot = object({
  access: z.enum(["read", "write", "readwrite", "commute", "accumulate", "scratch"]),
  type: z
    .union([elementType, z.array(elementType).min(1)])
    .describe("An element type, or a list of those that it takes."),
  atomic: z.boolean().optional().describe("Declares the buffer in WGSL as an array of atomics."),
  vector: z.literal(4).optional().describe("Declares the buffer in WGSL as an array of vec4."),
  reduce: z
    .union([z.enum(["sum", "min", "max"]), object({ init: z.string(), combine: z.string() })])
    .optional()
    .describe("How an accumulate buffer is merged: by name, or by two kernels of this file."),
  shape: z
    .array(kernelExpression)
    .max(LIMITS.axes)
    .optional()
    .describe('The extents that its buffer must have, such as ["m", "k + 1"]; or the size of a scratch buffer.'),
});

const kernel = object({
  buffers: z.record(name, slot).describe("The buffers that each task passes, and how they are used."),
  params: z.record(name, z.union([paramType, object({ type: paramType, default: z.unknown().optional() })])).optional(),
  cpu: object({
    module: path.describe("A JavaScript module, relative to this file."),
    export: z.string().optional().describe('The function to call. Default "default".'),
  }).optional(),
  gpu: object({
    each: z.string().optional().describe("Runs the statements once for each index i of this buffer."),
    workgroups: z.array(kernelExpression).min(1).max(3).optional().describe("Runs a whole shader on this grid."),
    wgsl: code.optional().describe("The code, as one string or a list of lines."),
    file: path.optional().describe("A file that holds the code, in place of wgsl."),
    header: code.optional().describe("Functions and constants for the statements to use."),
    canFail: z.boolean().optional(),
    entryPoint: z.string().optional().describe('The function of a whole shader to run. Default "main".'),
    constants: z
      .record(z.string(), z.union([z.number(), z.boolean(), z.string(), longExpression]))
      .optional()
      .describe("Values for override declarations, by name or by id."),
    bindings: z
      .record(name, z.array(z.int().min(0)).min(2).max(2))
      .optional()
      .describe("For a buffer, the [group, binding] of its variable, where their names differ."),
  }).optional(),
  cuda: object({
    source: code.optional().describe("CUDA C++, as one string or a list of lines. It needs NVRTC."),
    ptx: code.optional().describe("PTX, as one string or a list of lines."),
    file: path.optional().describe("A file that holds the code: PTX if its name ends in .ptx, and otherwise CUDA C++."),
    entry: z.string().min(1).describe("The name of the kernel's function."),
    grid: z.array(kernelExpression).min(1).max(3).describe("The number of blocks along each axis."),
    block: z.array(kernelExpression).min(1).max(3).describe("The number of threads in a block, along each axis."),
    sharedBytes: kernelExpression.optional(),
  }).optional(),
  canFail: z.boolean().optional().describe("Declares fail(code) in WGSL."),
  failMessage: z.string().optional().describe("What fail(code) reports; {code} stands for the code."),
  cost: kernelExpression.optional(),
  concurrency: size.optional().describe("How many calls of an async cpu body may wait at once for each worker."),
  recompute: z.boolean().optional().describe("Lets the runtime drop the result and run the task again."),
});

const tile = object({
  buffer: z.string(),
  tile: z.array(expression).describe("The shape of a tile."),
  at: z.array(expression).describe("Which tile, counted from 0 along each axis."),
  halo: z
    .union([z.number(), z.string(), longExpression, z.array(expression)])
    .optional()
    .describe("The width of a border around the tile, for every axis or for each. Such a tile can only be read."),
  edge: z
    .enum(["zero", "clamp", "wrap"])
    .optional()
    .describe("What a halo holds beyond the buffer's ends. Default zero."),
});

const task = object({
  id: z.string().min(1).max(LIMITS.nameLength).optional().describe("A name for after, errors and reports."),
  kernel: z.string().describe("A kernel of this file, or a built-in one such as linalg.matmul or array.copy."),
  buffers: z
    .record(z.string(), z.union([z.string(), tile]))
    .optional()
    .describe('For each buffer of the kernel: a name, a member such as "x[i + 1]", or a tile.'),
  params: z.record(z.string(), z.unknown()).optional().describe('For each parameter: a value, or { "expr": "i * 2" }.'),
  priority: expression.optional(),
  on: z
    .string()
    .regex(
      /^[^/\s]+(?:\/(?:cpu|gpu\d+))?$/,
      'expected "cpu", "gpu", a device id such as "gpu0" or "a/cpu", or an agent',
    )
    .optional()
    .describe('"cpu", "gpu", a device id, or the name of an agent.'),
  after: z.array(z.string()).optional().describe("The ids of earlier tasks that must succeed first."),
  timeout: numberOrText(z.number().positive()).optional().describe("A time limit, in milliseconds."),
}).meta({ id: "task" });

export type BufferEntry = z.infer<typeof buffer>;
export type KernelEntry = z.infer<typeof kernel>;
export type TileEntry = z.infer<typeof tile>;
export type TaskEntry = z.infer<typeof task>;
export type StatementEntry = TaskEntry | LoopEntry;
export interface LoopEntry {
  for: Record<string, Expression[]>;
  tasks: StatementEntry[];
}

const loop: z.ZodType<LoopEntry> = object({
  for: z
    .record(identifier("a loop variable"), z.array(expression).min(2).max(3))
    .describe("For each variable, outermost first: [start, end] or [start, end, step]. The end is excluded."),
  tasks: z.lazy(() => statements),
}).meta({ id: "loop" });
const statements: z.ZodType<StatementEntry[]> = z.array(z.union([task, loop])).meta({ id: "tasks" });

/** The form of a graph file. It gives both the validation and graph.schema.json. */
export const graphSchema = object({
  $schema: z.string().optional(),
  version: z.literal(1),
  settings: z
    .record(identifier("a setting's name").max(LIMITS.nameLength), float)
    .optional()
    .describe("Numbers that any expression may use, and that --set NAME=VALUE replaces."),
  buffers: z.record(name, buffer).optional(),
  kernels: z.record(name, kernel).optional(),
  tasks: statements.optional(),
  outputs: z.array(z.string()).optional().describe("The buffers, families or members to write or print."),
}).meta({ title: "Millrace graph file" });

export type GraphEntry = z.infer<typeof graphSchema>;

export function graphJsonSchema(): unknown {
  return z.toJSONSchema(graphSchema, { target: "draft-7" });
}
