// Inline bodies for a tool to rewrite. The file is CommonJS because nyc instruments nothing else as it loads.
const outer = Math.random();
const twice = (step, label) => label && (() => step() + step());

const bodies = {
  method({ y }, _, { shapes } = {}) {
    const triple = (value) => (value > 0 && shapes ? 3 * value : 0);
    function one() {
      return 1;
    }
    class Unit {
      size = one();
    }
    for (let i = 0; i < y.length; i++) y[i] = triple(y[i]) + new Unit().size;
  },
  names: ({ y }) => {
    const seven77 = () => {};
    y.fill(seven77.name.length);
  },
  imports: async ({ y }) => {
    const { basename } = await import("node:path");
    y.fill(basename("a/four").length);
  },
  outerVariable: ({ y }) => y.fill(outer),
  // Minified, this call reads exactly like one of the helper that keeps names.
  outerFunction: ({ y }) => {
    const step = twice(() => 1, "step");
    y.fill(step());
  },
};

/** Prints what each body made of [1, 2], or why it failed, and the source that the tool left. */
exports.report = async ({ createRuntime, defineKernel }) => {
  const runtime = await createRuntime({ gpus: "none", workers: 1, costs: false });
  const report = { source: String(bodies.method) };
  for (const [name, cpu] of Object.entries(bodies)) {
    const y = runtime.buffer({ data: new Float32Array([1, 2]) });
    runtime.submit(defineKernel({ name, buffers: { y: { access: "readwrite", type: "f32" } }, cpu }), { y });
    report[name] = await runtime.read(y).then(Array.from, (error) => error.message);
  }
  await runtime.close();
  process.stdout.write(`\ninline: ${JSON.stringify(report)}\n`);
};
