// Saves a report page's timeline as a picture.
import { pathToFileURL } from "node:url";
import { launchChromium } from "./chromium.js";

const [report, picture] = process.argv.slice(2);
if (picture === undefined) {
  console.error("usage: screenshot-timeline.js REPORT.html PICTURE.png");
  process.exit(2);
}
const browser = await launchChromium();
try {
  const page = await browser.newPage({ viewport: { width: 1100, height: 800 }, deviceScaleFactor: 1.5 });
  await page.goto(pathToFileURL(report).href);
  const style = ".toolbar > :not(h2) { visibility: hidden; } .help { display: none; }";
  await page.locator("#timeline-card").screenshot({ path: picture, style });
} finally {
  await browser.close();
}
