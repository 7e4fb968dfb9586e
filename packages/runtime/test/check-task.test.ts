import { checkTask, createSimulation, defineKernel, MillraceError } from "@millrace/library";
import { describe, expect, test, vi } from "vitest";
import { Random } from "./schedules/random.js";

const slot = (access, more = {}) => ({ access, type: "f32", ...more });
const f32 = (name, shape, tile?) => ({ name, type: "f32", shape, tile });
const cpu = () => {};
const PAIR = { x: slot("read"), y: slot("readwrite") };
const PARAMS = { n: "u32", label: { type: "string", default: "" } };
const add = defineKernel({ name: "add", buffers: PAIR, params: PARAMS, cpu });

function refusalOf(action) {
  try {
    action();
    return undefined;
  } catch (error) {
    if (!(error instanceof MillraceError)) throw error;
    return error;
  }
}

const placesOf = (problems) => problems.map(({ about, name }) => `${about} ${name}`);

describe("checkTask", () => {
  test("lists every problem, with what it is about", () => {
    const whole = { name: "w", type: "i32", shape: [4] };
    expect(checkTask(add, { x: whole, y: whole, z: whole }, { label: 1, m: 2 })).toEqual(
      [
        ["param", "n", 'add needs the parameter "n" (u32)'],
        ["param", "label", "must be a string, not 1"],
        ["param", "m", 'unknown key "m"'],
        ["buffer", "x", 'must be f32, but "w" is i32'],
        ["buffer", "y", 'must be f32, but "w" is i32'],
        ["buffer", "y", "overlap", "OVERLAPPING_BUFFERS"],
        ["buffer", "z", 'unknown key "z"'],
      ].map(([about, name, text, code = "INVALID_ARGUMENT"]) => ({
        about,
        name,
        code,
        message: expect.stringContaining(text),
      })),
    );
  });

  test("tells a tile's shape from its index", () => {
    const buffers = { x: f32("m", [4], { shape: [0], at: [0] }), y: f32("m", [4], { shape: [2], at: [2] }) };
    expect(placesOf(checkTask(add, buffers, { n: 1 }))).toEqual(["tile.shape x", "tile.at y"]);
  });

  test("checks each vector while other parts are missing, and workgroups only once nothing is", () => {
    const buffers = { x: slot("read", { vector: 4 }), y: slot("write", { vector: 4 }) };
    const kernel = defineKernel({
      name: "k",
      buffers,
      params: { n: "u32" },
      gpu: { wgsl: "", workgroups: ["params.n / 2"] },
    });
    const given = (length) => ({ x: f32("x", [length]), y: f32("y", [length]) });
    expect(placesOf(checkTask(kernel, given(3)))).toEqual(["param n", "buffer x", "buffer y"]);
    expect(placesOf(checkTask(kernel, given(4), { n: 1 }))).toEqual(["task undefined"]);
  });

  test.for([
    [null, "must be an object, not null"],
    [{ type: "f32", shape: [4] }, "name must be a string"],
    [{ ...f32("y", [4]), type: "f33" }, 'type cannot be "f33"'],
    [{ ...f32("y", [4]), tiles: [2] }, 'unknown key "tiles"'],
    [f32("y", [-1]), "shape[0] must be a whole number of at least 0"],
    [f32("y", [4], null), "a tile is described as { shape, at }"],
    [f32("y", [4], { shape: [2], index: [0] }), "a tile is described as { shape, at }"],
    [f32("x", [5]), "equal names mean one buffer"],
  ])("a description of %j is a problem of its slot", ([y, text]) => {
    expect(checkTask(add, { x: f32("x", [4]), y }, { n: 1 })).toMatchObject([
      { about: "buffer", name: "y", message: expect.stringContaining(text) },
    ]);
  });

  test("throws for arguments that describe no task", () => {
    expect(() => checkTask({ name: "add" }, {})).toThrow("checkTask takes a kernel from defineKernel");
    expect(() => checkTask(add, null)).toThrow("the buffers of add must be an object, not null");
    expect(() => checkTask(add, {}, 3)).toThrow("the params of add must be an object, not 3");
  });

  test("does not expand a task", () => {
    const expand = vi.fn();
    expect(checkTask(defineKernel({ name: "k", buffers: {}, expand }), {})).toEqual([]);
    expect(expand).not.toHaveBeenCalled();
  });

  test("agrees with submit on random tasks", () => {
    const params = { n: { type: "i32", default: 2 } };
    const vectors = { x: slot("read"), y: slot("commute", { vector: 4 }) };
    const usesShapes = { each: "y", wgsl: "let rows = shapes.x[0];" };
    const validate = ({ x, y }, { n }) => {
      if (x.shape[0] + n < y.shape[0]) throw new Error(`${x.name} is too short for ${y.name}`);
    };
    const kernels = [
      { cpu },
      { cpu, buffers: { x: slot("read"), y: slot("read") } },
      { cpu, buffers: { x: slot("accumulate"), y: slot("accumulate") } },
      { cpu, buffers: { work: slot("scratch", { shape: ["x.length / params.n"] }), ...PAIR } },
      { cpu, gpu: usesShapes, buffers: vectors },
      { gpu: usesShapes, buffers: vectors },
      { gpu: { wgsl: "", workgroups: ["y.length / params.n"] } },
      { cpu, validate },
      { expand() {}, validate },
    ].map((parts, index) => defineKernel({ name: `k${index}`, buffers: PAIR, params, ...parts }));

    const seen = new Set();
    for (let seed = 0; seed < 5000; seed++) {
      const random = new Random(seed);
      const usually = (usual, ...others) => (random.chance(0.93) ? usual : random.pick(others));
      const wholes = ["a", "b"].map((name) => ({
        name,
        type: usually("f32", "i32"),
        shape: random.pick([[], [0], [8], [10], [4, 6], [1, 1, 2, 2, 1]]),
      }));
      const given = {};
      for (const name of usually(["x", "y"], ["x"], ["x", "y", "work"])) {
        const whole = random.pick(wholes);
        const shape = usually(
          whole.shape.map(() => random.between(1, 9)),
          [0],
          [1.5],
          [2, 2, 2],
        );
        const at = usually(
          whole.shape.map((extent, axis) => random.between(0, Math.floor(extent / (shape[axis] || 1)))),
          [-1],
          [0.5],
          [],
        );
        given[name] = random.chance(0.5) ? whole : { ...whole, tile: { shape, at } };
      }
      const values = usually({ n: random.between(1, 3) }, undefined, { n: 0.5 }, { n: -1 }, { m: 1 }, { priority: 1 });
      const kernel = random.pick(kernels);

      const refusal = refusalOf(() => {
        const simulation = createSimulation();
        const made = Object.fromEntries(wholes.map((whole) => [whole.name, simulation.buffer(whole)]));
        // A slot that the kernel lacks gets a whole buffer, since only its name can be at fault.
        const buffers = Object.entries(given).map(([key, { name, tile }]) => [
          key,
          tile && key !== "work" ? made[name].tiles(tile.shape).at(...tile.at) : made[name],
        ]);
        simulation.submit(kernel, Object.fromEntries(buffers), values);
      });
      const problems = checkTask(kernel, given, values);
      const found = problems.map(({ code, message }) => `${code} ${message}`);
      expect(found, `seed ${seed}`).toEqual(
        refusal ? expect.arrayContaining([`${refusal.code} ${refusal.message}`]) : [],
      );
      seen.add(problems[0]?.about ?? "valid");
    }
    expect(seen).toEqual(new Set(["valid", "buffer", "tile.shape", "tile.at", "param", "task"]));
  });
});

