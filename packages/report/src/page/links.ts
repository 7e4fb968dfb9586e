// The pinned span is kept in the page's address. So a link to one is an ordinary link, and Back returns from it.
import type { PageData } from "./data.js";
import { element } from "./dom.js";

export function isTask({ tasks }: PageData, span: number): boolean {
  return span < tasks.status.length;
}

/** A task's id, or the name of the buffer that a transfer moved. */
export function titleOf(data: PageData, span: number): string {
  return data.names[(isTask(data, span) ? data.spans.detail : data.spans.name)[span]];
}

export function hashOf(span: number): string {
  return `#span-${span}`;
}

export function spanOfHash({ spans }: PageData, hash: string): number | undefined {
  const span = Number(/^#span-(\d+)$/.exec(hash)?.[1]);
  return span < spans.start.length ? span : undefined;
}

export function linkTo(data: PageData, span: number, text = titleOf(data, span)): HTMLElement {
  return element("a", { href: hashOf(span) }, text);
}
