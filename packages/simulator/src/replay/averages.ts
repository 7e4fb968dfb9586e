/** A mean for each key. */
export class Means<K> {
  readonly #totals = new Map<K, { sum: number; weight: number }>();

  add(key: K, value: number, weight = 1): void {
    const total = this.#totals.get(key) ?? { sum: 0, weight: 0 };
    total.sum += value;
    total.weight += weight;
    this.#totals.set(key, total);
  }

  get(key: K): number | undefined {
    const total = this.#totals.get(key);
    return total && total.weight > 0 ? total.sum / total.weight : undefined;
  }
}

export function median(values: readonly number[]): number | undefined {
  return Float64Array.from(values).toSorted()[values.length >> 1];
}
