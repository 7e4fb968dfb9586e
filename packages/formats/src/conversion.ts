import { ELEMENT_TYPES, type ElementType, rangeOf } from "@millrace/base";

/** The magnitudes from which a finite number would round to infinity. */
const OVERFLOW: Partial<Record<ElementType, number>> = { f16: 65520, f32: 2 ** 128 - 2 ** 103, f64: Infinity };

type FitTest = (value: number) => boolean;

const FIT_TESTS = Object.fromEntries(ELEMENT_TYPES.map((type) => [type, makeFitTest(type)]));

/** Tests whether a value survives conversion: floats may round but not overflow, and integers must be exact. */
export function fitTest(type: ElementType): FitTest {
  return FIT_TESTS[type];
}

function makeFitTest(type: ElementType): FitTest {
  const overflow = OVERFLOW[type];
  if (overflow !== undefined) return (value) => Math.abs(value) < overflow || !Number.isFinite(value);
  const [low, high] = rangeOf(type);
  return (value) => value >= low && value <= high && Number.isInteger(value);
}

/** The end of a message about a value that failed `fitTest`. */
export function misfit(type: ElementType): string {
  if (type in OVERFLOW) return `is too large for ${type}`;
  const [low, high] = rangeOf(type);
  return `does not fit ${type}, which holds whole numbers from ${low} to ${high}`;
}
