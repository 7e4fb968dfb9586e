import { formatBytes } from "@millrace/base";
import { type Content, type Markup, markup } from "./html.js";
import { kernelColour } from "./page/data.js";
import { formatCount, formatMs, formatNames, formatRate, formatShare } from "./page/format.js";
import type { Profile } from "./profile-types.js";
import { sumOf } from "./run.js";

const MOST_ROWS = 200;

export function swatch(colour: string, label: string): Markup {
  return markup`<span><span class="swatch" style="background: var(--${colour})"></span>${label}</span>`;
}

function meter(part: number, whole: number, colour: string): Markup {
  const share = formatShare(part, whole);
  return markup`${share}<span class="meter"><span style="width: ${share}; background: var(--${colour})"></span></span>`;
}

function table(title: string, headings: readonly string[], rows: readonly (readonly Content[])[]): Content {
  if (rows.length === 0) return "";
  // A narrow screen has no room for columns, and shows each cell under its label.
  const cell = (content: Content, column: number): Markup =>
    markup`<td data-label="${headings[column]}">${content}</td>`;
  const body = rows.slice(0, MOST_ROWS).map((cells) => markup`<tr>${cells.map(cell)}</tr>\n`);
  const rest = rows.length > MOST_ROWS ? markup`<p>And ${formatCount(rows.length - MOST_ROWS, "more row")}.</p>` : "";
  return markup`<section class="summary"><h2>${title}</h2>
<table aria-label="${title}"><thead><tr>${headings.map((heading) => markup`<th>${heading}</th>`)}</tr></thead>
<tbody>${body}</tbody></table>${rest}</section>`;
}

export function kernelTable(profile: Profile, kernels: readonly string[]): Content {
  const allMs = sumOf(profile.kernels, ({ totalMs }) => totalMs);
  const colours = new Map(kernels.map((name, index) => [name, kernelColour(index)]));
  const rows = profile.kernels.map(({ kernel, device, tasks, totalMs, longestMs, criticalMs }) => {
    const colour = colours.get(kernel) ?? "muted";
    const times = [totalMs, totalMs / tasks, longestMs, criticalMs].map(formatMs);
    return [swatch(colour, kernel), device, tasks.toLocaleString("en"), ...times, meter(totalMs, allMs, colour)];
  });
  const headings = [
    "kernel",
    "device",
    "tasks",
    "total",
    "mean",
    "longest",
    "on the critical path",
    "share of kernel time",
  ];
  return table("Kernels", headings, rows);
}

export function deviceTable({ devices, spanMs }: Profile): Content {
  const rows = devices.map(({ id, name, workers, tasks, kernelMs, headMs, gapsMs, tailMs }) => [
    id,
    name,
    workers,
    tasks.toLocaleString("en"),
    ...[kernelMs, headMs, gapsMs, tailMs].map(formatMs),
    meter(kernelMs, spanMs, "muted"),
  ]);
  const headings = [
    "device",
    "name",
    "workers",
    "tasks",
    "in kernels",
    "idle before",
    "idle between",
    "idle after",
    "busy",
  ];
  return table("Devices", headings, rows);
}

export function linkTable({ links }: Profile): Content {
  const rows = links.map(({ device, direction, from, transfers, bytes, busyMs, hiddenMs }) => [
    device,
    from ? `${direction} from ${formatNames(from)}` : direction,
    transfers.toLocaleString("en"),
    formatBytes(bytes),
    formatMs(busyMs),
    busyMs > 0 ? formatRate(bytes, busyMs) : "",
    meter(hiddenMs, busyMs, "hidden"),
  ]);
  return table(
    "Transfers",
    ["device", "direction", "transfers", "data", "time", "rate", "hidden behind kernels"],
    rows,
  );
}
