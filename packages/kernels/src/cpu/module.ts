import type { CpuModule } from "@millrace/runtime";

/** Gives a function that names the CPU bodies in a module. `Bodies` is the module's type, so that the names are checked. */
export function bodiesIn<Bodies>(module: URL): (name: keyof Bodies & string) => CpuModule {
  return (name) => ({ module, export: name });
}
