import { cpus, totalmem } from "node:os";
import { formatBytes } from "@millrace/base";
import { gpuApiOf, usableCores } from "@millrace/devices";
import { type AdapterInfo, listAdapters, type RuntimeOptions } from "@millrace/library";
import { EXIT } from "../exit-status.js";
import { formatCount, plural } from "../graph/wording.js";
import { print, printJson } from "../terminal/stdout.js";
import { plain, plainLines, stdoutColours } from "../terminal/text.js";

const { bold, dim, yellow } = stdoutColours;
const INDENT = " ".repeat(5);
const WIDTH = 84;

function formatAdapter(adapter: AdapterInfo): string[] {
  const { index, name, kind, api, backend, driver, ordinal, uuid, pciAddress, memoryBytes, limits, features } = adapter;
  const facts = [
    kind === "unknown" ? "hardware" : kind,
    api === "cuda" ? `cuda device ${ordinal}` : `webgpu on ${backend}`,
    driver,
    pciAddress && `PCI ${pciAddress}`,
    kind === "discrete" && memoryBytes && formatBytes(memoryBytes),
  ];
  const bounds = [
    `${formatBytes(Math.min(limits.maxBufferSize, limits.maxStorageBufferBindingSize))} a buffer`,
    `${formatCount(limits.maxStorageBuffersPerShaderStage)} buffers a task`,
    `${formatCount(limits.maxComputeInvocationsPerWorkgroup)} threads and ` +
      `${formatBytes(limits.maxComputeWorkgroupStorageSize)} a workgroup`,
  ];
  const featureLines = features.join(", ").match(new RegExp(`\\S.{0,${WIDTH}}(?= |$)`, "g")) ?? ["none"];
  return [
    `${bold(String(index).padEnd(INDENT.length) + plain(name))}`,
    INDENT + plain(facts.filter(Boolean).join(", ")),
    ...(uuid && kind !== "software" ? [`${INDENT}${dim("uuid    ")}  ${plain(uuid)}`] : []),
    `${INDENT}${dim("limits  ")}  ${bounds.join(", ")}`,
    ...featureLines.map((line, row) => `${INDENT}${dim(row === 0 ? "features" : "        ")}  ${line}`),
  ];
}

interface DevicesFlags extends Pick<RuntimeOptions, "gpuApi"> {
  readonly json?: boolean;
}

export async function devices({ json, gpuApi }: DevicesFlags): Promise<number> {
  const { adapters, problems } = await listAdapters({ gpuApi });
  const cpu = { name: cpus()[0]?.model.trim() ?? "CPU", cores: usableCores(), memoryBytes: totalmem() };
  if (json) {
    printJson({ adapters, cpu, problems });
    return EXIT.ok;
  }
  const lines = [
    ...adapters.flatMap(formatAdapter),
    bold("cpu".padEnd(INDENT.length) + plain(cpu.name)),
    `${INDENT}${plural(cpu.cores, "core")}, ${formatBytes(cpu.memoryBytes)}`,
  ];
  if (adapters.length === 0) {
    lines.push(
      "",
      gpuApiOf(gpuApi) === "cuda" ? "There is no CUDA card." : "There is no GPU adapter, so graphs run on the CPU.",
    );
  } else if (adapters.every(({ kind }) => kind === "software")) {
    lines.push("", "Software adapters take only tasks that the CPU cannot run, unless --gpus is all or names them.");
  }
  print([...lines, ...problems.map((problem) => `${yellow("note:")} ${plainLines(problem)}`)].join("\n"));
  return EXIT.ok;
}
