// When V8 rehashes a Set or a Map, the old hash table keeps its entries and points to the new table. Once one table of
// that chain is in the old generation, all later tables and their entries survive every minor collection. These
// wrappers break the chain by copying to a new Set or Map now and then. Use them for long-lived collections of
// short-lived entries.
//
// The copy is made only when an entry is added, so deleting while iterating is as safe as usual.

/** A rebuild copies every entry, so it waits for more removals than there are entries: amortised constant time. */
function needsRebuild(removals: number, size: number): boolean {
  return removals > 2 * size + 64;
}

export class ChurnSet<T> implements Iterable<T> {
  #items = new Set<T>();
  #removals = 0;

  has(item: T): boolean {
    return this.#items.has(item);
  }

  add(item: T): void {
    if (needsRebuild(this.#removals, this.#items.size)) {
      this.#items = new Set(this.#items);
      this.#removals = 0;
    }
    this.#items.add(item);
  }

  delete(item: T): boolean {
    this.#removals++;
    return this.#items.delete(item);
  }

  [Symbol.iterator](): Iterator<T> {
    return this.#items.values();
  }
}

export class ChurnMap<K, V> {
  #entries = new Map<K, V>();
  #removals = 0;

  get size(): number {
    return this.#entries.size;
  }

  get(key: K): V | undefined {
    return this.#entries.get(key);
  }

  set(key: K, value: V): void {
    if (needsRebuild(this.#removals, this.#entries.size)) {
      this.#entries = new Map(this.#entries);
      this.#removals = 0;
    }
    this.#entries.set(key, value);
  }

  delete(key: K): boolean {
    this.#removals++;
    return this.#entries.delete(key);
  }

  keys(): Iterable<K> {
    return this.#entries.keys();
  }
}
