import { createHash } from "node:crypto";
import { createReadStream, existsSync, readFileSync, realpathSync, statSync } from "node:fs";
import { relative } from "node:path";
import { localImportsOf } from "@millrace/devices";
import { checkUnchanged } from "@millrace/formats";
import { type Contents, memberFinder } from "../../graph/buffer-declaration.js";
import type { Graph } from "../../graph/load-graph.js";
import { reasonOf } from "../../graph/text-file.js";
import { quote } from "../../graph/wording.js";
import { InputError } from "../../input-error.js";

/** Files are known by their contents, so a project may be moved, or copied to another machine. */
interface Input {
  readonly sha256: string;
  readonly key?: string;
}

/** All that decides a graph's results. Devices, budgets and the like do not. */
export interface Fingerprint {
  readonly graph: string;
  /** As text, since JSON has no NaN. */
  readonly settings: Readonly<Record<string, string>>;
  /** By path from the graph's folder. */
  readonly code: Readonly<Record<string, string>>;
  /** By buffer, for those that come from files. */
  readonly inputs: Readonly<Record<string, Input>>;
}

const CHUNK_BYTES = 1 << 20;

function spell(value: number): string {
  return Object.is(value, -0) ? "-0" : String(value);
}

async function digestOf(path: string): Promise<string> {
  const hash = createHash("sha256");
  try {
    const highWaterMark = Math.min(statSync(path).size + 1, CHUNK_BYTES);
    for await (const chunk of createReadStream(path, { highWaterMark })) hash.update(chunk);
  } catch (error) {
    throw new InputError(`cannot read ${path}: ${reasonOf(error)}`);
  }
  return hash.digest("hex");
}

async function codeOf({ codeFiles, folder }: Graph): Promise<Fingerprint["code"]> {
  // Node resolves a module's imports from where it really is, so both ends of a path must be free of links.
  const files = new Set([...codeFiles].map((file) => realpathSync(file)));
  const base = realpathSync(folder);
  const code: [string, string][] = [];
  for (const file of files) {
    code.push([relative(base, file).replaceAll("\\", "/"), await digestOf(file)]);
    for (const imported of localImportsOf(file, readFileSync(file, "utf8")))
      if (statSync(imported).isFile()) files.add(realpathSync(imported));
  }
  return Object.fromEntries(code);
}

async function inputsOf({ buffers }: Graph): Promise<Fingerprint["inputs"]> {
  const digests = new Map<string, string>();
  async function inputOf({ path, stamp }: NonNullable<Contents["file"]>, key: string | undefined): Promise<Input> {
    const sha256 = digests.get(path) ?? (await digestOf(path));
    digests.set(path, sha256);
    checkUnchanged(path, stamp, statSync(path));
    return { sha256, key };
  }
  const inputs: [string, Input][] = [];
  for (const declaration of buffers) {
    for (const [member, { source, file }] of declaration.contents.entries()) {
      const name = declaration.contents.length > 1 ? declaration.nameOf(member) : declaration.name;
      if (file && "file" in source) inputs.push([name, await inputOf(file, source.key)]);
    }
  }
  return Object.fromEntries(inputs);
}

/** Reads every input file and every file of code to the end. */
export async function fingerprintOf(graph: Graph): Promise<Fingerprint> {
  const text = JSON.stringify(graph.document.value, (_, value: unknown) =>
    typeof value === "number" && (Object.is(value, -0) || !Number.isFinite(value)) ? [spell(value)] : value,
  );
  return {
    graph: createHash("sha256").update(text).digest("hex"),
    settings: Object.fromEntries([...graph.settings].map(([name, value]) => [name, spell(value)])),
    code: await codeOf(graph),
    inputs: await inputsOf(graph),
  };
}

/** Tells whether a path leads to one of the graph's input files. */
export function inputTest({ buffers }: Graph): (path: string) => boolean {
  const real = (path: string): string => (existsSync(path) ? realpathSync.native(path) : path);
  const inputs = new Set(
    buffers.flatMap(({ contents }) => contents.flatMap(({ file }) => (file ? real(file.path) : []))),
  );
  return (path) => inputs.has(real(path));
}

function firstDifference<T>(
  was: Readonly<Record<string, T>>,
  is: Readonly<Record<string, T>>,
  describe: (name: string, before: T | undefined, now: T | undefined) => string,
): string | undefined {
  const [before, now] = [new Map(Object.entries(was)), new Map(Object.entries(is))];
  const name = [...now.keys(), ...before.keys()].find(
    (each) => JSON.stringify(before.get(each)) !== JSON.stringify(now.get(each)),
  );
  return name === undefined ? undefined : describe(name, before.get(name), now.get(name));
}

function describeInput(graph: Graph, name: string, was: Input | undefined, is: Input | undefined): string {
  const subject = `the input ${quote(name)}`;
  if (!was || !is) return `${subject} has changed: it ${was ? "came" : "did not come"} from a file (--input)`;
  const [before, now] = [was, is].map(({ key }) => (key === undefined ? "no key" : `the key ${quote(key)}`));
  if (before !== now) return `${subject} has changed: it was read with ${before}, and now has ${now}`;
  const { declaration, member } = memberFinder(graph.buffers)(name);
  return `${subject} has changed: ${declaration.contentsOf(member).file?.path} has other contents than were read`;
}

/** Why a run with the fingerprint `is` cannot go on from one with `was`, if that is so. */
export function mismatchOf(graph: Graph, was: Fingerprint, is: Fingerprint): string | undefined {
  if (was.graph !== is.graph) return `it is from another graph, or ${graph.document.file} has changed since`;
  // A setting may follow from an input's shape, and the number of inputs from a setting, so both are named.
  const reasons = [
    firstDifference(
      was.settings,
      is.settings,
      (name, before, now) => `the setting ${quote(name)} was ${before}, and is now ${now}`,
    ),
    firstDifference(was.inputs, is.inputs, (...difference) => describeInput(graph, ...difference)),
    firstDifference(was.code, is.code, (file) => `the kernel file ${file} has changed`),
  ];
  return reasons.filter(Boolean).join("; ") || undefined;
}
