// When a pivot counts as zero. The CPU and GPU bodies must agree on it. Workers load this module, so it imports nothing.
//
// A pivot is what remains of an entry of the matrix after each earlier step has subtracted a term l·u from it. Its
// rounding error is a few roundoffs of the terms' root sum of squares. Scaling rows or columns scales the pivot and its
// terms alike, so only their ratio is judged.
//
// The pivot alone would miss many repeated rows. The entry cancels at the step that uses the row's twin, but later steps
// magnify the error that is left, by a factor that has no bound. So the entry is traced back through its steps. The pivot
// is also lost if one step cancelled the entry, it then stayed within rounding of zero, and only small terms followed.

/** What is within this many roundoffs of the terms counts as zero. */
export const LOST_PIVOT = 16;
/** A step cancels the entry if it leaves at most this many roundoffs of its own term. */
export const CANCELLED = 256;
/** Going back, this share of the entry's size is remembered at each step, so that a chance zero is ignored. */
export const MEMORY = 0.75;
/** Terms are small if together they are at most this many times what counts as zero. */
export const MAGNIFICATION = 2048;
/** A term counts as at most this many pivots, which is enough to lose any, and whose square does not overflow. */
export const LARGEST_TERM = 2 ** 52;

/**
 * A trace has four numbers for each pivot, in units of that pivot: the entry before the terms traced so far, its
 * remembered size, the sum of those terms' squares, and the square of the least that a cancellation has left.
 */
export const TRACE_LENGTH = 4;

export const SINGULAR =
  "the matrix is singular: pivot {code} (counting from 1) is not finite, or zero to within rounding";

export const PIVOT_OUT_OF_RANGE = "pivots[{code}] is not the number of a row of the matrix, counting from 0";
