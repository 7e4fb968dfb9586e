import { formatBytes } from "@millrace/base";
import { type Content, type Markup, markup } from "./html.js";
import { tracksOf } from "./tracks.js";
import { KERNEL_COLOURS } from "./page/data.js";
import { formatMs, formatShare } from "./page/format.js";
import { pageDataOf } from "./page-data.js";
import { scriptsOf } from "./page-script.js";
import { profileOf } from "./profile.js";
import type { Profile } from "./profile-types.js";
import { groupBy, type Run, sumOf } from "./run.js";
import { STYLE } from "./style.js";
import { deviceTable, kernelColour, kernelTable, linkTable, swatch } from "./tables.js";
import { taskGraphOf } from "./task-graph.js";

const MOST_PROBLEMS = 10;

/** The page may run its own script and style, and may fetch nothing. */
const POLICY = "default-src 'none'; script-src 'unsafe-inline' data:; style-src 'unsafe-inline'; img-src data:";

function figuresOf(run: Run, { spanMs, criticalPath, links, simulated }: Profile): Markup {
  const outcomes = groupBy(run.tasks, (task) => task.status);
  const figures = [
    [simulated ? "simulated time" : "time", formatMs(spanMs)],
    ...Array.from(outcomes, ([status, tasks]) => [`tasks ${status}`, tasks.length.toLocaleString("en")]),
    ["critical path", formatMs(criticalPath.ms)],
  ];
  if (links.length > 0) {
    const [hiddenMs, busyMs] = [sumOf(links, (link) => link.hiddenMs), sumOf(links, (link) => link.busyMs)];
    figures.push(["data moved", formatBytes(sumOf(links, (link) => link.bytes))]);
    figures.push(["transfer time hidden", formatShare(hiddenMs, busyMs)]);
  }
  return markup`<dl class="figures">${figures.map(([what, value]) => markup`<div><dt>${what}</dt><dd>${value}</dd></div>`)}</dl>`;
}

function problemsOf(run: Run): Content {
  const failed = run.tasks.filter(({ status }) => status === "failed");
  const problems = [...new Set([...failed.map(({ id, error }) => error?.message ?? `${id} failed`), ...run.warnings])];
  if (problems.length === 0) return "";
  const shown = problems.slice(0, MOST_PROBLEMS);
  if (problems.length > shown.length) shown.push(`and ${problems.length - shown.length} more`);
  return markup`<section class="problems"><h2>Problems</h2><ul>${shown.map((text) => markup`<li>${text}</li>`)}</ul></section>`;
}

function timelineOf({ links, simulated }: Profile, kernels: readonly string[]): Markup {
  const legend = kernels.slice(0, KERNEL_COLOURS).map((kernel, index) => swatch(kernelColour(index), kernel));
  if (links.length > 0) {
    legend.push(
      swatch("hidden", "transfer hidden behind a kernel"),
      swatch("exposed", "transfer with no kernel running"),
    );
  }
  return markup`<section id="timeline-card">
<div class="toolbar">
  <h2>${simulated ? "Simulated timeline" : "Timeline"}</h2>
  <span>Scroll to zoom, drag to pan, point at a task to see what it needs.</span>
  <label><input type="checkbox" id="only-critical"> highlight the critical path</label>
  <output id="in-view"></output>
  <button data-key="-" aria-label="Zoom out">−</button>
  <button data-key="+" aria-label="Zoom in">+</button>
  <button data-key="0">Fit</button>
</div>
<canvas id="timeline" tabindex="0" role="img" aria-label="Kernels, transfers and memory over time"></canvas>
<div class="legend">${legend}</div>
</section>`;
}

/** The run as one self-contained HTML page. */
export function reportOf(run: Run, title: string): string {
  const tracks = tracksOf(run);
  const graph = taskGraphOf(run);
  const profile = profileOf(run, tracks, graph.criticalPath);
  const kernels = [...new Set(profile.kernels.map(({ kernel }) => kernel))];
  const { cause, headline, detail } = profile.limit;
  const verdict = cause === "none" ? "Nothing ran" : `This ${run.simulated ? "simulated run" : "run"} was ${headline}`;
  return markup`<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="${POLICY}">
<title>${title}${run.simulated ? " (simulated)" : ""}</title>
<link rel="icon" href="data:,">
<style>${STYLE}</style>
</head>
<body>
<header>
<h1>${title}${run.simulated ? markup`<span class="badge">simulated</span>` : ""}</h1>
<p class="verdict">${verdict}.</p>
<p class="evidence">${detail}</p>
${figuresOf(run, profile)}
</header>
<main>
${problemsOf(run)}
${timelineOf(profile, kernels)}
${kernelTable(profile, kernels)}
${deviceTable(profile)}
${linkTable(profile)}
</main>
<div id="tooltip" role="tooltip" hidden></div>
${scriptsOf(pageDataOf(run, tracks, graph, kernels))}
</body>
</html>
`.text;
}
