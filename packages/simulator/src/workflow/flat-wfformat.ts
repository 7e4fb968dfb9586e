// WfFormat 1.0 to 1.4 have one list of tasks, each with its own run time and files. This brings them to the layout of 1.5.
import { show } from "@millrace/base";
import { badFile, parserOf } from "../parse.js";
import { MAX_AMOUNT } from "./workflow.js";

export interface SpecifiedTask {
  readonly id: string;
  readonly parents: string[];
  readonly children: string[];
  readonly inputFiles: string[];
  readonly outputFiles: string[];
}

/** The key `workflow` of WfFormat 1.5. */
export interface WfInstance {
  readonly specification: {
    readonly tasks: readonly SpecifiedTask[];
    readonly files: readonly { readonly id: string; readonly sizeInBytes: number }[];
  };
  readonly execution?: { readonly tasks: readonly { readonly id: string; readonly runtimeInSeconds: number }[] };
}

const parseFlat = parserOf("the workflow, which is laid out as before WfFormat 1.5,", (z) => {
  const amount = z.number().min(0).max(MAX_AMOUNT).optional();
  const names = z.array(z.string()).default([]);
  const file = z
    .object({
      name: z.string(),
      path: z.string().default(""),
      link: z
        .string()
        .toLowerCase()
        .pipe(z.enum(["input", "output"])),
      size: amount,
      sizeInBytes: amount,
    })
    .refine(({ size, sizeInBytes }) => (sizeInBytes ?? size) !== undefined, 'expected "sizeInBytes" or "size"')
    // The old schemas call `size` kilobytes, but published files hold bytes, and WfFormat's converter only renames it.
    .transform(({ name, path, link, size = 0, sizeInBytes = size }) => ({ id: path + name, link, sizeInBytes }));
  const task = z.object({
    name: z.string(),
    id: z.union([z.string(), z.number().transform(String)]).optional(),
    runtime: amount,
    runtimeInSeconds: amount,
    parents: names,
    children: names,
    files: z.array(file).default([]),
  });
  const tasks = z.array(task).min(1, "expected at least one task").optional();
  return z.object({ workflow: z.object({ jobs: tasks, tasks }) });
});

function sharesFile(writers: readonly SpecifiedTask[], readers: readonly SpecifiedTask[]): boolean {
  const written = new Set(writers.flatMap(({ outputFiles }) => outputFiles));
  return readers.some(({ inputFiles }) => inputFiles.some((file) => written.has(file)));
}

/**
 * Nextflow gives all the runs of a step one name, so a dependency may join two groups of tasks. Their files then say which
 * task needs which. Only where no file does must each task of the one group wait for all of the other.
 */
function addDependency(parents: readonly SpecifiedTask[], children: readonly SpecifiedTask[]): void {
  const joinsGroups = parents.length > 1 || children.length > 1;
  if (joinsGroups && (parents === children || sharesFile(parents, children))) return;
  for (const child of children) for (const { id } of parents) child.parents.push(id);
}

export function readFlatWfFormat(json: unknown): WfInstance {
  const { jobs = [], tasks: listed = jobs } = parseFlat(json).workflow;
  const uses = new Map<string, number>();
  for (const { name } of listed) uses.set(name, (uses.get(name) ?? 0) + 1);
  const tasks = listed.map(({ name, id, files }): SpecifiedTask => {
    const [inputFiles, outputFiles] = ["input", "output"].map((direction) =>
      files.filter((file) => file.link === direction).map((file) => file.id),
    );
    const uniqueId = uses.get(name) === 1 || id === undefined ? name : `${name}_${id}`;
    return { id: uniqueId, parents: [], children: [], inputFiles, outputFiles };
  });

  // Tasks refer to each other by name, though the schemas also allow an id.
  const groups = new Map<string, SpecifiedTask[]>();
  const join = (key: string, task: SpecifiedTask): unknown => groups.get(key)?.push(task) ?? groups.set(key, [task]);
  for (const [at, { name, id }] of listed.entries()) {
    join(name, tasks[at]);
    if (id !== undefined && !uses.has(id)) join(id, tasks[at]);
  }
  const childrenOf = new Map<SpecifiedTask[], Set<SpecifiedTask[]>>();
  const link = (from: SpecifiedTask[], to: SpecifiedTask[]): unknown =>
    childrenOf.get(from)?.add(to) ?? childrenOf.set(from, new Set([to]));
  for (const [at, { name, parents, children }] of listed.entries()) {
    const groupOf = (key: string): SpecifiedTask[] => {
      const group = groups.get(key);
      if (!group) throw badFile(`task ${show(name)} names the task ${show(key)}, which the workflow does not have`);
      return group;
    };
    // An id is exact, so it ties this task alone. A name ties the two steps.
    const ownGroup = (key: string): SpecifiedTask[] => (uses.has(key) ? groupOf(name) : [tasks[at]]);
    for (const key of parents) link(groupOf(key), ownGroup(key));
    for (const key of children) link(ownGroup(key), groupOf(key));
  }
  for (const [parents, dependents] of childrenOf) for (const children of dependents) addDependency(parents, children);

  // Of a file's sizes the first counts, as in WfFormat's converter.
  const files = new Map(
    listed
      .flatMap((task) => task.files)
      .toReversed()
      .map((file) => [file.id, file]),
  );
  const runs = listed.flatMap(({ runtime, runtimeInSeconds = runtime }, at) =>
    runtimeInSeconds === undefined ? [] : [{ id: tasks[at].id, runtimeInSeconds }],
  );
  return { specification: { tasks, files: [...files.values()] }, execution: { tasks: runs } };
}
