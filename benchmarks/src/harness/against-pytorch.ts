// Figures that stand in a grid: PyTorch's time for each row, and Millrace's through each GPU API, with their ratios.
import type { GpuApi } from "@millrace/library";
import type { Bench } from "./bench.js";
import { COMPILERS } from "./gpu-apis.js";

export const APIS = ["cuda", "webgpu"] as const;
const PYTORCH = "PyTorch";

const ratioColumn = (api: GpuApi): string => `${COMPILERS[api]} / ${PYTORCH}`;

export const COLUMNS = [PYTORCH, ...APIS.flatMap((api) => [COMPILERS[api], ratioColumn(api)])];

export const timeOf = (api: GpuApi, row: string): string => `${COMPILERS[api]}, ${row}`;
export const ratioOf = (api: GpuApi, row: string): string => `${ratioColumn(api)}, ${row}`;

/** Reports each row's ratio. It gives them only if none is missing, since a summary that left one out would flatter. */
export function reportRatios(bench: Bench, api: GpuApi, rows: readonly string[]): number[] | undefined {
  const ratios = rows.map((row) => {
    const ratio = bench.median(timeOf(api, row)) / bench.median(`${PYTORCH}, ${row}`);
    if (!Number.isNaN(ratio)) bench.value(ratioOf(api, row), "×", ratio);
    return ratio;
  });
  return ratios.some(Number.isNaN) ? undefined : ratios;
}
