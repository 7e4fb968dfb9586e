// V8 links each hash table that a Set or Map has worn out to its replacement, and leaves the entries in it. Once one
// of them is in the old generation, all later ones and what they held survive every minor collection. These wrappers
// cut that chain by moving to a fresh collection now and then. They are for long-lived holders of short-lived entries.
//
// Only adding moves them, so deleting while iterating is as safe as usual.

/** Waiting for more removals than there are entries keeps the copying to constant time for each. */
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
