/** Three significant digits, or the whole number if it is longer. */
export function formatNumber(value: number): string {
  return Math.abs(value) >= 100 ? String(Math.round(value)) : String(Number(value.toPrecision(3)));
}

export function formatFigure(value: number, unit = ""): string {
  return `${formatNumber(value)}${unit === "×" || unit === "%" || unit === "" ? "" : " "}${unit}`;
}
