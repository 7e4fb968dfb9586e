// Runs once before the tests. What it puts in the environment reaches every test and their child processes.
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import type { TestProject } from "vitest/node";
import { installedOnce, installFromCondaForge, succeeds } from "./install.js";
import { provideSoftwareDrivers } from "./software-drivers.js";

interface Listing {
  readonly adapters: { index: number; name: string; kind: string }[];
  readonly problems: string[];
}

declare module "vitest" {
  interface ProvidedContext {
    adapters: Listing["adapters"];
    /** The command of NVIDIA's assembler. */
    ptxas: string | undefined;
  }
}

const LIST_ADAPTERS = new URL("../../packages/devices/dist/adapters/list-adapters.js", import.meta.url);

/** In a new process each time, because a process keeps its first listing. */
function discover(): Listing {
  const program = `import { listAdapters } from "${LIST_ADAPTERS.href}"; console.log(JSON.stringify(await listAdapters()));`;
  return JSON.parse(execFileSync(process.execPath, ["--input-type=module", "-e", program], { encoding: "utf8" }));
}

function addToPathList(name: string, paths: string[]): void {
  process.env[name] = [process.env[name] ?? [], paths].flat().join(delimiter);
}

function withSoftwareDrivers(before: Listing, cache: string): Listing {
  const { manifests, loaderFolder } = provideSoftwareDrivers(cache);
  if (manifests.length === 0) return before;
  const keepsSystemDrivers = before.adapters.length > 0 && !process.env.VK_DRIVER_FILES;
  addToPathList(keepsSystemDrivers ? "VK_ADD_DRIVER_FILES" : "VK_DRIVER_FILES", manifests);
  const lacksLoader = before.problems.some((problem) => problem.includes("libvulkan.so.1"));
  if (lacksLoader && loaderFolder) addToPathList("LD_LIBRARY_PATH", [loaderFolder]);
  return discover();
}

function findAdapters(cache: string): Listing["adapters"] {
  const required = Number(process.env.MILLRACE_TEST_ADAPTERS ?? (process.env.CI === "true" ? 1 : 0));
  let listing = discover();
  if (listing.adapters.length < Math.max(required, 1) && process.platform === "linux") {
    listing = withSoftwareDrivers(listing, cache);
  }
  const { adapters, problems } = listing;
  const reasons = problems.map((problem) => `\n  ${problem}`).join("");
  if (adapters.length < required) {
    throw new Error(`This run needs ${required} WebGPU adapter(s) and found ${adapters.length}.${reasons}`);
  }
  if (adapters.length > 0) console.log(`GPU tests run on: ${adapters.map(({ name }) => name).join("; ")}`);
  else
    console.warn(`\n${"!".repeat(80)}\nNO WEBGPU ADAPTER: EVERY GPU TEST IS SKIPPED.${reasons}\n${"!".repeat(80)}\n`);
  return adapters;
}

function findPtxas(cache: string): string | undefined {
  if (succeeds("ptxas", ["--version"])) return "ptxas";
  const folder = join(cache, "ptxas");
  const install = () => process.platform === "linux" && installFromCondaForge("cuda-nvcc-tools", folder);
  if (installedOnce(folder, install)) return join(folder, "bin/ptxas");
  const problem = "ptxas is not on the path, and micromamba, mamba or conda could not install it";
  if (process.env.CI === "true") throw new Error(`${problem}. This run needs it.`);
  console.warn(`${problem}. THE TESTS THAT ASSEMBLE PTX ARE SKIPPED.`);
  return undefined;
}

export default function setup(project: TestProject): () => void {
  const cache = join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "millrace-tests");
  project.provide("adapters", findAdapters(cache));
  project.provide("ptxas", findPtxas(cache));

  // Tests must neither read nor change the user's stored costs. Compiled shaders are worth keeping between runs.
  const scratch = mkdtempSync(join(tmpdir(), "millrace-tests-"));
  process.env.XDG_CACHE_HOME = scratch;
  process.env.XDG_RUNTIME_DIR = scratch;
  process.env.MESA_SHADER_CACHE_DIR ??= join(cache, "shaders");
  return () => rmSync(scratch, { recursive: true, force: true });
}
