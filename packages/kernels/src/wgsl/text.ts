export function times<T>(count: number, make: (index: number) => T): T[] {
  return Array.from({ length: count }, (_, index) => make(index));
}

export function lines(count: number, line: (index: number) => string): string {
  return times(count, line).join("\n");
}

/** The arguments of a `vec4f` or a `mat4x4f`. */
export function four(component: (index: number) => string): string {
  return times(4, component).join(", ");
}
