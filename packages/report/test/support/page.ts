import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { afterAll, beforeAll, describe, expect, onTestFinished } from "vitest";
import { chromiumPath, launchChromium } from "../../scripts/chromium.js";
import { layOut } from "../../src/page/layout.js";
import { GUTTER } from "../../src/page/viewport.js";

export const PHONE = { viewport: { width: 360, height: 740 }, hasTouch: true, isMobile: true };

/** What a page hands to its script. */
export function dataOf(html) {
  return JSON.parse(/<script type="application\/json" id="data">(.*?)<\/script>/s.exec(html)[1]);
}

async function helpersFor(page, { tracks }) {
  const box = await page.locator("canvas").boundingBox();
  const trackOf = (kind) => tracks.find((track) => track.kind === kind);
  /** Near the top of a track, above its labels, at a fraction of the view. */
  const placeOf = (kind, fraction) => ({ x: GUTTER + fraction * (box.width - GUTTER), y: trackOf(kind).top + 2 });
  const coloursIn = (area) =>
    page.evaluate(({ x, y, width = 1, height = 1 }) => {
      const { data } = document.querySelector("canvas").getContext("2d").getImageData(x, y, width, height);
      const pixels = Array.from(new Set(new Uint32Array(data.buffer)), (pixel) =>
        [0, 8, 16].map((bits) => (pixel >> bits) & 255),
      );
      return pixels.map((parts) => `#${parts.map((part) => part.toString(16).padStart(2, "0")).join("")}`);
    }, area);
  return {
    page,
    trackOf,
    placeOf,
    colourAt: async (kind, fraction) => (await coloursIn(placeOf(kind, fraction)))[0],
    coloursOf: (kind) =>
      coloursIn({ x: GUTTER, y: trackOf(kind).top, width: box.width - GUTTER, height: trackOf(kind).height }),
    colour: (name) =>
      page.evaluate((variable) => getComputedStyle(document.body).getPropertyValue(variable), `--${name}`),
    pointAt: (kind, fraction) => page.hover("canvas", { position: placeOf(kind, fraction) }),
    textOf: (selector) => expect.poll(() => page.textContent(selector), { timeout: 10_000 }),
  };
}

/** Tests that share one browser. They are given `open`, which opens a run's page from a file. */
export function describePage(title, defineTests) {
  const skipped = chromiumPath === undefined && !process.env.CI;
  if (skipped) console.warn(`SKIPPED for lack of Chromium on the PATH: ${title}`);
  describe.skipIf(skipped)(title, () => {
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

    // Any error or request fails the test.
    defineTests(async (run, options = {}, device = {}) => {
      const file = join(folder, "report.html");
      const html = run.recording.report(options);
      writeFileSync(file, html);
      const page = await browser.newPage({ viewport: { width: 1280, height: 1000 }, ...device });
      const problems = [];
      page.on("pageerror", (error) => problems.push(error.message));
      page.on("console", (message) => message.type() === "error" && problems.push(message.text()));
      await page.goto(pathToFileURL(file).href);
      onTestFinished(async () => {
        await page.close();
        expect(problems).toEqual([]);
      });
      return helpersFor(page, layOut(dataOf(html)));
    });
  });
}
