import { formatBytes } from "@millrace/base";
import {
  createSimulation,
  isWorkflow,
  MillraceError,
  parseMachine,
  record,
  type Recording,
  type RecordSource,
  simulateWorkflow,
  type SimulationOptions,
  type SimulationResult,
} from "@millrace/library";
import { EXIT } from "../exit-status.js";
import { JsonDocument } from "../graph/json-document.js";
import { loadGraph } from "../graph/load-graph.js";
import type { Overrides } from "../graph/overrides.js";
import { GraphFeeder } from "../graph/feeder.js";
import { InputError } from "../input-error.js";
import { prepareViews, type ViewFlags } from "../run/views.js";
import { print, printJson } from "../terminal/stdout.js";
import { formatAdvice, formatSimulation } from "../terminal/summary.js";

export interface SimulateFlags extends Omit<SimulationOptions, "machine">, ViewFlags, Overrides {
  readonly machine?: string;
  readonly firstRun?: boolean;
  readonly json?: boolean;
}

type Observer = (simulation: RecordSource) => void;

/** Hands a file's JSON to the library, and adds the file's name to the error if the library refuses it. */
function interpret<T>(document: JsonDocument, use: (json: unknown) => T): T {
  document.assertClean();
  try {
    return use(document.value);
  } catch (error) {
    const isAboutFile = error instanceof MillraceError && error.code === "FILE_INVALID";
    throw isAboutFile ? new InputError(`${document.file}: ${error.message}`) : error;
  }
}

async function playGraph(
  document: JsonDocument,
  { set, input, key, ...options }: SimulationOptions & Overrides,
  observe: Observer,
): Promise<SimulationResult> {
  const graph = await loadGraph(document, { set, input, key });
  const simulation = createSimulation(options);
  observe(simulation);
  new GraphFeeder(graph, simulation, (buffer) => simulation.output(buffer)).submitAll();
  return simulation.run();
}

function playWorkflow(
  document: JsonDocument,
  options: SimulationOptions & Overrides,
  observe: Observer,
): SimulationResult {
  const { machine, policy, window, set, input, key, ...others } = options;
  if (set ?? input ?? key) {
    throw new InputError(`${document.file} is a workflow, and --set, --input and --key are for graph files`);
  }
  if (Object.values(others).some((value) => value !== undefined)) {
    throw new InputError(
      `${document.file} is a workflow, which takes its devices from the file or --machine, not from flags`,
    );
  }
  return interpret(document, (json) => simulateWorkflow(json, { machine, policy, window, observe }));
}

export async function simulate(file: string, flags: SimulateFlags): Promise<number> {
  const { machine: machineFile, firstRun, json, trace, report, ...rest } = flags;
  const document = new JsonDocument(file);
  const machine = machineFile === undefined ? undefined : interpret(new JsonDocument(machineFile), parseMachine);
  const options = { ...rest, machine, calibrated: firstRun ? false : undefined };
  const views = prepareViews(file, { trace, report });

  let recording: Recording | undefined;
  const observe: Observer = (simulation) => (recording = views && record(simulation, { simulated: true }));
  const result = await (isWorkflow(document.value) ? playWorkflow : playGraph)(document, options, observe);
  if (recording) {
    await views?.writeTrace(recording);
    await views?.writeReport(recording);
  }
  const { networkBytes } = result;
  const network = networkBytes === undefined ? [] : [`${formatBytes(networkBytes)} went between hosts.`];
  const advice = isWorkflow(document.value) ? undefined : recording?.advice();
  if (json) printJson({ ...result, advice });
  else print([...formatSimulation(result), ...network, ...(advice ? [formatAdvice(advice)] : [])].join("\n"));
  return EXIT.ok;
}