describe("a kernel's validate", () => {
  const buffers = { x: slot("read"), work: slot("scratch", { shape: [1] }) };
  const kernelWith = (validate) =>
    defineKernel({ name: "k", buffers, params: { list: { type: "json", default: [1] } }, cpu, validate });

  function submit(kernel) {
    const simulation = createSimulation();
    return simulation.submit(kernel, {
      x: simulation
        .buffer({ name: "m", type: "f32", shape: [5] })
        .tiles([3])
        .at(1),
    });
  }
  const check = (kernel) => checkTask(kernel, { x: f32("m", [5], { shape: [3], at: [1] }) });

  test.for([submit, check])("sees only names, types, shapes and parameters (%#)", (call) => {
    const validate = vi.fn();
    call(kernelWith(validate));
    expect(validate.mock.calls).toStrictEqual([[{ x: { name: "m[1]", type: "f32", shape: [2] } }, { list: [1] }]]);
  });

  test("refuses a task by throwing", () => {
    const cause = new RangeError("x is too short");
    const kernel = kernelWith(() => {
      throw cause;
    });
    const expected = { code: "INVALID_ARGUMENT", message: "k: x is too short" };
    expect(refusalOf(() => submit(kernel))).toMatchObject({ ...expected, kernel: "k", cause });
    expect(check(kernel)).toMatchObject([{ ...expected, about: "task" }]);
  });

  test.for([() => false, () => Promise.reject(new Error("late"))])("may not return anything (%#)", (validate) => {
    expect(refusalOf(() => submit(kernelWith(validate)))?.code).toBe("INVALID_KERNEL");
    expect(check(kernelWith(validate))).toMatchObject([{ code: "INVALID_KERNEL" }]);
  });

  test("must be a function", () => {
    expect(() => kernelWith(true)).toThrow("validate must be a function, not true");
  });
});
