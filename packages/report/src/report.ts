import { formatBytes } from "@millrace/base";
import type { Advice } from "@millrace/runtime";
import { adviceSection } from "./advice-section.js";
import { type Markup, markup } from "./html.js";
import { tracksOf } from "./tracks.js";
import { formatMs, formatShare } from "./page/format.js";
import { pageDataOf } from "./page-data.js";
import { scriptsOf } from "./page-script.js";
import { type Ending, problemsOf, setbackOf, type Verdict } from "./problems.js";
import { profileOf } from "./profile.js";
import type { Profile } from "./profile-types.js";
import { groupBy, type Run, sumOf } from "./run.js";
import { DETAILS_PANEL, PROBLEMS_SECTION, TASKS_SECTION, timelineSection } from "./sections.js";
import { STYLE } from "./style.js";
import { deviceTable, kernelTable, linkTable } from "./tables.js";
import { taskGraphOf } from "./task-graph.js";

/** The page may run its own script and style, and may fetch nothing. */
const POLICY = "default-src 'none'; script-src 'unsafe-inline' data:; style-src 'unsafe-inline'; img-src data:";

function figuresOf(run: Run, { spanMs, criticalPath, links, simulated, idle }: Profile): Markup {
  const outcomes = groupBy(run.tasks, (task) => task.status);
  const figures = [
    [simulated ? "simulated time" : "time", formatMs(spanMs)],
    ...Array.from(outcomes, ([status, tasks]) => [`tasks ${status}`, tasks.length.toLocaleString("en")]),
    ["critical path", formatMs(criticalPath.ms)],
  ];
  const waits = {
    "waiting for compiling": idle?.compilingMs,
    "waiting for workers to start": idle?.startingMs,
    "waiting for the program": idle?.programMs,
  };
  for (const [what, ms = 0] of Object.entries(waits)) if (ms > spanMs / 100) figures.push([what, formatMs(ms)]);
  if (links.length > 0) {
    const [hiddenMs, busyMs] = [sumOf(links, (link) => link.hiddenMs), sumOf(links, (link) => link.busyMs)];
    figures.push(["data moved", formatBytes(sumOf(links, (link) => link.bytes))]);
    figures.push(["transfer time hidden", formatShare(hiddenMs, busyMs)]);
  }
  return markup`<dl class="figures">${figures.map(([what, value]) => markup`<div><dt>${what}</dt><dd>${value}</dd></div>`)}</dl>`;
}

/** A failure or an interruption is told in place of the limit, since advice on speed is of no use to such a run. */
function verdictOf({ simulated, limit }: Profile, setback: Verdict | undefined): Markup {
  const subject = simulated ? "This simulated run" : "This run";
  const isEmpty = limit.cause === "none";
  if (setback) {
    return markup`<p class="verdict setback">${subject} ${setback.headline}.${isEmpty ? " Nothing ran." : ""}</p>
<p class="evidence">${setback.detail}</p>`;
  }
  return markup`<p class="verdict">${isEmpty ? "Nothing ran" : `${subject} was ${limit.headline}`}.</p>
<p class="evidence">${limit.detail}</p>`;
}

/** The run as one self-contained HTML page. */
export function reportOf(run: Run, title: string, ending: Ending, advise: () => Advice): string {
  const tracks = tracksOf(run);
  const graph = taskGraphOf(run);
  const profile = profileOf(run, tracks, graph.criticalPath);
  const kernels = [...new Set(profile.kernels.map(({ kernel }) => kernel))];
  const problems = problemsOf(run, ending);
  const setback = setbackOf(problems, ending);
  const data = pageDataOf(run, { tracks, graph, kernels, problems });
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
${verdictOf(profile, setback)}
${figuresOf(run, profile)}
</header>
<main>
${problems.length > 0 ? PROBLEMS_SECTION : ""}
${setback || profile.limit.cause === "none" ? "" : adviceSection(advise(), profile.spanMs)}
${timelineSection(profile, data, kernels)}
${run.tasks.length > 0 ? TASKS_SECTION : ""}
${kernelTable(profile, kernels)}
${deviceTable(profile)}
${linkTable(profile)}
</main>
${DETAILS_PANEL}
<div id="tooltip" role="tooltip" hidden></div>
${scriptsOf(data)}
</body>
</html>
`.text;
}
