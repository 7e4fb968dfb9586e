/** Binary search: the first index in [from, to) at which `test` holds, or `to`. Once true, `test` must stay true. */
export function lowerBound(from: number, to: number, test: (index: number) => boolean): number {
  let [low, high] = [from, to];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (test(middle)) high = middle;
    else low = middle + 1;
  }
  return low;
}
