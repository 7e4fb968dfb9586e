/** Why a shader was not compiled. */
export class CompileError extends Error {
  override readonly name = "CompileError";

  constructor(
    message: string,
    /** In the source, counted from 1. */
    readonly line: number,
    /** `mistake`: the source is not WGSL. `unsupported`: it may be, but is beyond this compiler. */
    readonly kind: "mistake" | "unsupported" = "mistake",
  ) {
    super(message);
  }
}
