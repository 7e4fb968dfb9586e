import { dirname, resolve } from "node:path";
import { isWorkflow } from "@millrace/library";
import { InputError } from "../input-error.js";
import { type Declaration, declareBuffers, verifyFiles } from "./buffers.js";
import { checkForm } from "./check-form.js";
import { checkTasks, memberProblem } from "./check-tasks.js";
import { NameScope } from "./formulas.js";
import type { JsonDocument } from "./json-document.js";
import { KernelTable } from "./kernels.js";
import { Findings, type Place } from "./place.js";
import type { Step } from "./plan.js";
import type { GraphEntry } from "./schema.js";
import { compileSteps } from "./steps.js";

/** A graph file without mistakes. */
export interface Graph {
  readonly document: JsonDocument;
  readonly buffers: readonly Declaration[];
  readonly steps: readonly Step[];
  /** With loops unrolled. A built-in counts as one. */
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
  // Without its tables, every name in the graph would be reported as unknown.
  if (![root, root.at("buffers"), root.at("kernels")].every((place) => place.enterable)) {
    throw document.errorFor(findings.list);
  }

  const entry = document.value as GraphEntry;
  const folder = dirname(resolve(document.file));
  const buffers = declareBuffers(entry.buffers ?? {}, root.at("buffers"), folder);
  const kernels = new KernelTable(entry.kernels ?? {}, root.at("kernels"), folder);
  const scope = new NameScope(buffers);
  const steps = compileSteps(entry.tasks ?? [], root.at("tasks"), scope, kernels);
  const taskCount = checkTasks(steps);
  if (root.at("outputs").enterable) {
    for (const [index, name] of (entry.outputs ?? []).entries()) markOutput(name, root.at("outputs").at(index), scope);
  }
  if (verifyData) await verifyFiles(buffers);
  document.assertClean(findings.list);
  return { document, buffers: [...buffers.values()] as Declaration[], steps, taskCount };
}

function markOutput(name: string, place: Place, scope: NameScope): void {
  const reference = place.sound ? scope.reference(name, place) : undefined;
  if (reference === undefined) return;
  const { declaration } = reference;
  const member = reference.member?.([]);
  const problem = member === undefined ? undefined : memberProblem(declaration, member);
  if (problem) place.complain(problem);
  else if (member === undefined) declaration.wanted.fill(1);
  else declaration.wanted[member] = 1;
}
