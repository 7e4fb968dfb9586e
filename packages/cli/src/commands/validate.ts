import { EXIT } from "../exit-status.js";
import { JsonDocument } from "../graph/json-document.js";
import { loadGraph } from "../graph/load-graph.js";
import type { Overrides } from "../graph/overrides.js";
import { plural } from "../graph/wording.js";
import { InputError } from "../input-error.js";
import { print, printJson } from "../terminal/stdout.js";
import { plain, stdoutColours } from "../terminal/text.js";

export interface ValidateFlags extends Overrides {
  readonly json?: boolean;
}

export async function validate(file: string, { json, ...overrides }: ValidateFlags): Promise<number> {
  try {
    const graph = await loadGraph(new JsonDocument(file), { ...overrides, verifyData: true });
    const tasks = graph.taskCount;
    const buffers = graph.buffers.reduce((total, { count }) => total + count, 0);
    if (json) printJson({ valid: true, tasks, buffers, problems: [] });
    else
      print(
        `${plain(file)} is ${stdoutColours.green("valid")}: ${plural(tasks, "task")}, ${plural(buffers, "buffer")}`,
      );
    return EXIT.ok;
  } catch (error) {
    if (json && error instanceof InputError)
      printJson({ valid: false, message: error.message, problems: error.problems });
    throw error;
  }
}
