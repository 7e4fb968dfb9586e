// Joins the timeline, the lists and the panel, which all show the same pinned span.
import type { PageData } from "./data.js";
import { showDetails } from "./details.js";
import { elementById } from "./dom.js";
import { bindKeys, PAN_STEP, ZOOM_STEP } from "./keys.js";
import { hashOf, spanOfHash } from "./links.js";
import { listProblems } from "./problem-list.js";
import { TaskList } from "./task-list.js";
import { Timeline } from "./timeline.js";

const data = JSON.parse(elementById("data").textContent ?? "") as PageData;
const panel = elementById("details");
const timeline = new Timeline(data, pin);
const list = data.tasks.status.length > 0 ? new TaskList(data) : undefined;

function pin(span: number | undefined): void {
  showDetails(data, span);
  timeline.mark(span);
  list?.mark(span);
  if (span !== undefined) {
    timeline.scrollTo(span, innerHeight - panel.offsetHeight);
    // The Tab key then goes on to the panel's links.
    panel.focus({ preventScroll: true });
  }
  if (span !== spanOfHash(data, location.hash)) history.replaceState(null, "", span === undefined ? "#" : hashOf(span));
}

function goTo(span: number | undefined): void {
  if (span !== undefined) timeline.zoomTo(span);
  pin(span);
}

function followAddress(): void {
  goTo(spanOfHash(data, location.hash));
}

addEventListener("hashchange", followAddress);
// A link to the span that is already pinned changes no address, and must still bring the span back into view.
document.addEventListener("click", (event) => {
  if (!(event.target instanceof HTMLAnchorElement) || event.target.hash !== location.hash) return;
  event.preventDefault();
  followAddress();
});
document.getElementById("search-form")?.addEventListener("submit", (event) => {
  event.preventDefault();
  if (list?.first !== undefined) goTo(list.first);
});
bindKeys({
  "+": () => timeline.move((view) => view.zoom(ZOOM_STEP)),
  "=": () => timeline.move((view) => view.zoom(ZOOM_STEP)),
  "-": () => timeline.move((view) => view.zoom(1 / ZOOM_STEP)),
  "0": () => timeline.move((view) => view.fit()),
  ArrowLeft: () => timeline.move((view) => view.pan(-PAN_STEP)),
  ArrowRight: () => timeline.move((view) => view.pan(PAN_STEP)),
  "/": () => {
    const search = document.querySelector<HTMLInputElement>("#search");
    search?.scrollIntoView();
    search?.focus();
    search?.select();
  },
  j: () => goTo(list?.neighbour(1)),
  k: () => goTo(list?.neighbour(-1)),
  Escape: () => pin(undefined),
});
if (data.problems.length > 0) listProblems(elementById("problems"), data);
followAddress();
