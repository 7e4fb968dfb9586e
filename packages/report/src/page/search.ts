/** The first index in [from, to) at which `test` holds, or `to`. It must hold at every later index too. */
export function lowerBound(from: number, to: number, test: (index: number) => boolean): number {
  let [low, high] = [from, to];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (test(middle)) high = middle;
    else low = middle + 1;
  }
  return low;
}
