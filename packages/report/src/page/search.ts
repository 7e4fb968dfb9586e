/** The first place in [from, to) at which `test` holds, or `to`. It must hold at every later place too. */
export function firstWhere(from: number, to: number, test: (place: number) => boolean): number {
  let [low, high] = [from, to];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (test(middle)) high = middle;
    else low = middle + 1;
  }
  return low;
}
