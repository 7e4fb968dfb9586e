/**
 * What is known at one point of a walk through structured code. The walk takes a `mark` before a branch, collects the
 * branch's `changes`, rewinds, and joins the paths where they meet. No step costs more than the branch changed.
 */
export class FlowMap<Key, Known> {
  readonly #known = new Map<Key, Known | undefined>();
  readonly #undo: { readonly key: Key; readonly before: Known | undefined }[] = [];

  get(key: Key): Known | undefined {
    return this.#known.get(key);
  }

  set(key: Key, known: Known): void {
    this.#undo.push({ key, before: this.#known.get(key) });
    this.#known.set(key, known);
  }

  /** Sets a key that is set only once, and so cannot differ between paths. It is never among the changes. */
  fix(key: Key, known: Known): void {
    this.#known.set(key, known);
  }

  mark(): number {
    return this.#undo.length;
  }

  changes(mark: number): Map<Key, Known> {
    const changes = new Map<Key, Known>();
    for (const { key } of this.#undo.slice(mark)) changes.set(key, this.#known.get(key)!);
    return changes;
  }

  rewind(mark: number): void {
    for (const { key, before } of this.#undo.splice(mark).reverse()) this.#known.set(key, before);
  }

  /** Takes on the changes of several paths from here. A key stays unknown if it is on any path. */
  join(paths: readonly ReadonlyMap<Key, Known>[], merge: (key: Key, choices: Known[]) => Known): void {
    const seen = new Set<Key>();
    for (const path of paths) {
      for (const [key, known] of path) {
        if (seen.has(key)) continue;
        seen.add(key);
        const before = this.get(key);
        if (before === undefined && !paths.every((other) => other.has(key))) continue;
        const choices = paths.map((other) => other.get(key) ?? before!);
        this.set(key, choices.every((choice) => choice === known) ? known : merge(key, choices));
      }
    }
  }
}
