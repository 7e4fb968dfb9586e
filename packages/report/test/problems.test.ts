import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createRuntime, defineKernel, MillraceError, record } from "@millrace/library";
import { expect, onTestFinished, test } from "vitest";
import { formatRate } from "../src/page/format.js";
import { dataOf } from "./support/page.js";
import { prefetchingRun } from "./support/scripted-run.js";

const lost = new MillraceError("DEVICE_LOST", "gpu0 was lost");
const cancelled = new MillraceError("CANCELLED", "the work was cancelled");
const neverRan = (status, more) => ({ status, device: undefined, ...more });

function reportWith(tasks, options?) {
  const run = prefetchingRun();
  for (const [index, task] of tasks.entries()) run.task(2 + index, 1100, 1100, task);
  run.events.emit("warning", { message: "a warning" });
  return run.recording.report(options);
}

test.for([
  ["was limited by the speed of gpu0", [], {}],
  ["failed", [{ status: "failed", error: lost }], {}],
  ["failed", [neverRan("skipped", { cause: lost })], {}],
  ["failed", [neverRan("cancelled", { cause: cancelled })], { errors: [new Error("cannot write")] }],
  ["was interrupted", [], { interrupted: true }],
  ["was interrupted", [neverRan("cancelled", { cause: cancelled }), neverRan("skipped", { cause: cancelled })], {}],
  ["failed and was interrupted", [{ status: "failed", error: lost }], { interrupted: true }],
])("the page opens by saying that the run %s (case %#)", ([verdict, tasks, options]) => {
  const html = reportWith(tasks, options);
  expect(html).toContain(`>This run ${verdict}.</p>`);
  expect(html.includes("was limited by")).toBe(verdict.includes("limited"));
});

test("a loss is one problem with the task that it failed, however many ways it is told", () => {
  const error = new MillraceError("DEVICE_LOST", `task "a" (work) failed on cpu: ${lost.message}`);
  const html = reportWith([neverRan("failed", { error }), neverRan("skipped", { cause: lost })], {
    errors: [error, lost],
  });
  expect(dataOf(html).problems).toEqual([
    { kind: "failure", message: error.message, span: 2, stopped: [3] },
    { kind: "warning", message: "a warning", stopped: [] },
  ]);
});

test("a failure says where it was thrown, for an inline body, a module and a shader", async () => {
  const folder = mkdtempSync(join(tmpdir(), "millrace-problems-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  // A user's monorepo has paths much like Millrace's own, and this error's first frames are Node's.
  const module = join(folder, "packages/app/dist/body.mjs");
  mkdirSync(join(module, ".."), { recursive: true });
  writeFileSync(
    module,
    'import { readFileSync } from "node:fs";\nexport default function load() {\n  readFileSync("");\n}',
  );
  const bodies = {
    inline: {
      cpu: ({ x }) => {
        if (x[0] === 0) throw new RangeError("zero");
      },
    },
    module: { cpu: { module } },
    shader: { gpu: { each: "x", canFail: true, wgsl: "if (x[i] == 0.0) { fail(7u); }" } },
  };
  const runtime = await createRuntime({ gpus: "none", workers: 1, costs: false });
  const recording = record(runtime);
  for (const [name, body] of Object.entries(bodies)) {
    const kernel = defineKernel({ name, buffers: { x: { access: "readwrite", type: "f32" } }, ...body });
    const x = runtime.buffer({ type: "f32", shape: [1] });
    for (const id of [name, `after ${name}`]) runtime.submit(kernel, { x }, {}, { id });
  }
  await expect(runtime.wait()).rejects.toThrow("3 tasks failed");
  await runtime.close();

  const { names, spans, problems } = dataOf(recording.report());
  const idOf = (span) => names[spans.detail[span]];
  expect(
    Object.fromEntries(problems.map(({ span, place, stopped }) => [idOf(span), [names[place], ...stopped.map(idOf)]])),
  ).toEqual({
    inline: [
      'at line 2 of the cpu function of kernel "inline"\n  if (x[0] === 0) throw new RangeError("zero");',
      "after inline",
    ],
    module: [expect.stringMatching(/^at load \(file:.*app\/dist\/body.mjs:3:3\)$/), "after module"],
    shader: ['at fail(7) in the shader of kernel "shader"', "after shader"],
  });
});

test("a rate has the unit that suits it", () => {
  const rates = [0, 0.5, 12_800, 999_999, 2.5e10, 3e15].map((bytes) => formatRate(bytes, 1000));
  expect(rates).toEqual(["0 B/s", "0.5 B/s", "12.8 kB/s", "1 MB/s", "25 GB/s", "3000 TB/s"]);
});
