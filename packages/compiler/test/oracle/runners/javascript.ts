import { compileToJs, type JsFunction } from "../../../src/index.js";
import { Arena } from "./arena.js";
import { gridOf, type Runner } from "./runner.js";

export const javascript: Runner = {
  name: "JavaScript",
  async run(dispatch) {
    const { wgsl, buffers, entryPoint = "main", constants } = dispatch;
    const { source, bindings } = compileToJs(wgsl, { entryPoint, constants });
    const kernel: JsFunction = new Function(`return ${source}`)();
    const arena = new Arena(buffers);
    const memories = bindings.map(({ name }) => arena.view(name));
    kernel(memories, ...gridOf(dispatch));
    return arena.collect();
  },
};
