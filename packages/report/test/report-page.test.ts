import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { chromiumPath, launchChromium } from "../scripts/chromium.js";
import { formatMs } from "../src/page/format.js";
import { WHEEL_PIXELS_PER_DOUBLING, ZOOM_STEP } from "../src/page/gestures.js";
import { layOut } from "../src/page/layout.js";
import { GUTTER } from "../src/page/viewport.js";
import { directTransferRun, peers, prefetchingRun, scriptedRun } from "./support/scripted-run.js";

const skipped = chromiumPath === undefined && !process.env.CI;
if (skipped) console.warn("SKIPPED for lack of Chromium on the PATH: the report page");

describe.skipIf(skipped)("the report page", () => {
  let browser;
  let folder;
  beforeAll(async () => {
    folder = mkdtempSync(join(tmpdir(), "millrace-report-"));
    browser = await launchChromium();
  }, 60_000);
  afterAll(async () => {
    await browser?.close();
    rmSync(folder, { recursive: true });
  });

  /** Opens the page from a file. Any error or request fails the test. */
  async function open(run, options = {}) {
    const file = join(folder, "report.html");
    writeFileSync(file, run.recording.report(options));
    const page = await browser.newPage({ viewport: { width: 1280, height: 1000 } });
    const problems = [];
    page.on("pageerror", (error) => problems.push(error.message));
    page.on("console", (message) => message.type() === "error" && problems.push(message.text()));
    await page.goto(pathToFileURL(file).href);
    onTestFinished(async () => {
      await page.close();
      expect(problems).toEqual([]);
    });
    const data = JSON.parse(await page.textContent("#data"));
    const { tracks } = layOut(data);
    const box = await page.locator("canvas").boundingBox();
    /** Near the top of a track, above its labels, at a fraction of the view. */
    const placeOf = (kind, fraction) => ({
      x: GUTTER + fraction * (box.width - GUTTER),
      y: tracks.find((track) => track.kind === kind).top + 2,
    });
    const colourAt = (kind, fraction) =>
      page.evaluate(
        ({ x, y }) => {
          const [red, green, blue] = document.querySelector("canvas").getContext("2d").getImageData(x, y, 1, 1).data;
          return `#${[red, green, blue].map((part) => part.toString(16).padStart(2, "0")).join("")}`;
        },
        placeOf(kind, fraction),
      );
    const colour = (name) =>
      page.evaluate((variable) => getComputedStyle(document.body).getPropertyValue(variable), `--${name}`);
    const pointAt = (kind, fraction) => page.hover("canvas", { position: placeOf(kind, fraction) });
    const textOf = (selector) => expect.poll(() => page.textContent(selector), { timeout: 10_000 });
    return { page, colourAt, colour, pointAt, textOf };
  }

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
    expect(cells).toEqual(["node1", "receives from node0", "1", "1 KiB", "80 ms", expect.any(String), "13%"]);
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
    await page.mouse.wheel(0, -2 * WHEEL_PIXELS_PER_DOUBLING);
    await textOf("#in-view").toBe("25 ms in view");
    await textOf("#tooltip").toContain("task0");
    await pointAt("kernels", 0.99);
    await page.mouse.down();
    await pointAt("kernels", 0.01);
    await page.mouse.up();
    await pointAt("kernels", 0.9);
    await textOf("#tooltip").toContain("task1");
    await page.keyboard.press("-");
    await textOf("#in-view").toBe(`${formatMs(25 * ZOOM_STEP)} in view`);
    await page.click("text=Fit");
    await textOf("#in-view").toBe("100 ms in view");
  });

  test("keeps names as text", async () => {
    const name = `</script><!--<img src=x onerror="document.title='ran'">$&'`;
    const run = scriptedRun({ devices: [{ id: "gpu0", kind: "gpu", name, workers: 1 }] });
    run.task(0, 0, 10, { id: name, kernel: name, status: "failed", error: new Error(name) });
    run.transfer("host", "gpu0", 0, 1, { buffer: name });
    const { page, pointAt, textOf } = await open(run, { title: name });
    await pointAt("kernels", 0.5);
    await textOf("#tooltip > :first-child").toBe(name);
    expect(await page.textContent(".problems li")).toBe(name);
    expect(await page.textContent(".evidence")).toContain(name);
    expect(await page.locator("img").count()).toBe(0);
    expect(await page.title()).toBe(name);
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
