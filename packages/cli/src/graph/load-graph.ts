import { dirname, resolve } from "node:path";
import { isWorkflow } from "@millrace/library";
import { InputError } from "../input-error.js";
import { type BufferDeclaration, declareBuffers, memberProblem, verifyFiles } from "./buffers.js";
import { checkForm } from "./check-form.js";
import { checkRepetitions } from "./check-repetitions.js";
import { NameScope } from "./formulas.js";
import type { JsonDocument } from "./json-document.js";
import { KernelTable } from "./kernels.js";
import { Findings, type JsonLocation } from "./json-location.js";
import type { Statement } from "./plan.js";
import type { GraphEntry } from "./schema.js";
import { compileTasks } from "./compile-tasks.js";

/** A graph file without mistakes. */
export interface Graph {
  readonly document: JsonDocument;
  readonly buffers: readonly BufferDeclaration[];
  readonly statements: readonly Statement[];
  /** The number of tasks with loops unrolled. A built-in counts as one. */
  readonly taskCount: number;
}

/**
 * Checks a graph file and prepares it for submission, without loading any code that it names. Throws an `InputError`
 * with every mistake. `verifyData` reads the array files to the end, and not only their headers.
 */
export async function loadGraph(document: JsonDocument, { verifyData = false } = {}): Promise<Graph> {
  if (isWorkflow(document.value)) {
    throw new InputError(`${document.file} is a workflow, not a graph file: only "millrace simulate" takes it`);
  }
  const findings = new Findings();
  const { root } = findings;
  checkForm(document.value, findings);
  // If "buffers" or "kernels" is not an object, going on would report every name in the graph as unknown.
  if (![root, root.at("buffers"), root.at("kernels")].every((location) => location.hasRightKind)) {
    throw document.errorFor(findings.list);
  }

  const entry = document.value as GraphEntry;
  const folder = dirname(resolve(document.file));
  const buffers = declareBuffers(entry.buffers ?? {}, root.at("buffers"), folder);
  const kernels = new KernelTable(entry.kernels ?? {}, root.at("kernels"), folder);
  const scope = new NameScope(buffers);
  const statements = compileTasks(entry.tasks ?? [], root.at("tasks"), scope, kernels);
  const taskCount = checkRepetitions(statements);
  if (root.at("outputs").hasRightKind) {
    for (const [index, name] of (entry.outputs ?? []).entries()) markOutput(name, root.at("outputs").at(index), scope);
  }
  if (verifyData) await verifyFiles(buffers);
  document.assertClean(findings.list);
  return { document, buffers: [...buffers.values()] as BufferDeclaration[], statements, taskCount };
}

function markOutput(name: string, location: JsonLocation, scope: NameScope): void {
  const reference = location.isWellFormed ? scope.reference(name, location) : undefined;
  if (reference === undefined) return;
  const { declaration } = reference;
  const member = reference.member?.([]);
  const problem = member === undefined ? undefined : memberProblem(declaration, member);
  if (problem) location.report(problem);
  else if (member === undefined) declaration.isOutput.fill(1);
  else declaration.isOutput[member] = 1;
}
