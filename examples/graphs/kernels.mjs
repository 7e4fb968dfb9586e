// The CPU bodies of the graphs in this folder. Each is called as (buffers, params, { shapes }).

export function saxpy({ x, y }, { a }) {
  for (let i = 0; i < y.length; i++) y[i] += a * x[i];
}

export function diffuse({ before, after }) {
  const last = after.length - 1;
  for (let i = 0; i <= last; i++) {
    after[i] = 0.25 * before[Math.max(i - 1, 0)] + 0.5 * before[i] + 0.25 * before[Math.min(i + 1, last)];
  }
}

export function multiplyIndices({ block }, { top, left }, { shapes }) {
  const [rows, columns] = shapes.block;
  for (let row = 0; row < rows; row++) {
    for (let column = 0; column < columns; column++) block[row * columns + column] = (top + row) * (left + column);
  }
}

export function countLastDigits({ block, counts }) {
  for (const value of block) counts[value % 10]++;
}
