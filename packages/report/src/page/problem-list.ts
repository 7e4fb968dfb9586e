import { type PageData, type PageProblem, STATUSES } from "./data.js";
import { type Child, element } from "./dom.js";
import { formatCount } from "./format.js";
import { linkTo } from "./links.js";
import { inlineList, Pager } from "./pager.js";

const PAGE_SIZE = 5;

/** What went wrong, where it was thrown, and the tasks that it stopped. */
export function describeProblem(data: PageData, { message, place, stopped }: PageProblem): Child[] {
  const parts = [element("p", { className: "message" }, message)] as Child[];
  if (place !== undefined) parts.push(element("pre", {}, data.names[place]));
  for (const status of ["skipped", "cancelled"]) {
    const spans = stopped.filter((span) => STATUSES[data.tasks.status[span]] === status);
    if (spans.length === 0) continue;
    const heading = element(
      "p",
      { className: "note" },
      `${formatCount(spans.length, "task")} ${status} because of it:`,
    );
    parts.push(
      element(
        "div",
        { className: "stopped" },
        heading,
        inlineList(spans, (span) => linkTo(data, span)),
      ),
    );
  }
  return parts;
}

export function listProblems(container: HTMLElement, data: PageData): void {
  const list = element("ul", {});
  const pager = new Pager(list, PAGE_SIZE, (problem: PageProblem) => {
    const { kind, span } = problem;
    const link = span === undefined ? "" : linkTo(data, span, "show on the timeline");
    const heading = element("p", { className: "heading" }, element("b", {}, kind), link);
    return element("li", { className: kind }, heading, ...describeProblem(data, problem));
  });
  pager.show(data.problems);
  // The controls come first, so that they stay under the pointer although pages differ in height.
  container.append(pager.controls, list);
}
