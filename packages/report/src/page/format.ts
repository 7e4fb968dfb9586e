export function formatMs(ms: number): string {
  if (ms === 0) return "0 ms";
  const size = Math.abs(ms);
  const [value, unit] = size >= 1000 ? [ms / 1000, "s"] : size >= 1 ? [ms, "ms"] : [ms * 1000, "µs"];
  return `${Math.abs(value) >= 100 ? Math.round(value) : Number(value.toPrecision(3))} ${unit}`;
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
