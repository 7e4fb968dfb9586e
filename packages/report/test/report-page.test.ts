import { createSimulation, defineKernel, record } from "@millrace/library";
import { expect, test } from "vitest";
import { formatMs } from "../src/page/format.js";
import { WHEEL_PIXELS_PER_DOUBLING } from "../src/page/gestures.js";
import { ZOOM_STEP } from "../src/page/keys.js";
import { describePage, PHONE } from "./support/page.js";
import { directTransferRun, peers, prefetchingRun, scriptedRun } from "./support/scripted-run.js";

/** Ten kernels, the slowest first, and a failure, with a transfer and memory near its budget. */
function colourfulRun(name = "kernel") {
  const run = scriptedRun({ devices: [{ id: `${name}/gpu0`, kind: "gpu", name, workers: 1 }] });
  const device = `${name}/gpu0`;
  for (let task = 0; task < 10; task++) {
    run.task(task, 10 * task, 10 * task + 9 - task / 10, { id: `${name}-${task}`, kernel: `${name}${task}`, device });
  }
  run.task(10, 100, 101, { id: name, kernel: `${name}0`, device, status: "failed", error: new Error(name) });
  run.chain(0, 1, 10);
  run.transfer(`${name}/host`, device, 0, 80, { buffer: name });
  run.events.emit("memory", { space: device, inUse: 3000, budget: 4096, at: 0 });
  return run;
}

/** The relative luminance of `#rrggbb`, as WCAG defines it. */
function luminanceOf(colour) {
  const [red, green, blue] = colour.match(/\w\w/g).map((part) => ((parseInt(part, 16) / 255 + 0.055) / 1.055) ** 2.4);
  return 0.2126 * red + 0.7152 * green + 0.0722 * blue;
}

