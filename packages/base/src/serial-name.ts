/** V8 caches the usual conversion of a number, which would carry each name of a long series into the old generation. */
export function serialName(prefix: string, serial: number): string {
  return prefix + serial.toFixed(0);
}
