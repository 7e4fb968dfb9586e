import { plain } from "./text.js";

export interface DiagramNode {
  readonly id: string;
  readonly kernel: string;
}

/** Tasks, and for each the positions of those that it waits for. */
export interface Diagram {
  readonly nodes: readonly DiagramNode[];
  readonly predecessors: readonly (readonly number[])[];
}

function labelLines({ id, kernel }: DiagramNode): string[] {
  return (id.startsWith(kernel) ? [id] : [id, kernel]).map(plain);
}

function edgesOf({ predecessors }: Diagram, edge: (from: number, to: number) => string): string[] {
  return predecessors.flatMap((sources, to) => sources.map((from) => edge(from, to)));
}

/** Graphviz reads backslash escapes and HTML entities inside a quoted string. */
function escapeDot(text: string): string {
  return text.replaceAll(/["\\]/g, "\\$&").replaceAll("&", "&amp;");
}

/** A quoted Mermaid label may hold HTML and Markdown, so all but plain punctuation is written as an entity. */
function escapeMermaid(text: string): string {
  return text.replaceAll(/[^\p{L}\p{N} _.,/[\]-]/gu, (character) => `#${character.codePointAt(0)};`);
}

export function toDot(diagram: Diagram): string {
  // Nodes are named by their ids, so that the text can be read and searched. A repeated id gets a suffix.
  const taken = new Set<string>();
  const names = diagram.nodes.map(({ id }, position) => {
    let name = escapeDot(plain(id));
    while (taken.has(name)) name += `@${position}`;
    taken.add(name);
    return `"${name}"`;
  });
  return [
    "digraph millrace {",
    "  node [shape=box, style=rounded];",
    ...diagram.nodes.map((node, at) => `  ${names[at]} [label="${labelLines(node).map(escapeDot).join("\\n")}"];`),
    ...edgesOf(diagram, (from, to) => `  ${names[from]} -> ${names[to]};`),
    "}",
  ].join("\n");
}

export function toMermaid(diagram: Diagram): string {
  return [
    "flowchart TD",
    ...diagram.nodes.map((node, at) => `  t${at}["${labelLines(node).map(escapeMermaid).join("<br>")}"]`),
    ...edgesOf(diagram, (from, to) => `  t${from} --> t${to}`),
  ].join("\n");
}
