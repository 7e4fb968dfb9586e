import { dirname, resolve } from "node:path";
import { isWorkflow } from "@millrace/library";
import { InputError } from "../input-error.js";
import { type BufferDeclaration, memberProblem } from "./buffer-declaration.js";
import { evaluate } from "./buffer-facts.js";
import { BufferReader, verifyFiles } from "./buffers.js";
import { checkForm } from "./check-form.js";
import { checkRepetitions } from "./check-repetitions.js";
import { Definitions } from "./definitions.js";
import { NameScope } from "./formulas.js";
import type { JsonDocument } from "./json-document.js";
import { KernelTable } from "./kernels.js";
import { Findings, type JsonLocation } from "./json-location.js";
import { NON_FINITE } from "./numbers.js";
import { checkOverrides, type Overrides } from "./overrides.js";
import type { Statement } from "./plan.js";
import type { GraphEntry } from "./schema.js";
import { compileTasks } from "./compile-tasks.js";

/** A graph file without mistakes. */
export interface Graph {
  readonly document: JsonDocument;
  /** What its paths are relative to. */
  readonly folder: string;
  /** With those of `--set` in place. */
  readonly settings: ReadonlyMap<string, number>;
  /** The modules and the files of GPU code that it names. */
  readonly codeFiles: ReadonlySet<string>;
  readonly buffers: readonly BufferDeclaration[];
  readonly statements: readonly Statement[];
  /** The number of tasks with loops unrolled. A built-in counts as one. */
  readonly taskCount: number;
}

interface LoadOptions extends Overrides {
  /** Reads the array files to the end, and not only their headers. */
  readonly verifyData?: boolean;
}

/**
 * Checks a graph file and prepares it for submission, without loading any code that it names. Throws an `InputError`
 * with every mistake.
 */
export async function loadGraph(document: JsonDocument, options: LoadOptions = {}): Promise<Graph> {
  if (isWorkflow(document.value)) {
    throw new InputError(`${document.file} is a workflow, not a graph file: only "millrace simulate" takes it`);
  }
  const findings = new Findings();
  const { root } = findings;
  checkForm(document.value, findings);
  // If a section of names is not an object, going on would report every name in the graph as unknown.
  if (![root, root.at("settings"), root.at("buffers"), root.at("kernels")].every((location) => location.hasRightKind)) {
    throw document.errorFor(findings.list);
  }

  const entry = document.value as GraphEntry;
  // A name that seems to be missing may be in a section whose key is misspelt.
  if (findings.list.length === 0) checkOverrides(options, entry, document.file);
  const folder = dirname(resolve(document.file));
  const { scope, settings, buffers } = declareNames(entry, root, folder, options);
  const kernels = new KernelTable(entry.kernels ?? {}, root.at("kernels"), folder, scope);
  const statements = compileTasks(entry.tasks ?? [], root.at("tasks"), scope, kernels);
  const taskCount = checkRepetitions(statements);
  if (root.at("outputs").hasRightKind) {
    for (const [index, name] of (entry.outputs ?? []).entries()) markOutput(name, root.at("outputs").at(index), scope);
  }
  if (options.verifyData) await verifyFiles(buffers);
  document.assertClean(findings.list);
  return { document, folder, settings, codeFiles: kernels.codeFiles, buffers, statements, taskCount };
}

function declareNames(
  { settings: settingEntries = {}, buffers: bufferEntries = {} }: GraphEntry,
  root: JsonLocation,
  folder: string,
  overrides: Overrides,
): { scope: NameScope; settings: Map<string, number>; buffers: BufferDeclaration[] } {
  const settings = new Definitions(Object.keys(settingEntries), (name) => {
    const at = root.at("settings").at(name);
    if (NON_FINITE.has(name)) return at.reportAtKey(`${name} is a number, so it cannot name a setting`);
    return overrides.set?.get(name) ?? (at.isWellFormed ? scope.value(settingEntries[name], "f64", at) : undefined);
  });
  const reader = new BufferReader(folder, overrides);
  const buffers = new Definitions(Object.keys(bufferEntries), (name) =>
    reader.declare(name, bufferEntries[name], root.at("buffers").at(name), scope),
  );
  const scope: NameScope = new NameScope(settings, buffers);
  // A setting with a mistake has no value, and the graph is then refused.
  const values = new Map([...settings.names].map((name) => [name, settings.get(name, root) ?? NaN]));
  return { scope, settings: values, buffers: buffers.all(root) };
}

function markOutput(name: string, location: JsonLocation, scope: NameScope): void {
  const reference = location.isWellFormed ? scope.reference(name, location) : undefined;
  if (reference === undefined) return;
  const { declaration } = reference;
  if (reference.member === undefined) return void declaration.isOutput.fill(1);
  const member = evaluate(reference.member);
  if (member === undefined) return;
  const problem = memberProblem(declaration, member);
  if (problem) location.report(problem);
  else declaration.isOutput[member] = 1;
}
