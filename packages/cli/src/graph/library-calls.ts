import { copyBoxOf, ELEMENT_TYPES, messageOf } from "@millrace/base";
import { defineKernel, type ExpandScope, type Kernel, type Task, type TaskOptions } from "@millrace/library";
import type { GraphKernel, LibraryCall } from "./graph-kernel.js";
import { valueProblem } from "./numbers.js";
import { quote } from "./wording.js";

const READ = { access: "read", type: ELEMENT_TYPES } as const;
const WRITE = { access: "write", type: ELEMENT_TYPES } as const;
const LIST = { type: "json", default: null } as const;

function asKernel(name: string, buffers: Kernel["buffers"], params: Kernel["params"], call: LibraryCall): GraphKernel {
  // Every slot is checked as one that is read, because the two ends of a copy may overlap.
  const slots = Object.fromEntries(Object.keys(buffers).map((slot) => [slot, READ]));
  const kernel = defineKernel({ name, buffers: slots, params, expand: () => {} });
  return { name, buffers, params, bodies: { cpu: true, gpu: true }, kernel, call };
}

const COPY = asKernel(
  "array.copy",
  { source: READ, target: WRITE },
  { from: LIST, to: LIST, shape: LIST },
  {
    refusal({ source, target }, params) {
      try {
        copyBoxOf(source, target, params);
        return undefined;
      } catch (error) {
        const areAlike = source.type === target.type && source.shape.length === target.shape.length;
        return { path: [areAlike && Object.keys(params).length > 0 ? "params" : "buffers"], message: messageOf(error) };
      }
    },
    make: (scope, { source, target }, params) => scope.copy(source, target, params),
  },
);

const FILL = asKernel(
  "array.fill",
  { buffer: WRITE },
  { value: "f64" },
  {
    refusal({ buffer }, { value }) {
      // NaN or an infinity that came by accident is refused for any parameter, so one that is left here was meant.
      const problem = valueProblem(value, buffer.type, true);
      if (problem === undefined) return undefined;
      return { path: ["params", "value"], message: `cannot fill ${quote(buffer.name)}: ${problem}` };
    },
    make: (scope, { buffer }, { value }) => scope.fill(buffer, value as number),
  },
);

export const LIBRARY_CALLS: ReadonlyMap<string, GraphKernel> = new Map([COPY, FILL].map((each) => [each.name, each]));

let nextCall: ((scope: ExpandScope) => void) | undefined;
/** `expand` runs during `submit`, so one kernel serves every call. It declares no buffers, which lets them overlap. */
export const CALLER = defineKernel({ name: "call", buffers: {}, expand: (scope) => nextCall?.(scope) });

/** Makes a call inside a recursive task, since `copy` and `fill` themselves take no id, priority or `after`. */
export function submitCall(
  scope: Pick<ExpandScope, "submit">,
  call: (scope: ExpandScope) => void,
  options: TaskOptions,
): Task {
  nextCall = call;
  try {
    return scope.submit(CALLER, {}, {}, options);
  } finally {
    nextCall = undefined;
  }
}
