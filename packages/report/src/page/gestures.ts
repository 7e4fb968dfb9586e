import type { Viewport } from "./viewport.js";

/** A pinch on a trackpad arrives as Ctrl and a wheel, and follows the fingers at this rate. */
export const WHEEL_PIXELS_PER_DOUBLING = 70;
const PIXELS_PER_WHEEL_LINE = 32;
/** A press that moves further than this is a drag, and not a click. */
const CLICK_PIXELS = 6;

export interface GestureListener {
  moved(): void;
  clicked(event: PointerEvent): void;
}

/** Turning the wheel alone is left to scroll the page. */
function bindWheel(canvas: HTMLCanvasElement, view: Viewport, { moved }: GestureListener): void {
  const onWheel = (event: WheelEvent): void => {
    const { deltaX, deltaY, deltaMode } = event;
    const pixels = deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : PIXELS_PER_WHEEL_LINE;
    if (event.ctrlKey || event.metaKey) {
      // One notch of a mouse's wheel may be hundreds of pixels, and doubles the scale only once.
      const doublings = Math.max(-1, Math.min(1, (-deltaY * pixels) / WHEEL_PIXELS_PER_DOUBLING));
      view.zoom(2 ** doublings, event.offsetX);
    } else if (event.shiftKey || Math.abs(deltaX) > Math.abs(deltaY)) view.pan((deltaX || deltaY) * pixels);
    else return;
    event.preventDefault();
    moved();
  };
  canvas.addEventListener("wheel", onWheel, { passive: false });
}

/** The middle of the pointers that are down, and the distance between the first two. */
function gripOf(pointers: ReadonlyMap<number, PointerEvent>): { x: number; spread: number } {
  const [a, b = a] = pointers.values();
  return { x: (a.clientX + b.clientX) / 2, spread: Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY) };
}

/** One pointer drags or clicks, and two pinch. */
function bindPointers(canvas: HTMLCanvasElement, view: Viewport, { moved, clicked }: GestureListener): void {
  const pointers = new Map<number, PointerEvent>();
  /** The press that will be a click, unless it moves or another joins it. */
  let press: PointerEvent | undefined;
  canvas.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    press = pointers.size === 0 ? event : undefined;
    pointers.set(event.pointerId, event);
    canvas.setPointerCapture(event.pointerId);
  });
  canvas.addEventListener("pointermove", (event) => {
    if (!pointers.has(event.pointerId)) return;
    if (press && Math.hypot(event.clientX - press.clientX, event.clientY - press.clientY) <= CLICK_PIXELS) return;
    press = undefined;
    const before = gripOf(pointers);
    const after = gripOf(pointers.set(event.pointerId, event));
    view.pan(before.x - after.x);
    if (before.spread > 0 && after.spread > 0) {
      view.zoom(after.spread / before.spread, after.x - canvas.getBoundingClientRect().left);
    }
    moved();
  });
  canvas.addEventListener("lostpointercapture", ({ pointerId }) => pointers.delete(pointerId));
  canvas.addEventListener("click", () => press && clicked(press));
}

/** Lets the wheel, the mouse and fingers move the view. */
export function bindGestures(canvas: HTMLCanvasElement, view: Viewport, listener: GestureListener): void {
  bindWheel(canvas, view, listener);
  bindPointers(canvas, view, listener);
  canvas.addEventListener("dblclick", () => {
    view.fit();
    listener.moved();
  });
}
