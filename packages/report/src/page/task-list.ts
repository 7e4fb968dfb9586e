import { type PageData, STATUSES } from "./data.js";
import { type Child, element, elementById } from "./dom.js";
import { formatCount, formatMs } from "./format.js";
import { linkTo, titleOf } from "./links.js";
import { Pager } from "./pager.js";

const PAGE_SIZE = 15;
/** Numbers within names are compared by value, so that `step[9]` comes before `step[10]`. */
const COLLATOR = new Intl.Collator("en", { numeric: true });

interface Column {
  readonly heading: string;
  /** What the column is sorted by. A task with null comes last in either direction. */
  readonly keyOf: (span: number) => string | number | null;
  readonly cellOf?: (span: number) => Child;
  /** Whether the first click on the heading puts the largest first. */
  readonly descends?: boolean;
}

function columnsOf(data: PageData): Column[] {
  const { names, spans, tasks } = data;
  const nameAt = (index: number | null): string | null => (index === null ? null : names[index]);
  const ifRan = (span: number, ms: number): number | null => (tasks.device[span] === null ? null : ms);
  return [
    { heading: "task", keyOf: (span) => titleOf(data, span), cellOf: (span) => linkTo(data, span) },
    { heading: "kernel", keyOf: (span) => nameAt(spans.name[span]) },
    { heading: "device", keyOf: (span) => nameAt(tasks.device[span]) },
    { heading: "status", keyOf: (span) => tasks.status[span], cellOf: (span) => STATUSES[tasks.status[span]] },
    { heading: "start", keyOf: (span) => ifRan(span, spans.start[span]) },
    { heading: "wait", keyOf: (span) => tasks.waitMs[span], descends: true },
    { heading: "duration", keyOf: (span) => ifRan(span, spans.end[span] - spans.start[span]), descends: true },
  ];
}

function formatKey(key: string | number | null): string {
  return typeof key === "number" ? formatMs(key) : (key ?? "–");
}

function compareKeys(a: string | number | null, b: string | number | null, sign: number): number {
  if (a === b) return 0;
  if (a === null || b === null) return a === null ? 1 : -1;
  return sign * (typeof a === "string" ? COLLATOR.compare(a, b as string) : a - (b as number));
}

/** The table of tasks, with its search box. It starts with the slowest first. */
export class TaskList {
  readonly #columns: readonly Column[];
  readonly #headings: readonly HTMLElement[];
  readonly #pager: Pager<number>;
  readonly #search = elementById<HTMLInputElement>("search");
  /** In lower case, by span. */
  readonly #ids: readonly string[];
  #sorted: readonly number[] = [];
  #matches: readonly number[] = [];
  #pinned: number | undefined;

  constructor(private readonly data: PageData) {
    this.#ids = data.tasks.status.map((_, span) => titleOf(data, span).toLowerCase());
    this.#columns = columnsOf(data);
    this.#headings = this.#columns.map(({ heading }, column) =>
      element("th", {}, element("button", { onclick: () => this.#sortBy(column) }, heading)),
    );
    const [head, body] = [element("thead", {}, element("tr", {}, ...this.#headings)), element("tbody", {})];
    this.#pager = new Pager(body, PAGE_SIZE, (span) => this.#rowOf(span));
    elementById("tasks").append(element("table", { ariaLabel: "Tasks" }, head, body), this.#pager.controls);
    this.#search.addEventListener("input", () => this.#filter());
    this.#sortBy(this.#columns.length - 1);
  }

  /** The first task that the search has found. */
  get first(): number | undefined {
    return this.#matches[0];
  }

  /** The task that is `step` places from the pinned one, or the first if the list does not have that one. */
  neighbour(step: number): number | undefined {
    const index = this.#indexOfPinned();
    return index < 0 ? this.first : (this.#matches[index + step] ?? this.#pinned);
  }

  /** Marks the pinned task, and turns to its page. */
  mark(span: number | undefined): void {
    this.#pinned = span;
    const index = this.#indexOfPinned();
    if (index >= 0) this.#pager.show(this.#matches, index);
    else elementById("tasks").querySelector("[aria-current]")?.removeAttribute("aria-current");
  }

  #indexOfPinned(): number {
    return this.#matches.indexOf(this.#pinned ?? -1);
  }

  #rowOf(span: number): HTMLElement {
    const cells = this.#columns.map(({ keyOf, cellOf }) => element("td", {}, cellOf?.(span) ?? formatKey(keyOf(span))));
    const onclick = ({ target }: MouseEvent): void => {
      // The whole row acts as its link, unless the click has selected some text.
      if (!(target instanceof HTMLAnchorElement) && getSelection()?.isCollapsed) cells[0].querySelector("a")?.click();
    };
    const className = STATUSES[this.data.tasks.status[span]];
    return element("tr", { className, ariaCurrent: span === this.#pinned ? "true" : null, onclick }, ...cells);
  }

  #sortBy(column: number): void {
    const { keyOf, descends = false } = this.#columns[column];
    const current = this.#headings[column].ariaSort;
    const isDescending = current === null ? descends : current === "ascending";
    for (const heading of this.#headings) heading.ariaSort = null;
    this.#headings[column].ariaSort = isDescending ? "descending" : "ascending";
    const keys = this.#ids.map((_, span) => keyOf(span));
    this.#sorted = [...keys.keys()].sort((a, b) => compareKeys(keys[a], keys[b], isDescending ? -1 : 1));
    this.#filter();
  }

  /** A task whose whole id was typed comes first, because `step1` is also a part of `step10` and thousands more. */
  #filter(): void {
    const query = this.#search.value.trim().toLowerCase();
    const found = this.#sorted.filter((span) => this.#ids[span].includes(query));
    const isExact = (span: number): boolean => this.#ids[span] === query;
    this.#matches = found.filter(isExact).concat(found.filter((span) => !isExact(span)));
    this.#pager.show(this.#matches);
    const all = formatCount(this.#ids.length, "task");
    elementById("matches").textContent = query === "" ? all : `${found.length.toLocaleString("en")} of ${all}`;
  }
}
