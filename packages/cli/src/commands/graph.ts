import { EXIT } from "../exit-status.js";
import { inferDependencies } from "../graph/dependencies.js";
import { JsonDocument } from "../graph/json-document.js";
import { loadGraph } from "../graph/load-graph.js";
import type { Overrides } from "../graph/overrides.js";
import { toDot, toMermaid } from "../terminal/diagram.js";
import { print } from "../terminal/stdout.js";

export interface GraphFlags extends Overrides {
  readonly format: "dot" | "mermaid";
  readonly expand?: boolean;
}

export async function graph(file: string, { format, expand = false, ...overrides }: GraphFlags): Promise<number> {
  const diagram = inferDependencies(await loadGraph(new JsonDocument(file), overrides), expand);
  print(format === "dot" ? toDot(diagram) : toMermaid(diagram));
  return EXIT.ok;
}
