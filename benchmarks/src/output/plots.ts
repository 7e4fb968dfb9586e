import { extent, group, max, range } from "d3-array";
import { type Curve, type Measurement, medianOf } from "../harness/findings.js";
import type { Results } from "../harness/suite.js";
import { formatFigure } from "./numbers.js";
import { hardwareOf } from "./tables.js";

const WIDTH = 900;
const MARGIN = 24;
const PLOT_LEFT = 340;
const PLOT_WIDTH = 450;
const ROW = 22;
const CURVE_HEIGHT = 200;
const COLOURS = ["#2563eb", "#d97706", "#059669", "#9333ea", "#dc2626"];
const PEER_COLOUR = "#9ca3af";

interface Panel {
  readonly title: string;
  readonly height: number;
  readonly shapes: readonly string[];
}

function element(name: string, attributes: Record<string, string | number>, content = ""): string {
  const pairs = Object.entries(attributes).map(
    ([key, value]) => ` ${key}="${typeof value === "number" ? Number(value.toFixed(1)) : value}"`,
  );
  return `<${name}${pairs.join("")}>${content}</${name}>`;
}

function label(x: number, y: number, text: string, attributes: Record<string, string | number> = {}): string {
  return element("text", { x, y, ...attributes }, text.replaceAll("&", "&amp;").replaceAll("<", "&lt;"));
}

/** A bar for each median, with a line over the range of its runs. */
function barPanel(title: string, measurements: readonly Measurement[]): Panel {
  const largest = max(measurements.flatMap(({ samples }) => samples)) || 1;
  const xOf = (value: number): number => PLOT_LEFT + (Math.max(0, value) / largest) * PLOT_WIDTH;
  const shapes = measurements.flatMap((measurement, row) => {
    const middle = (row + 0.5) * ROW;
    const median = medianOf(measurement);
    const [least = 0, most = 0] = extent(measurement.samples);
    const fill = measurement.peer ? PEER_COLOUR : COLOURS[0];
    return [
      label(PLOT_LEFT - 8, middle + 4, measurement.name, { "text-anchor": "end" }),
      element("rect", { x: PLOT_LEFT, y: middle - 7, width: Math.max(1, xOf(median) - PLOT_LEFT), height: 14, fill }),
      element("line", { x1: xOf(least), x2: xOf(most), y1: middle, y2: middle, stroke: "#111827" }),
      label(xOf(most) + 6, middle + 4, formatFigure(median, measurement.unit)),
    ];
  });
  return { title, height: measurements.length * ROW, shapes };
}

/** Efficiency against task size, on a logarithmic axis. */
function curvePanel(title: string, curves: readonly Curve[]): Panel {
  const [least = 0, most = 0] = extent(curves.flatMap(({ points }) => points.map(([size]) => Math.log10(size))));
  const [first, last] = [Math.floor(least), Math.floor(most) + 1];
  const xOf = (power: number): number => PLOT_LEFT + ((power - first) / (last - first)) * PLOT_WIDTH;
  const yOf = (percent: number): number => CURVE_HEIGHT - (CURVE_HEIGHT - ROW / 2) * (percent / 100);
  const shapes = [
    ...[0, 50, 100].flatMap((percent) => [
      element("line", { x1: xOf(first), x2: xOf(last), y1: yOf(percent), y2: yOf(percent), stroke: "#d1d5db" }),
      label(PLOT_LEFT - 8, yOf(percent) + 4, `${percent}%`, { "text-anchor": "end" }),
    ]),
    ...range(first, last + 1).map((power) =>
      label(xOf(power), CURVE_HEIGHT + 16, formatFigure(10 ** power, "µs"), { "text-anchor": "middle" }),
    ),
    ...curves.flatMap(({ name, points }, place) => {
      const stroke = COLOURS[place % COLOURS.length];
      const path = points.map(([size, percent]) => `${xOf(Math.log10(size)).toFixed(1)},${yOf(percent).toFixed(1)}`);
      return [
        element("polyline", { points: path.join(" "), fill: "none", stroke, "stroke-width": 2 }),
        label(PLOT_LEFT - 160, (place + 1) * ROW, name, { fill: stroke }),
      ];
    }),
  ];
  return { title, height: CURVE_HEIGHT + ROW, shapes };
}

/** One picture, with a panel for each workload and unit. Peers are grey. */
export function plotsOf({ machine, workloads }: Results): string {
  const panels = workloads.flatMap(({ name, measurements, curves }) => [
    ...Array.from(
      group(measurements, ({ unit }) => unit),
      ([unit, alike]) => barPanel(`${name} (${unit})`, alike),
    ),
    ...(curves.length > 0 ? [curvePanel(`${name} (share of peak throughput, by time for each task)`, curves)] : []),
  ]);
  const parts = [
    element("rect", { width: "100%", height: "100%", fill: "white" }),
    label(MARGIN, MARGIN, hardwareOf(machine), { fill: "#6b7280", "font-size": 11 }),
  ];
  let top = MARGIN;
  for (const { title, height, shapes } of panels) {
    top += 2 * ROW;
    const heading = label(MARGIN, -8, title, { "font-weight": "bold", "font-size": 14 });
    parts.push(element("g", { transform: `translate(0 ${top})` }, [heading, ...shapes].join("\n")));
    top += height;
  }
  const root = { xmlns: "http://www.w3.org/2000/svg", width: WIDTH, height: top + MARGIN };
  return `${element("svg", { ...root, "font-family": "system-ui, sans-serif", "font-size": 12 }, parts.join("\n"))}\n`;
}