describePage("the report's timeline", (open) => {
  test("states the limit, and lists the kernels", async () => {
    const { page } = await open(prefetchingRun(), { title: "Two tasks" });
    expect(await page.title()).toBe("Two tasks");
    expect(await page.textContent(".verdict")).toBe("This run was limited by the speed of gpu0.");
    const cells = await page.locator('[aria-label="Kernels"] tbody tr:first-child td').allTextContents();
    expect(cells).toEqual(["finish", "gpu0", "1", "40 ms", "40 ms", "40 ms", "40 ms", "57%"]);
  });

  test("colours the part of an upload that a kernel hides", async () => {
    const { colourAt, colour } = await open(prefetchingRun());
    expect(await colourAt("uploads", 0.35)).toBe(await colour("hidden"));
    expect(await colourAt("uploads", 0.45)).toBe(await colour("exposed"));
    expect(await colourAt("uploads", 0.25)).toBe(await colour("track"));
  });

  test("shows a direct transfer at its receiver, hidden only by that device's kernels", async () => {
    const { page, colourAt, colour, pointAt, textOf } = await open(directTransferRun(peers("node", "cpu")));
    expect(await colourAt("receives", 0.2)).toBe(await colour("exposed"));
    expect(await colourAt("receives", 0.55)).toBe(await colour("hidden"));
    await pointAt("receives", 0.4);
    await textOf("#tooltip").toContain("1 KiB from node0 to node1");
    const cells = await page.locator('[aria-label="Transfers"] tbody td').allTextContents();
    expect(cells).toEqual(["node1", "receives from node0", "1", "1 KiB", "80 ms", "12.8 kB/s", "13%"]);
  });

  test("colours the part of a disk's read that any kernel hides", async () => {
    const run = scriptedRun();
    run.transfer("disk", "host", 0, 100);
    run.task(0, 50, 100);
    const { colourAt, colour } = await open(run);
    expect(await colourAt("reads", 0.25)).toBe(await colour("exposed"));
    expect(await colourAt("reads", 0.75)).toBe(await colour("hidden"));
  });

  test("highlights the critical path", async () => {
    const { page, colourAt, colour } = await open(prefetchingRun());
    expect(await colourAt("critical", 0.75)).toBe(await colour("kernel-0"));
    expect(await colourAt("kernels", 0.25)).toBe(await colour("kernel-1"));
    await page.check("#only-critical");
    await expect.poll(() => colourAt("kernels", 0.25), { timeout: 10_000 }).not.toBe(await colour("kernel-1"));
    expect(await colourAt("kernels", 0.75)).toBe(await colour("kernel-0"));
  });

  test("zooms about the pointer, pans, and fits again", async () => {
    const { page, pointAt, textOf } = await open(prefetchingRun());
    await pointAt("kernels", 0.2);
    await page.keyboard.down("Control");
    await page.mouse.wheel(0, -WHEEL_PIXELS_PER_DOUBLING);
    await textOf("#in-view").toBe("50 ms in view");
    await page.mouse.wheel(0, -WHEEL_PIXELS_PER_DOUBLING);
    await page.keyboard.up("Control");
    await textOf("#in-view").toBe("25 ms in view");
    await textOf("#tooltip").toContain("task0");
    await pointAt("kernels", 0.99);
    await page.mouse.down();
    await pointAt("kernels", 0.01);
    await page.mouse.up();
    await pointAt("kernels", 0.9);
    await textOf("#tooltip").toContain("task1");
    expect(await page.isHidden("#details")).toBe(true);
    await page.keyboard.press("-");
    await textOf("#in-view").toBe(`${formatMs(25 * ZOOM_STEP)} in view`);
    await page.click('button:text("Fit")');
    await textOf("#in-view").toBe("100 ms in view");
  });

  test("leaves the wheel to scroll the page, however far it is zoomed in", async () => {
    const { page, pointAt, textOf } = await open(prefetchingRun(), {}, { viewport: { width: 1280, height: 600 } });
    await page.keyboard.press("+");
    await textOf("#in-view").toBe("50 ms in view");
    await pointAt("kernels", 0.5);
    const scrolled = () => page.evaluate(() => scrollY);
    const before = await scrolled();
    await page.mouse.wheel(0, 100);
    await expect.poll(scrolled, { timeout: 10_000 }).toBe(before + 100);
    expect(await page.textContent("#in-view")).toBe("50 ms in view");
  });

  test("takes keys from anywhere but the search box, and leaves the browser's shortcuts alone", async () => {
    const { page, textOf } = await open(prefetchingRun());
    expect(await page.locator(".help:visible kbd").allTextContents()).toEqual(
      expect.arrayContaining([..."←→+-0/jk", "Esc"]),
    );
    await page.evaluate(() => {
      window.taken = [];
      addEventListener("keydown", (event) => event.defaultPrevented && window.taken.push(event.key));
    });
    for (const key of ["+", "Control+0", "Meta+-", "Shift+ArrowLeft", "ArrowDown", "/"]) await page.keyboard.press(key);
    await page.keyboard.type("k0");
    await textOf("#in-view").toBe("50 ms in view");
    expect(await page.inputValue("#search")).toBe("k0");
    expect(await page.evaluate(() => window.taken)).toEqual(["+", "/"]);
  });

  test("on a phone, shows a task that is tapped, zooms by a pinch, and keeps everything on the screen", async () => {
    const name = "an_unusually_long_name_".repeat(6);
    const { page, placeOf, textOf } = await open(colourfulRun(name), { title: name }, PHONE);
    await page.tap("canvas", { position: placeOf("kernels", 0.15) });
    await textOf("#details-title").toBe(`${name}-1`);
    const offScreen = await page.$$eval("body *", (all) =>
      all.filter((each) => each.getBoundingClientRect().right > 360).map((each) => each.outerHTML.slice(0, 80)),
    );
    expect(offScreen).toEqual([]);
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(360);

    const y = (await page.locator("canvas").boundingBox()).y + placeOf("kernels", 0).y;
    const session = await page.context().newCDPSession(page);
    const touch = (type, ...xs) =>
      session.send("Input.dispatchTouchEvent", { type, touchPoints: xs.map((x, id) => ({ x, y, id })) });
    await touch("touchStart", 200, 240);
    await touch("touchMove", 180, 260);
    await touch("touchMove", 140, 300);
    await touch("touchEnd");
    await textOf("#in-view").toMatch(/^25\.[23] ms/);
    expect(await page.evaluate(() => visualViewport.scale)).toBe(1);
    expect(await page.textContent("#details-title")).toBe(`${name}-1`);
  });

  test.for(["light", "dark"])(
    "has every colour in the legend, and failure's is the darkest (%s)",
    async (colorScheme) => {
      const { page, colourAt, colour } = await open(colourfulRun(), {}, { colorScheme });
      const kernels = [...Array(8).keys()];
      expect(await page.locator(".legend > span").allTextContents()).toEqual([
        ...kernels.map((index) => `kernel${index}`),
        "2 other kernels",
        "failed task",
        "transfer hidden behind a kernel",
        "transfer with no kernel running",
        "memory in use",
        "memory budget",
        "fainter: idle between short tasks",
      ]);
      expect(await colourAt("kernels", 0.73)).toBe(await colour("kernel-7"));
      expect(await colourAt("kernels", 0.93)).toBe(await colour("kernel-other"));
      const bars = await Promise.all(
        [...kernels.map((index) => `kernel-${index}`), "kernel-other", "hidden", "exposed"].map(colour),
      );
      expect(new Set(bars).size).toBe(bars.length);
      expect(Math.min(...bars.map(luminanceOf))).toBeGreaterThan(1.4 * luminanceOf(await colour("failed")));
    },
  );

  test("keeps names as text", async () => {
    const name = `</script><!--<img src=x onerror="document.title='ran'">$&'`;
    const run = scriptedRun({ devices: [{ id: "gpu0", kind: "gpu", name, workers: 1 }] });
    run.task(0, 0, 10, { id: name, kernel: name, status: "failed", error: new Error(name) });
    run.task(1, 10, 10, { id: name, status: "skipped", device: undefined, cause: new Error(name) });
    run.transfer("host", "gpu0", 0, 1, { buffer: name });
    const { page, pointAt, textOf } = await open(run, { title: name });
    await pointAt("kernels", 0.5);
    await textOf("#tooltip > :first-child").toBe(name);
    expect(await page.textContent(".problems .message")).toBe(name);
    await page.click("#tasks a");
    await textOf("#details-title").toBe(name);
    expect(await page.textContent(".evidence")).toContain(name);
    expect(await page.locator("img").count()).toBe(0);
    expect(await page.title()).toBe(name);
  });

  test("shows what would help, with its flag, as text that fits a phone", async () => {
    const name = `<img src=x>${"long".repeat(30)}`;
    const work = defineKernel({ name, buffers: { x: { access: "write", type: "f32" } }, cost: "3e8", cpu() {} });
    const simulation = createSimulation({ machine: { version: 1, gpus: [], cpu: { workers: 1 } } });
    const recording = record(simulation, { simulated: true });
    for (let task = 0; task < 3; task++) simulation.submit(work, { x: simulation.buffer({ type: "f32", shape: [1] }) });
    simulation.run();
    const { page } = await open({ recording }, {}, PHONE);
    const rows = await page.locator("#advice li").all();
    expect(await Promise.all(rows.map((row) => row.locator("> *").allTextContents()))).toEqual([
      ["3 CPU workers", "--workers 3 or workers: 3", "10 ms, 67% less"],
      ["2 CPU workers", "--workers 2 or workers: 2", "20 ms, 33% less"],
      [`${name} twice as fast`, "with faster code", "15 ms, 50% less"],
    ]);
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(PHONE.viewport.width);
  });

  test("draws an empty run", async () => {
    const { page } = await open(scriptedRun());
    expect(await page.textContent("#in-view")).toBe("1 µs in view");
  });

  test("draws 100,000 tasks with work bounded by the pixels, and can still show each", async () => {
    const run = scriptedRun();
    for (let task = 0; task < 100_000; task++) run.task(task, task, task + 0.5);
    const { page, pointAt, textOf } = await open(run);
    await page.evaluate(() => {
      const { fillRect, clearRect } = CanvasRenderingContext2D.prototype;
      Object.assign(CanvasRenderingContext2D.prototype, {
        clearRect(...area) {
          window.rectangles = 0;
          clearRect.apply(this, area);
        },
        fillRect(...area) {
          window.rectangles++;
          fillRect.apply(this, area);
        },
      });
    });
    await pointAt("kernels", 0.5);
    await textOf("#tooltip").toMatch(/task(499|500)\d\d/);
    const rectangles = await page.evaluate(() => window.rectangles);
    expect(rectangles).toBeGreaterThan(1000);
    expect(rectangles).toBeLessThan(3000);
  });
});
