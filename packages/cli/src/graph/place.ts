export type Path = readonly (string | number)[];

export interface Finding {
  readonly path: Path;
  readonly message: string;
  /** Points at the key at the end of the path, not at its value. */
  readonly onKey?: boolean;
}

/** The mistakes found in one document so far. */
export class Findings {
  readonly list: Finding[] = [];
  readonly root: Place = new Place(this);
  /** Paths whose value has the wrong form, and those paths with all their ancestors. */
  readonly #malformed = new Set<string>();
  readonly #tainted = new Set<string>();

  markMalformed(path: Path): void {
    this.#malformed.add(JSON.stringify(path));
    for (let length = 0; length <= path.length; length++) this.#tainted.add(JSON.stringify(path.slice(0, length)));
  }

  isMalformed(place: Place): boolean {
    return this.#malformed.size > 0 && this.#malformed.has(JSON.stringify(place.path));
  }

  isTainted(place: Place): boolean {
    return this.#tainted.size > 0 && this.#tainted.has(JSON.stringify(place.path));
  }
}

/**
 * A value in a document. The checks of meaning run even when the schema has failed, so that all mistakes are reported
 * at once; they ask `sound` or `enterable` before they trust a value to have its declared type.
 */
export class Place {
  readonly #findings: Findings;
  readonly #parent: Place | undefined;
  readonly #key: string | number;

  constructor(findings: Findings, parent?: Place, key: string | number = "") {
    this.#findings = findings;
    this.#parent = parent;
    this.#key = key;
  }

  get path(): Path {
    return this.#parent ? [...this.#parent.path, this.#key] : [];
  }

  /** The value and everything in it has passed the schema. */
  get sound(): boolean {
    return !this.#findings.isTainted(this);
  }

  /** The value is the right kind of container, although something in it may be wrong. */
  get enterable(): boolean {
    return !this.#findings.isMalformed(this);
  }

  at(key: string | number): Place {
    return new Place(this.#findings, this, key);
  }

  /** Returns undefined, so that a check can give up in the same statement. */
  complain(message: string): undefined {
    this.#findings.list.push({ path: this.path, message });
  }

  complainOfKey(message: string): undefined {
    this.#findings.list.push({ path: this.path, message, onKey: true });
  }
}

/** As one would write it in JavaScript: `tasks[2].buffers.x`. */
export function formatPath(path: Path): string {
  return path
    .map((key) => (typeof key === "string" && /^[\w$-]+$/.test(key) ? `.${key}` : `[${JSON.stringify(key)}]`))
    .join("")
    .replace(/^\./, "");
}
