import type { If, Kernel, Region, Statement } from "../ir/ir.js";
import { type Body, findVariables, readsOf, visit, writesOf } from "../ir/walk.js";
import { FlowMap } from "./flow-map.js";

/** A statement that can be reached, or else a point where several nodes meet. */
export interface Node {
  readonly statement?: Statement;
  /**
   * For each value in `readsOf(statement)`, the node that made it, if it is a register. An access to private memory has
   * one more, for what the memory held before.
   */
  readonly inputs: (Node | undefined)[];
  /** What decides whether an invocation gets here: the conditions around it, and the exits that jump over it. */
  readonly control?: Node;
  /** The `if` or region directly around it. */
  readonly parent?: Node;
  /** Those that name a region's label. */
  exits?: Node[];
}

/** The graph of what each statement depends on. */
export function findDependences(kernel: Kernel): readonly Node[] {
  const graph = new Graph(kernel);
  graph.walk(kernel.body, undefined, undefined);
  return graph.nodes;
}

/** The ids of the registers and the private memory that a statement changes. */
function changedBy(statement: Statement): number[] {
  if (statement.kind !== "store") return writesOf(statement).map(({ id }) => id);
  return statement.address.memory.space === "private" ? [statement.address.memory.id] : [];
}

interface OpenRegion {
  readonly node: Node;
  readonly mark: number;
  readonly paths: Map<number, Node>[];
}

/** The end of a body that runs to its end. */
interface End {
  readonly control: Node | undefined;
}

class Graph {
  readonly nodes: Node[] = [];
  /** For each register and private memory, the node that last changed it. */
  readonly #makers = new FlowMap<number, Node>();
  /** The ids of those that can change more than once. */
  readonly #variables: Set<number>;
  readonly #regions = new Map<number, OpenRegion>();
  /** The exits so far whose regions are still open. */
  #pending: { readonly label: number; readonly node: Node }[] = [];

  constructor({ body, memories }: Kernel) {
    this.#variables = findVariables(body);
    for (const { id } of memories) {
      this.#variables.add(id);
      this.#makers.set(id, this.#add({ inputs: [] }));
    }
  }

  walk(body: Body, control: Node | undefined, parent: Node | undefined): End | undefined {
    for (const statement of body) {
      const node = this.#add({ statement, inputs: this.#inputsOf(statement), control, parent });
      const earlier = this.#pending.length;
      if (!this.#step(statement, node)) return undefined;
      if (this.#pending.length > earlier) {
        control = this.#add({ inputs: [control, ...this.#pending.slice(earlier).map((exit) => exit.node)] });
      }
    }
    return { control };
  }

  #inputsOf(statement: Statement): (Node | undefined)[] {
    const inputs = readsOf(statement).map((value) => {
      return value.kind === "register" ? this.#makers.get(value.id) : undefined;
    });
    if (statement.kind === "store" && statement.startsAfresh) return inputs;
    if ("address" in statement && statement.address.memory.space === "private") {
      inputs.push(this.#makers.get(statement.address.memory.id));
    }
    return inputs;
  }

  /** Returns whether the next statement can be reached. */
  #step(statement: Statement, node: Node): boolean {
    switch (statement.kind) {
      case "if":
        return this.#branch(statement, node);
      case "block":
      case "loop":
        return this.#region(statement, node);
      case "exit": {
        const region = this.#regions.get(statement.label)!;
        region.paths.push(this.#makers.changes(region.mark));
        region.node.exits!.push(node);
        this.#pending.push({ label: statement.label, node });
        return false;
      }
      default:
        for (const id of changedBy(statement)) {
          if (this.#variables.has(id)) this.#makers.set(id, node);
          else this.#makers.fix(id, node);
        }
        return true;
    }
  }

  #branch({ consequent, alternative }: If, node: Node): boolean {
    const mark = this.#makers.mark();
    const paths: Map<number, Node>[] = [];
    for (const body of [consequent, alternative]) {
      if (this.walk(body, node, node)) paths.push(this.#makers.changes(mark));
      this.#makers.rewind(mark);
    }
    return this.#join(paths);
  }

  #region({ kind, label, body }: Region, node: Node): boolean {
    const region: OpenRegion = { node, mark: this.#makers.mark(), paths: [] };
    this.#regions.set(label, region);
    node.exits = [];
    if (kind === "loop") this.#loop(body, node);
    else if (this.walk(body, node, node)) region.paths.push(this.#makers.changes(region.mark));
    this.#pending = this.#pending.filter((exit) => exit.label !== label);
    this.#makers.rewind(region.mark);
    return this.#join(region.paths);
  }

  /** The start of a loop's body is reached from before the loop, and from the body's end. */
  #loop(body: Body, node: Node): void {
    const heads = new Map<number, Node>();
    visit(body, (statement) => {
      for (const id of changedBy(statement)) {
        const before = this.#makers.get(id);
        if (before && !heads.has(id)) heads.set(id, this.#add({ inputs: [before] }));
      }
    });
    for (const [id, head] of heads) this.#makers.set(id, head);
    const control = this.#add({ inputs: [node] });
    const end = this.walk(body, control, node);
    if (!end) return;
    control.inputs.push(end.control);
    for (const [id, head] of heads) head.inputs.push(this.#makers.get(id));
  }

  #join(paths: readonly Map<number, Node>[]): boolean {
    this.#makers.join(paths, (_id, inputs) => this.#add({ inputs }));
    return paths.length > 0;
  }

  #add(node: Node): Node {
    this.nodes.push(node);
    return node;
  }
}
