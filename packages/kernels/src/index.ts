export { cholesky } from "./cholesky.js";
export { matmul } from "./matmul.js";
export { solve } from "./solve.js";
