export function formatMs(ms: number): string {
  if (ms === 0) return "0 ms";
  const size = Math.abs(ms);
  const [value, unit] = size >= 1000 ? [ms / 1000, "s"] : size >= 1 ? [ms, "ms"] : [ms * 1000, "µs"];
  return `${Math.abs(value) >= 100 ? Math.round(value) : Number(value.toPrecision(3))} ${unit}`;
}

const RATE_UNITS = ["B/s", "kB/s", "MB/s", "GB/s", "TB/s"];

export function formatRate(bytes: number, ms: number): string {
  const rate = Number(((1000 * bytes) / ms).toPrecision(3));
  const power = Math.min(RATE_UNITS.length - 1, Math.floor(Math.log10(Math.max(1, rate)) / 3));
  return `${Number((rate / 1000 ** power).toPrecision(3))} ${RATE_UNITS[power]}`;
}

export function formatShare(part: number, whole: number): string {
  return `${whole > 0 ? Math.round((100 * part) / whole) : 0}%`;
}

const MOST_NAMES = 3;

/** The names joined by commas and "and". Of a long list, only the first few and a count of the rest. */
export function formatNames(names: readonly string[]): string {
  const rest = names.length - MOST_NAMES;
  const shown = rest > 1 ? [...names.slice(0, MOST_NAMES), `${rest} others`] : names;
  return new Intl.ListFormat("en-GB").format(shown);
}

export function formatCount(count: number, noun: string): string {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}
