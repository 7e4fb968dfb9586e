// What the CPU and GPU bodies must agree on. Workers load this module, so it imports nothing.

/**
 * A pivot is what remains of a diagonal entry after subtractions. One of at most this many roundoffs of the entry counts
 * as zero, because it is within their rounding error and its sign would depend on the device.
 */
export const LOST_PIVOT = 32;

export const NOT_POSITIVE_DEFINITE =
  "the matrix is not positive definite: pivot {code} (counting from 1) is negative, not finite, or zero to within rounding";
