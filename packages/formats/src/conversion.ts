import { ARRAY_TYPES, type ArrayOf, ELEMENT_TYPES, type ElementType, rangeOf, toHalfBits } from "@millrace/base";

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

/** Numbers as the elements of a type. `refuse` is given the position of the first that does not fit. */
export function convert(values: ArrayOf, type: ElementType, refuse: (at: number) => never): ArrayOf {
  const fits = fitTest(type);
  for (let i = 0; i < values.length; i++) if (!fits(values[i])) refuse(i);
  const converted = new ARRAY_TYPES[type](values.length);
  if (type === "f16") for (let i = 0; i < values.length; i++) converted[i] = toHalfBits(values[i]);
  else converted.set(values);
  return converted;
}

/** The end of a message about a value that failed `fitTest`. */
export function misfit(type: ElementType): string {
  if (type in OVERFLOW) return `is too large for ${type}`;
  const [low, high] = rangeOf(type);
  return `does not fit ${type}, which holds whole numbers from ${low} to ${high}`;
}
