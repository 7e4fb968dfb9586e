import { volume } from "@millrace/base";
import { INCREMENT_SHADER, PRODUCT_SHADER } from "../../../../../benchmarks/src/peers/webgpu-trials.js";
import { EACH_WORKGROUP_SIZE } from "../../../../devices/src/wgsl/each.js";
import { EXACT_WORDS } from "../../../../devices/src/wgsl/exact-sum.js";
import { appendParamWords } from "../../../../devices/src/wgsl/params.js";
import { buildShader, type Target } from "../../../../devices/src/wgsl/shader.js";
import { Random } from "../../../../runtime/test/schedules/random.js";
import { type Buffers, type Dispatch, encode, type Scalar, times } from "../runners/runner.js";
import { type Sample, SAMPLES } from "./programs.js";

export interface ProjectShader extends Dispatch {
  readonly name: string;
  /** The element type of each buffer that does not hold `u32`. */
  readonly types: Record<string, Scalar>;
  /** Other code with the same results, which a software adapter compiles much sooner. */
  readonly twin?: string;
  /** Whether it is built for a CPU worker, and counts on its invocations taking turns. */
  readonly isSerial?: boolean;
}

const TARGETS: Target[] = [{ api: "webgpu", maxBindings: 8 }, { api: "cuda" }, { api: "cpu" }];

/** More than a workgroup of an `each` body, and not a multiple of one. */
const SHAPE = [20, 15];

/** The declarations of the buffers that the runtime adds to a shader. */
const ADDED = /var<(?:storage|uniform)[^>]*> (params|shapes|mr_\w+):/g;

const ZEROS = new Uint8Array(8 * 2 ** 20);

/** The tables of exact sums start as zeros, and so does the status of a kernel that can fail. */
function zerosFor(variable: string) {
  return variable.startsWith("mr_errors") ? ZEROS : ZEROS.subarray(0, 4 * EXACT_WORDS);
}

function shadersOf({ name, program, shapes = {}, params = {}, twin, value = (random) => random }: Sample) {
  const random = new Random(name.length);
  const slots = program.slots.map((slot) => ({
    name: slot.name,
    type: slot.type === "u8" ? "u32" : slot.type,
    shape: shapes[slot.name] ?? shapes.all ?? SHAPE,
  }));
  const count = volume(slots[program.gpu!.each ?? 0].shape);
  const words: number[] = [];
  appendParamWords(
    words,
    program,
    program.params.map((param) => params[param.name] ?? 3),
  );
  const added: Buffers = {
    params: encode("u32", words),
    shapes: encode("u32", [...slots.flatMap(({ shape }) => times(4, (axis) => shape[axis] ?? 1)), count, 0, 0, 0]),
  };
  const data = slots.map((slot) => [
    slot.name,
    encode(
      slot.type,
      times(volume(slot.shape), (at) => value(random.between(1, 7), at)),
    ),
  ]);

  const shaders = new Map<string, ProjectShader>();
  for (const target of program.gpu!.usesF64 ? TARGETS.slice(1) : TARGETS) {
    const { code: wgsl, entryPoint, constants } = buildShader(program, target);
    if (shaders.has(wgsl)) continue;
    const declared = Array.from(wgsl.matchAll(ADDED), ([, variable]) => [
      variable,
      added[variable] ?? zerosFor(variable),
    ]);
    shaders.set(wgsl, {
      name: shaders.size > 0 ? `${name}, for ${target.api}` : name,
      wgsl,
      twin: twin && buildShader(twin, target).code,
      isSerial: shaders.size > 0 && target.api === "cpu",
      entryPoint,
      constants,
      groups: [program.gpu!.each === undefined ? 1 : Math.ceil(count / EACH_WORKGROUP_SIZE)],
      buffers: Object.fromEntries([...declared, ...data]),
      types: Object.fromEntries(slots.map((slot) => [slot.name, slot.type])),
    });
  }
  return [...shaders.values()];
}

/** The benchmarks give these to WebGPU without a runtime. */
function plainShaders(): ProjectShader[] {
  const [random, side] = [new Random(0), 21];
  const floats = () =>
    encode(
      "f32",
      times(side * side, () => random.between(-4, 4)),
    );
  const types = { a: "f32", b: "f32", c: "f32", counts: "f32" } as const;
  return [
    {
      name: "plain product",
      wgsl: PRODUCT_SHADER,
      constants: { side },
      buffers: { a: floats(), b: floats(), c: floats() },
      types,
    },
    { name: "plain increment", wgsl: INCREMENT_SHADER, buffers: { counts: floats() }, types },
  ];
}

/** Every shader in the project, as it is built for each kind of device, with seeded inputs. */
export const PROJECT_SHADERS: ProjectShader[] = [...SAMPLES.flatMap(shadersOf), ...plainShaders()];
