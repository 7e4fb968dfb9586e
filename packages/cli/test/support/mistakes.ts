import { join } from "node:path";
import { JsonDocument } from "../../src/graph/json-document.js";
import { loadGraph } from "../../src/graph/load-graph.js";
import { InputError } from "../../src/input-error.js";
import { folderWith } from "./command.js";

/** Each mistake of a graph, as "path: message". */
export async function mistakesOf(graph, files = {}) {
  const folder = folderWith({ ...files, "graph.json": { version: 1, ...graph } });
  try {
    await loadGraph(new JsonDocument(join(folder, "graph.json")));
    return [];
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    return error.problems.map(({ path, message }) => `${path}: ${message}`);
  }
}
