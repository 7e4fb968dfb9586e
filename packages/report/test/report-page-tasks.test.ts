import { createSimulation, defineKernel, record } from "@millrace/library";
import { expect, test } from "vitest";
import { formatMs } from "../src/page/format.js";
import { describePage } from "./support/page.js";
import { prefetchingRun, scriptedRun } from "./support/scripted-run.js";

const NEVER_RAN = { device: undefined, worker: undefined };

const idsOf = (page) => page.locator("#tasks tbody a").allTextContents();
/** The pinned task's panel, by label. */
const factsOf = (page) =>
  page.$$eval("#details dt", (terms) =>
    Object.fromEntries(terms.map((term) => [term.innerText, term.nextSibling.innerText])),
  );

async function turnTo(page, scope, number) {
  await page.locator(`${scope} .pager input`).first().fill(String(number));
  await page.keyboard.press("Enter");
}

describePage("the report's tasks and failures", (open) => {
  test("lists the slowest first, sorts by any column, and searches by id", async () => {
    const run = scriptedRun();
    run.task(1, 0, 1);
    run.task(3, 1, 1, { ...NEVER_RAN, status: "cancelled" });
    run.task(10, 1, 9);
    run.task(2, 9, 12);
    const { page, textOf } = await open(run);
    expect(await idsOf(page)).toEqual(["task10", "task2", "task1", "task3"]);
    await page.click('#tasks button:text("duration")');
    expect(await idsOf(page)).toEqual(["task1", "task2", "task10", "task3"]);
    await page.click('#tasks button:text("task")');
    expect(await idsOf(page)).toEqual(["task1", "task2", "task3", "task10"]);
    await page.click('#tasks button:text("task")');
    await page.fill("#search", "TASK1");
    expect(await idsOf(page)).toEqual(["task1", "task10"]);
    expect(await page.textContent("#matches")).toBe("2 of 4 tasks");

    await page.keyboard.press("Enter");
    await textOf("#details-title").toBe("task1");
    await page.keyboard.press("j");
    await textOf("#details-title").toBe("task10");
    await textOf("#tasks [aria-current] a").toBe("task10");
    await page.keyboard.press("k");
    await textOf("#details-title").toBe("task1");
    await page.keyboard.press("Escape");
    expect(await page.isHidden("#details")).toBe(true);
  });

  test("pins a task that is clicked, and follows its links and comes back", async () => {
    const run = prefetchingRun();
    run.chain(0, 1);
    const { page, placeOf, pointAt, textOf } = await open(run);
    await page.click("canvas", { position: placeOf("kernels", 0.7) });
    expect(await factsOf(page)).toEqual({
      kernel: "finish",
      status: "done, on the critical path",
      device: "gpu0",
      start: "50 ms",
      duration: "40 ms",
      "fetching inputs or queued on the device": "0 ms",
      transfers: "x",
      predecessors: "task0",
      successors: "none",
    });
    for (const key of ["+", "+", ...Array(10).fill("ArrowRight")]) await page.keyboard.press(key);
    await page.click('#details a:text("task0")');
    await textOf("#details-title").toBe("task0");
    await pointAt("kernels", 0.25);
    await textOf("#tooltip").toContain("task0");
    await page.goBack();
    await textOf("#details-title").toBe("task1");
    await page.click('#details a:text("x")');
    await textOf("#details-body").toContain("1 KiB from host to gpu0");
    await page.click('#tasks td:text("finish")');
    await textOf("#details-title").toBe("task1");
  });

  test("shows a task's buffers, and counts its wait from when its last predecessor ended", async () => {
    const simulation = createSimulation({ workers: 1 });
    const recording = record(simulation, { simulated: true });
    const events = {};
    simulation.on("task", (event) => (events[event.id] = event));
    const buffers = { a: { access: "read", type: "f32" }, b: { access: "readwrite", type: "f32" } };
    const add = defineKernel({ name: "add", buffers, gpu: { each: "b", wgsl: "b[i] += a[i];" } });
    const [x, y, z] = [..."xyz"].map((name) => simulation.buffer({ data: new Float32Array(1 << 18), name }));
    simulation.submit(add, { a: x, b: y }, {}, { id: "first", on: "cpu" });
    simulation.submit(add, { a: y, b: z }, {}, { id: "second", on: "gpu" });
    simulation.run();
    const { page, textOf } = await open({ recording });
    await page.click('#tasks a:text("second")');
    await textOf("#details-title").toBe("second");
    const waitMs = events.second.startedAt - events.first.endedAt;
    const fetchMs = events.second.startedAt - events.second.enteredAt;
    expect(fetchMs).toBeGreaterThan(0);
    expect(await factsOf(page)).toMatchObject({
      device: "gpu0",
      wait: `${formatMs(waitMs)}, of which ${formatMs(fetchMs)} fetching inputs or queued on the device`,
      buffers: "y (read, 1 MiB)\nz (readwrite, 1 MiB)",
      predecessors: "first",
    });
  });

  test("shows one brief failure among 100,000 tasks, in a row that is not drawn, and leads to it", async () => {
    const workers = 200;
    const run = scriptedRun({ devices: [{ id: "cpu", kind: "cpu", name: "Test CPU", workers }] });
    for (let task = 0; task < 100_000; task++) {
      const [start, more] = [Math.floor(task / workers), { device: "cpu", worker: task % workers }];
      if (task === 50_101) run.task(task, start, start + 0.001, { ...more, status: "failed", error: new Error("no") });
      else run.task(task, start, start + 1, more);
    }
    const { page, colour, coloursOf, placeOf, trackOf, textOf } = await open(
      run,
      {},
      { viewport: { width: 1280, height: 500 } },
    );
    for (const kind of ["failures", "kernels"]) expect(await coloursOf(kind)).toContain(await colour("failed"));
    const { top } = trackOf("kernels").failedRows[0];
    await page.hover("canvas", { position: { ...placeOf("kernels", 0.5), y: top + 2 } });
    await textOf("#tooltip").toContain("task50101");

    await page.click("text=show on the timeline");
    await textOf("#in-view").toBe("10 µs in view");
    const [canvas, panel] = await Promise.all(["canvas", "#details"].map((part) => page.locator(part).boundingBox()));
    expect(canvas.y + top).toBeGreaterThan(0);
    expect(canvas.y + top).toBeLessThan(panel.y);
    expect(await page.locator("#tasks tbody tr").count()).toBeLessThanOrEqual(15);
    await page.fill("#search", "task9999");
    expect((await idsOf(page)).slice(0, 2)).toEqual(["task9999", "task99990"]);
  });

  test("reaches every failure and every skipped task, a page at a time", async () => {
    const run = scriptedRun();
    const errors = Array.from({ length: 1000 }, (_, task) => new Error(`error ${task}`));
    for (const [task, error] of errors.entries()) run.task(task, task, task, { ...NEVER_RAN, status: "failed", error });
    for (let task = 1000; task < 1100; task++) {
      run.task(task, 999, 999, { ...NEVER_RAN, status: "skipped", cause: errors[999] });
    }
    run.chain(999, 1000, 1099);
    const { page, placeOf, textOf } = await open(run);
    expect(await page.textContent(".verdict")).toBe("This run failed. Nothing ran.");
    expect(await page.locator(".problems .failure").count()).toBe(5);
    await turnTo(page, "#problems", 200);
    await textOf(".failure:last-child").toMatch(/error 999.*100 tasks skipped because of it/);
    await turnTo(page, ".problems .stopped", 9);
    await page.click('.problems a:text("task1099")');
    await textOf("#details-title").toBe("task1099");
    expect(await factsOf(page)).toMatchObject({
      status: "skipped",
      device: "none: it never ran",
      "because of": expect.stringMatching(/task999\s+error 999/),
      predecessors: "task1000",
    });
    await page.click("canvas", { position: placeOf("failures", 0.9999) });
    await textOf("#details-title").toMatch(/^task99[89]$/);
  });
});
