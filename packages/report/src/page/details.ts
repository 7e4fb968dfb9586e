import { type PageData, STATUSES } from "./data.js";
import { type Child, element, elementById } from "./dom.js";
import { formatMs } from "./format.js";
import { isTask, linkTo, titleOf } from "./links.js";
import { inlineList } from "./pager.js";
import { describeProblem } from "./problem-list.js";

/** A fact whose value is undefined is left out. */
type Facts = Record<string, Child | undefined>;

function termsOf(className: string, facts: Facts): HTMLElement {
  const terms = Object.entries(facts).flatMap(([name, value]) =>
    value === undefined ? [] : [element("div", {}, element("dt", {}, name), element("dd", {}, value))],
  );
  return element("dl", { className }, ...terms);
}

function timesOf({ spans: { start, end } }: PageData, span: number): Facts {
  return { start: formatMs(start[span]), duration: formatMs(end[span] - start[span]) };
}

function linksTo(data: PageData, spans: readonly number[]): Child | undefined {
  return spans.length === 0 ? undefined : inlineList(spans, (span) => linkTo(data, span));
}

function neighboursOf({ edges: { from, to } }: PageData, span: number): { before: number[]; after: number[] } {
  return { before: from.filter((_, edge) => to[edge] === span), after: to.filter((_, edge) => from[edge] === span) };
}

function describeTransfer(data: PageData, span: number): Child[] {
  const facts = { transfer: data.names[data.spans.detail[span]], ...timesOf(data, span) };
  return [termsOf("facts", facts), termsOf("lists", { "fetched for": linksTo(data, neighboursOf(data, span).after) })];
}

/** The events cannot tell fetching from standing behind other tasks that the device has taken, so both are named. */
function waitOf({ tasks }: PageData, span: number): Facts {
  const [waitMs, fetching] = [tasks.waitMs[span], formatMs(tasks.fetchMs[span])];
  if (waitMs === null) return { "fetching inputs or queued on the device": fetching };
  return { wait: `${formatMs(waitMs)}, of which ${fetching} fetching inputs or queued on the device` };
}

function describeTask(data: PageData, span: number): Child[] {
  const { names, tasks } = data;
  const [device, buffers, status] = [tasks.device[span], tasks.buffers[span], STATUSES[tasks.status[span]]];
  const facts = {
    kernel: names[data.spans.name[span]],
    status: data.criticalPath.includes(span) ? `${status}, on the critical path` : status,
    device: device === null ? "none: it never ran" : names[device],
    ...(device !== null && { ...timesOf(data, span), ...waitOf(data, span) }),
  };
  const { before, after } = neighboursOf(data, span);
  const lists = {
    buffers: buffers.length === 0 ? undefined : inlineList(buffers, (buffer) => names[buffer]),
    transfers: linksTo(
      data,
      before.filter((other) => !isTask(data, other)),
    ),
    predecessors:
      linksTo(
        data,
        before.filter((other) => isTask(data, other)),
      ) ?? "none",
    successors: linksTo(data, after) ?? "none",
  };
  return [termsOf("facts", facts), termsOf("lists", { ...problemOf(data, span), ...lists })];
}

function problemOf(data: PageData, span: number): Facts {
  const index = data.tasks.problem[span];
  if (index === null) return {};
  const problem = data.problems[index];
  if (problem.span === span) return { error: element("div", {}, ...describeProblem(data, problem)) };
  const link = problem.span === undefined ? "" : linkTo(data, problem.span);
  return { "because of": element("div", {}, link, element("p", { className: "message" }, problem.message)) };
}

/** Fills the panel of the pinned span, or hides it. */
export function showDetails(data: PageData, span: number | undefined): void {
  const panel = elementById("details");
  panel.hidden = span === undefined;
  if (span === undefined) return;
  elementById("details-title").textContent = titleOf(data, span);
  elementById("details-body").replaceChildren(...(isTask(data, span) ? describeTask : describeTransfer)(data, span));
  panel.scrollTop = 0;
}
