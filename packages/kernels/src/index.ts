export { cholesky } from "./cholesky/cholesky.js";
export { matmul } from "./matmul.js";
export { solve } from "./cholesky/solve.js";
