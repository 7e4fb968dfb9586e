/** A kernel's first run is slow, so a size counts as measured only after this many runs. */
const SETTLED_SAMPLES = 2;
const BUCKETS_PER_DOUBLING = 2;
const BUCKETS = 64 * BUCKETS_PER_DOUBLING;
/** A measurement is trusted for sizes within a factor of two. */
const NEAR_BUCKETS = BUCKETS_PER_DOUBLING;
const SMOOTHING = 0.25;
/** A time that changes by this factor is adopted without smoothing, and makes plans that used the old time stale. */
const JUMP = 2;
/** Times this short are mostly overhead and noise, and say little about how a kernel grows. */
const NOISE_MS = 0.02;
const STEEPEST_GROWTH = 2;

export type StoredPoint = [size: number, ms: number, samples: number];

/** The time of one kernel on one device, near one size. */
export class Point {
  /** Launches since the last one that was timed. */
  untimed = 0;
  #previous: number;
  #beforeThat: number;
  #plannedWith: number;

  constructor(
    readonly size: number,
    public ms: number,
    public samples: number,
  ) {
    this.#previous = this.#beforeThat = this.#plannedWith = ms;
  }

  get isSettled(): boolean {
    return this.samples >= SETTLED_SAMPLES;
  }

  /** Follows the median of the last three samples, so that one outlier changes nothing. True if plans are now stale. */
  add(ms: number): boolean {
    const previous = this.#previous;
    const older = this.#beforeThat;
    const isSecond = ++this.samples === SETTLED_SAMPLES;
    const typical = Math.max(Math.min(previous, older), Math.min(Math.max(previous, older), ms));
    if (isSecond) this.ms = Math.min(previous, ms);
    else this.ms = areFarApart(typical, this.ms) ? typical : this.ms + SMOOTHING * (typical - this.ms);
    this.#beforeThat = isSecond ? this.ms : previous;
    this.#previous = ms;
    if (!isSecond && !areFarApart(this.ms + NOISE_MS, this.#plannedWith + NOISE_MS)) return false;
    this.#plannedWith = this.ms;
    return true;
  }
}

/** How one kernel's time on one device depends on its size. Sizes are at least 1. */
export class Curve {
  /** Whether this process has added to it. */
  isChanged = false;
  readonly #byBucket = Array.from<Point | undefined>({ length: BUCKETS });
  /** By size. */
  #points: Point[] = [];
  #lastSize = 1;
  #lastBucket = 0;

  constructor(stored: readonly StoredPoint[] = []) {
    for (const point of stored) if (!this.pointAt(point[0])) this.#insert(new Point(...point));
  }

  get isEmpty(): boolean {
    return this.#points.length === 0;
  }

  pointAt(size: number): Point | undefined {
    return this.#byBucket[this.#bucketOf(size)];
  }

  /** The closest point within a factor of two, preferring a settled one. */
  pointNear(size: number): Point | undefined {
    const bucket = this.#bucketOf(size);
    let found = this.#byBucket[bucket];
    for (let distance = 1; distance <= NEAR_BUCKETS && !found?.isSettled; distance++) {
      const above = this.#byBucket.at(bucket + distance);
      const below = bucket >= distance ? this.#byBucket[bucket - distance] : undefined;
      found = above?.isSettled ? above : below?.isSettled ? below : (found ?? above ?? below);
    }
    return found;
  }

  /** Whether the curve can predict this size: it has a point at or above it, or one slow enough to extrapolate from. */
  spans(size: number): boolean {
    const largest = this.#points.at(-1);
    return largest !== undefined && (largest.size >= size || largest.ms >= NOISE_MS * 10);
  }

  /**
   * Predicts the time at a size. The curve must not be empty. `usualRate` is the slope to assume if all its times are
   * so short that they are only overhead.
   */
  predict(size: number, usualRate: number): number {
    const own = this.pointAt(size);
    if (own) return (own.ms * size) / own.size;
    const points = this.#points;
    let next = 0;
    while (next < points.length && points[next].size < size) next++;
    if (next === 0) {
      const overhead = Math.min(points[0].ms, NOISE_MS) / 2;
      return overhead + ((points[0].ms - overhead) * size) / points[0].size;
    }
    const below = points[next - 1];
    if (next < points.length) return below.ms * (size / below.size) ** growth(below, points[next]);
    if (below.ms < NOISE_MS) return below.ms + (size - below.size) * Math.min(usualRate, below.ms / below.size);
    const earlier = points.findLast((point) => point.size <= below.size / 2 && point.ms >= NOISE_MS);
    const power = earlier ? Math.min(STEEPEST_GROWTH, Math.max(1, growth(earlier, below))) : 1;
    return below.ms * (size / below.size) ** power;
  }

  /** Adds a measurement. True if predictions have changed enough to make plans stale. */
  add(size: number, ms: number): boolean {
    this.isChanged = true;
    const point = this.pointAt(size);
    if (point) return point.add((ms * point.size) / size);
    this.#insert(new Point(size, ms, 1));
    return true;
  }

  toStored(): StoredPoint[] {
    return this.#points.map(({ size, ms, samples }) => [size, Number(ms.toPrecision(4)), samples]);
  }

  #insert(point: Point): void {
    this.#byBucket[this.#bucketOf(point.size)] = point;
    this.#points = [...this.#points, point].toSorted((a, b) => a.size - b.size);
  }

  #bucketOf(size: number): number {
    if (size !== this.#lastSize) {
      this.#lastSize = size;
      this.#lastBucket = Math.min(BUCKETS - 1, Math.round(BUCKETS_PER_DOUBLING * Math.log2(size)));
    }
    return this.#lastBucket;
  }
}

function areFarApart(a: number, b: number): boolean {
  return a > JUMP * b || b > JUMP * a;
}

/** The power of the size that the time grows with between two points. */
function growth(small: Point, large: Point): number {
  return Math.log(large.ms / small.ms) / Math.log(large.size / small.size);
}
