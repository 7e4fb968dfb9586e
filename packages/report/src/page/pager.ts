import { type Child, element } from "./dom.js";

/** Shows a list one page at a time, so that its length costs nothing and every item can still be reached. */
export class Pager<Item> {
  /** The buttons and the page number. They are hidden while everything fits on one page. */
  readonly controls: HTMLElement;
  #items: readonly Item[] = [];
  #page = 0;
  readonly #previous = element(
    "button",
    { ariaLabel: "Previous page", onclick: () => this.#turnTo(this.#page - 1) },
    "‹",
  );
  readonly #next = element("button", { ariaLabel: "Next page", onclick: () => this.#turnTo(this.#page + 1) }, "›");
  readonly #number = element("input", { type: "number", min: "1", ariaLabel: "Page" });
  readonly #total = element("span", {});

  constructor(
    private readonly container: HTMLElement,
    private readonly pageSize: number,
    private readonly render: (item: Item) => Child,
  ) {
    this.#number.onchange = () => this.#turnTo(Math.floor(Number(this.#number.value)) - 1);
    this.controls = element(
      "div",
      { className: "pager" },
      this.#previous,
      "page",
      this.#number,
      this.#total,
      this.#next,
    );
  }

  /** Shows the page that has the item at `index`. */
  show(items: readonly Item[], index = 0): void {
    this.#items = items;
    this.#turnTo(Math.floor(index / this.pageSize));
  }

  #turnTo(wanted: number): void {
    const pages = Math.max(1, Math.ceil(this.#items.length / this.pageSize));
    const page = (this.#page = Math.max(0, Math.min(pages - 1, wanted)));
    const shown = this.#items.slice(page * this.pageSize, (page + 1) * this.pageSize);
    this.container.replaceChildren(...shown.map(this.render));
    this.controls.hidden = pages === 1;
    this.#previous.disabled = page === 0;
    this.#next.disabled = page === pages - 1;
    Object.assign(this.#number, { max: pages, value: page + 1 });
    this.#total.textContent = `of ${pages.toLocaleString("en")}`;
  }
}

const INLINE_PAGE_SIZE = 12;

/** Short items, such as links, side by side. */
export function inlineList<Item>(items: readonly Item[], render: (item: Item) => Child): HTMLElement {
  const list = element("ul", { className: "inline" });
  const pager = new Pager(list, INLINE_PAGE_SIZE, (item: Item) => element("li", {}, render(item)));
  pager.show(items);
  return element("div", {}, list, pager.controls);
}
