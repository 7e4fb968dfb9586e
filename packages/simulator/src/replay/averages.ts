import { getOrInsert } from "@millrace/base";

/** A mean for each key. */
export class Means<K> {
  readonly #totals = new Map<K, { sum: number; weight: number }>();

  get isEmpty(): boolean {
    return this.#totals.size === 0;
  }

  add(key: K, value: number, weight = 1): void {
    const total = getOrInsert(this.#totals, key, () => ({ sum: 0, weight: 0 }));
    total.sum += value;
    total.weight += weight;
  }

  get(key: K): number | undefined {
    const total = this.#totals.get(key);
    return total && total.weight > 0 ? total.sum / total.weight : undefined;
  }
}

export function median(values: readonly number[]): number | undefined {
  return Float64Array.from(values).toSorted()[values.length >> 1];
}

/**
 * The mean of the known values, without their largest twentieth. Latencies have a long tail, which counts, and a few
 * stalls, which should not.
 */
export function trimmedMean(values: readonly number[]): number | undefined {
  const known = Float64Array.from(values.filter((value) => !Number.isNaN(value))).toSorted();
  const kept = known.subarray(0, known.length - Math.ceil((known.length - 1) / 20));
  return kept.length > 0 ? Math.max(0, kept.reduce((sum, value) => sum + value, 0) / kept.length) : undefined;
}
