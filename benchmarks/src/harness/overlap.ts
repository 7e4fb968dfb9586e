export interface Span {
  readonly startedAt: number;
  readonly endedAt: number;
}

/** For how long every one of the tracks has a span under way. The spans of one track may overlap each other. */
export function togetherMs(tracks: readonly (readonly Span[])[]): number {
  const edges = tracks.flatMap((spans, track) =>
    spans.flatMap(({ startedAt, endedAt }) => [
      { time: startedAt, track, change: 1 },
      { time: endedAt, track, change: -1 },
    ]),
  );
  const underWay = tracks.map(() => 0);
  let together = 0;
  let previous = 0;
  for (const { time, track, change } of edges.toSorted((a, b) => a.time - b.time)) {
    if (underWay.every((count) => count > 0)) together += time - previous;
    underWay[track] += change;
    previous = time;
  }
  return together;
}
