import type { CpuModule } from "@millrace/runtime";
import type * as bodies from "../cpu/bodies.js";

export type BodyName = keyof typeof bodies;

export function cpuBody(name: BodyName): CpuModule {
  return { module: new URL("../cpu/bodies.js", import.meta.url), export: name };
}
