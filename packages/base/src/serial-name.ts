/**
 * A prefix and a number, such as `task12`. It uses `toFixed` because V8 caches the usual conversion of a number to a
 * string, and that cache would keep each string alive until it reached the old generation.
 */
export function serialName(prefix: string, serial: number): string {
  return prefix + serial.toFixed(0);
}
