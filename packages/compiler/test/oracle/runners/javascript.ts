import { type CompileOptions, compileToJs, type JsFunction, type JsKernel } from "../../../src/index.js";
import { emitJs } from "../../../src/js/emit.js";
import { lower } from "../../../src/wgsl/lower.js";
import { Arena } from "./arena.js";
import { gridOf, type Runner } from "./runner.js";

function runnerOf(name: string, compile: (wgsl: string, options: CompileOptions) => JsKernel): Runner {
  return {
    name,
    async run(dispatch) {
      const { wgsl, buffers, entryPoint = "main", constants } = dispatch;
      const { source, bindings } = compile(wgsl, { entryPoint, constants });
      const kernel: JsFunction = new Function(`return ${source}`)();
      const arena = new Arena(buffers);
      const memories = bindings.map((binding) => arena.view(binding.name));
      kernel(memories, ...gridOf(dispatch));
      return arena.collect();
    },
  };
}

export const javascript = runnerOf("JavaScript", compileToJs);

/** The oracle for what Dawn cannot judge. */
export const unoptimised = runnerOf("unoptimised JavaScript", (wgsl, options) => emitJs(lower(wgsl, options)));
