import type { Viewport } from "./viewport.js";

export const ZOOM_STEP = 2;
const PAN_STEP = 120;
export const WHEEL_PIXELS_PER_DOUBLING = 240;
const PIXELS_PER_WHEEL_LINE = 32;

/** What each key does. The toolbar's buttons name one of these keys in their `data-key`. */
const ACTIONS: Readonly<Record<string, ((view: Viewport) => void) | undefined>> = {
  "+": (view) => view.zoom(ZOOM_STEP),
  "=": (view) => view.zoom(ZOOM_STEP),
  "-": (view) => view.zoom(1 / ZOOM_STEP),
  "0": (view) => view.fit(),
  ArrowLeft: (view) => view.pan(-PAN_STEP),
  ArrowRight: (view) => view.pan(PAN_STEP),
};

/** Lets the wheel, dragging, keys and the toolbar move the view. */
export function bindGestures(canvas: HTMLCanvasElement, view: Viewport, moved: () => void): void {
  const act = (key: string, event: Event): void => {
    const action = ACTIONS[key];
    if (action === undefined) return;
    event.preventDefault();
    action(view);
    moved();
  };
  const onWheel = (event: WheelEvent): void => {
    const pixels = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : PIXELS_PER_WHEEL_LINE;
    const before = view.length;
    view.zoom(2 ** ((-event.deltaY * pixels) / WHEEL_PIXELS_PER_DOUBLING), event.offsetX);
    view.pan(event.deltaX * pixels);
    // With the whole run in view, the wheel goes on scrolling the page.
    if (view.length !== before || event.deltaY <= 0) event.preventDefault();
    moved();
  };
  canvas.addEventListener("wheel", onWheel, { passive: false });
  canvas.addEventListener("dblclick", (event) => act("0", event));
  canvas.addEventListener("keydown", (event) => {
    if (!event.ctrlKey && !event.metaKey && !event.altKey) act(event.key, event);
  });
  for (const button of document.querySelectorAll<HTMLElement>("[data-key]")) {
    button.addEventListener("click", (event) => act(button.dataset.key ?? "", event));
  }
  let lastX = 0;
  canvas.addEventListener("pointerdown", (event) => {
    lastX = event.clientX;
    canvas.setPointerCapture(event.pointerId);
  });
  canvas.addEventListener("pointermove", (event) => {
    if (!canvas.hasPointerCapture(event.pointerId)) return;
    view.pan(lastX - event.clientX);
    lastX = event.clientX;
    moved();
  });
}
