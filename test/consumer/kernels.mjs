export function addOne({ y }) {
  for (let i = 0; i < y.length; i++) y[i] += 1;
}
