export { cholesky } from "./cholesky/cholesky.js";
export { lstsq } from "./lstsq.js";
export { lu } from "./lu/lu.js";
export { luSolve } from "./lu/solve.js";
export { matmul } from "./matmul.js";
export { solve } from "./cholesky/solve.js";
export { systemBlas } from "./cpu/blas-library.js";
