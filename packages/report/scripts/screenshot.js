// Saves the top of a report page, down to the end of its timeline, as a picture.
import { pathToFileURL } from "node:url";
import { launchChromium } from "./chromium.js";

const [report, picture] = process.argv.slice(2);
if (picture === undefined) {
  console.error("usage: screenshot.js REPORT.html PICTURE.png");
  process.exit(2);
}
const browser = await launchChromium();
try {
  const page = await browser.newPage({ viewport: { width: 1100, height: 800 }, deviceScaleFactor: 1.5 });
  await page.goto(pathToFileURL(report).href);
  const { y, height } = await page.locator("#timeline-card").boundingBox();
  await page.screenshot({ path: picture, fullPage: true, clip: { x: 0, y: 0, width: 1100, height: y + height + 12 } });
} finally {
  await browser.close();
}
