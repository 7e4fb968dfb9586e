// The parts of the page that its script brings to life.
import { type Markup, markup } from "./html.js";
import { KERNEL_COLOURS, kernelColour, type PageData, showsBudget } from "./page/data.js";
import { formatCount } from "./page/format.js";
import type { Profile } from "./profile-types.js";
import { swatch } from "./tables.js";

export const PROBLEMS_SECTION = markup`<section class="problems"><h2>Problems</h2><div id="problems"></div></section>`;

export const TASKS_SECTION = markup`<section id="tasks-card">
<div class="toolbar">
  <h2>Tasks</h2>
  <form id="search-form" role="search"><input id="search" type="search" placeholder="Search by task id" aria-label="Search by task id" autocomplete="off" autocapitalize="off" spellcheck="false"></form>
  <output id="matches"></output>
</div>
<div id="tasks"></div>
</section>`;

export const DETAILS_PANEL = markup`<aside id="details" tabindex="-1" aria-label="The pinned task" hidden>
<div class="toolbar">
  <h2 id="details-title"></h2>
  <button data-key="Escape" aria-label="Unpin">✕</button>
</div>
<div id="details-body"></div>
</aside>`;

/** Every colour that this run's timeline uses. */
function legendOf({ links }: Profile, { problems, memory }: PageData, kernels: readonly string[]): Markup[] {
  const legend = kernels.slice(0, KERNEL_COLOURS).map((kernel, index) => swatch(kernelColour(index), kernel));
  const others = kernels.length - KERNEL_COLOURS;
  if (others > 0) legend.push(swatch(kernelColour(KERNEL_COLOURS), formatCount(others, "other kernel")));
  if (problems.some(({ kind }) => kind === "failure")) legend.push(swatch("failed-stripes", "failed task"));
  if (links.length > 0) {
    legend.push(
      swatch("hidden", "transfer hidden behind a kernel"),
      swatch("exposed", "transfer with no kernel running"),
    );
  }
  if (memory.length > 0) legend.push(swatch("memory", "memory in use"));
  if (memory.some(showsBudget)) legend.push(swatch("budget-dashes", "memory budget"));
  if (kernels.length > 0) legend.push(swatch("fading", "fainter: idle between short tasks"));
  return legend;
}

export function timelineSection(profile: Profile, data: PageData, kernels: readonly string[]): Markup {
  return markup`<section id="timeline-card">
<div class="toolbar">
  <h2>${profile.simulated ? "Simulated timeline" : "Timeline"}</h2>
  <label><input type="checkbox" id="only-critical"> highlight the critical path</label>
  <span class="zoom">
    <output id="in-view"></output>
    <button data-key="-" aria-label="Zoom out">−</button>
    <button data-key="+" aria-label="Zoom in">+</button>
    <button data-key="0">Fit</button>
  </span>
</div>
<canvas id="timeline" role="img" aria-label="Kernels, transfers and memory over time"></canvas>
<div class="legend">${legendOf(profile, data, kernels)}</div>
<p class="help for-touch">Tap a task to see it. Pinch to zoom, and drag to pan.</p>
<p class="help for-mouse">
  <span>Click a task to pin it</span>
  <span>drag or <kbd>←</kbd> <kbd>→</kbd> pan</span>
  <span><kbd>Ctrl</kbd>/<kbd>⌘</kbd> + scroll, pinch or <kbd>+</kbd> <kbd>-</kbd> zoom</span>
  <span><kbd>0</kbd> fit</span>
  <span><kbd>/</kbd> search</span>
  <span><kbd>j</kbd> <kbd>k</kbd> next and previous in the list</span>
  <span><kbd>Esc</kbd> unpin</span>
</p>
</section>`;
}
