export type JsonPath = readonly (string | number)[];

export interface Finding {
  readonly path: JsonPath;
  readonly message: string;
  /** Points at the key at the end of the path, not at its value. */
  readonly onKey?: boolean;
}

/** The mistakes found in one document so far. */
export class Findings {
  readonly list: Finding[] = [];
  readonly root: JsonLocation = new JsonLocation(this);
  /** The paths of the values that failed the schema. */
  readonly #malformed = new Set<string>();
  /** Those paths and all their ancestors. */
  readonly #containingMalformed = new Set<string>();

  markMalformed(path: JsonPath): void {
    this.#malformed.add(JSON.stringify(path));
    for (let length = 0; length <= path.length; length++)
      this.#containingMalformed.add(JSON.stringify(path.slice(0, length)));
  }

  isMalformed(location: JsonLocation): boolean {
    return this.#malformed.size > 0 && this.#malformed.has(JSON.stringify(location.path));
  }

  containsMalformed(location: JsonLocation): boolean {
    return this.#containingMalformed.size > 0 && this.#containingMalformed.has(JSON.stringify(location.path));
  }
}

/**
 * Where a value is in a JSON document. The checks of meaning run even when the schema has failed, so that all mistakes
 * are reported at once. They ask `isWellFormed` or `hasRightKind` before they trust a value to have its declared type.
 */
export class JsonLocation {
  readonly #findings: Findings;
  readonly #parent: JsonLocation | undefined;
  readonly #key: string | number;

  constructor(findings: Findings, parent?: JsonLocation, key: string | number = "") {
    this.#findings = findings;
    this.#parent = parent;
    this.#key = key;
  }

  get path(): JsonPath {
    return this.#parent ? [...this.#parent.path, this.#key] : [];
  }

  /** The value and everything in it has passed the schema. */
  get isWellFormed(): boolean {
    return !this.#findings.containsMalformed(this);
  }

  /** The value is the right kind of container, although something in it may be wrong. */
  get hasRightKind(): boolean {
    return !this.#findings.isMalformed(this);
  }

  at(key: string | number): JsonLocation {
    return new JsonLocation(this.#findings, this, key);
  }

  /** Records a mistake in this value. It returns undefined, so that a check can give up in the same statement. */
  report(message: string): undefined {
    this.#findings.list.push({ path: this.path, message });
  }

  reportAtKey(message: string): undefined {
    this.#findings.list.push({ path: this.path, message, onKey: true });
  }
}

/** Writes a path as JavaScript would: `tasks[2].buffers.x`. */
export function formatPath(path: JsonPath): string {
  return path
    .map((key) => (typeof key === "string" && /^[\w$-]+$/.test(key) ? `.${key}` : `[${JSON.stringify(key)}]`))
    .join("")
    .replace(/^\./, "");
}
