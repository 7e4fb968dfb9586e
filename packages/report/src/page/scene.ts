import { KERNEL_COLOURS, kernelColour, type PageData } from "./data.js";
import type { Layout } from "./layout.js";
import type { Viewport } from "./viewport.js";

const COLOUR_NAMES = [
  "ink",
  "muted",
  "rule",
  "track",
  "on-bar",
  "hidden",
  "exposed",
  "failed",
  "on-failed",
  "memory",
] as const;

export type Palette = Readonly<Record<(typeof COLOUR_NAMES)[number], string>> & { readonly kernels: readonly string[] };

/** Everything that one frame is drawn from. */
export interface Scene {
  readonly context: CanvasRenderingContext2D;
  readonly data: PageData;
  readonly layout: Layout;
  readonly view: Viewport;
  readonly palette: Palette;
  /** If present, all other spans are faint. */
  readonly emphasised?: ReadonlySet<number>;
  /** The dependencies of both these spans are shown. */
  readonly hovered?: number;
  readonly pinned?: number;
}

export const FONT = "11.5px system-ui, sans-serif";

/** The colours are the style sheet's, so that they follow the light or dark scheme. */
export function readPalette(): Palette {
  const style = getComputedStyle(document.documentElement);
  const colour = (name: string): string => style.getPropertyValue(`--${name}`);
  const named = Object.fromEntries(COLOUR_NAMES.map((name) => [name, colour(name)])) as Omit<Palette, "kernels">;
  return { ...named, kernels: Array.from({ length: KERNEL_COLOURS + 1 }, (_, index) => colour(kernelColour(index))) };
}

/** Writes as much of the text as fits. */
export function writeText(context: CanvasRenderingContext2D, text: string, x: number, y: number, room: number): void {
  const { width } = context.measureText(text);
  const fitting = Math.floor((text.length * room) / width) - 2;
  if (width <= room) context.fillText(text, x, y);
  else if (fitting >= 3) context.fillText(`${text.slice(0, fitting)}…`, x, y, room);
}
