// Runs once before the tests. What it puts in the environment reaches every test and their child processes.
import { execFileSync } from "node:child_process";
import { existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { delimiter, join, resolve } from "node:path";
import type { TestProject } from "vitest/node";
import { installedOnce, installFromCondaForge, succeeds, unpackFromDebian } from "./install.js";
import { provideSoftwareDrivers } from "./software-drivers.js";

export interface TestAdapter {
  readonly index: number;
  readonly name: string;
  readonly kind: string;
  readonly api: "cuda" | "webgpu";
}

interface Listing {
  readonly adapters: TestAdapter[];
  readonly problems: string[];
}

declare module "vitest" {
  interface ProvidedContext {
    /** Under the API in MILLRACE_GPU_API. */
    adapters: TestAdapter[];
    webGpuAdapters: TestAdapter[];
    /** The command of NVIDIA's assembler. */
    ptxas: string | undefined;
    /** Whether `nats-server` is on the path. */
    hasNats: boolean;
  }
}

const LIST_ADAPTERS = new URL("../../packages/devices/dist/adapters/list-adapters.js", import.meta.url);

/** In a new process each time, because a process keeps its first listing. */
function discover(api: string): Listing {
  const program = `import { listAdapters } from "${LIST_ADAPTERS.href}"; console.log(JSON.stringify(await listAdapters("${api}")));`;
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
  return discover("webgpu");
}

function findWebGpuAdapters(cache: string, wanted: number): Listing {
  const listing = discover("webgpu");
  const needsMore = listing.adapters.length < wanted && process.platform === "linux";
  return needsMore ? withSoftwareDrivers(listing, cache) : listing;
}

function announce({ adapters, problems }: Listing, required: number): void {
  const reasons = problems.map((problem) => `\n  ${problem}`).join("");
  if (adapters.length < required) {
    throw new Error(`This run needs ${required} adapter(s) and found ${adapters.length}.${reasons}`);
  }
  if (adapters.length === 0) {
    console.warn(`\n${"!".repeat(80)}\nNO ADAPTER: EVERY GPU TEST IS SKIPPED.${reasons}\n${"!".repeat(80)}\n`);
  } else {
    console.log(`GPU tests run on: ${adapters.map(({ name, api }) => `${name} (${api})`).join("; ")}`);
  }
}

function provideAdapters(project: TestProject, cache: string): void {
  const { env } = process;
  const api = env.MILLRACE_GPU_API || "auto";
  const required = Number(env.MILLRACE_TEST_ADAPTERS ?? (env.CI === "true" || api === "cuda" ? 1 : 0));
  if (env.MILLRACE_CUDA_DRIVER) {
    // Child processes run in other folders.
    env.MILLRACE_CUDA_DRIVER = resolve(env.MILLRACE_CUDA_DRIVER);
    env.MILLRACE_CUDA_MODEL ??= JSON.stringify({ cards: Math.max(required, 1) });
  }
  // A machine that is tested for its card may have no Vulkan and no network. The tests of WebGPU are skipped there.
  const isOnRealCard = api === "cuda" && !env.MILLRACE_CUDA_DRIVER;
  const webGpu = findWebGpuAdapters(cache, isOnRealCard ? 0 : Math.max(required, 1));
  const listing = api === "webgpu" ? webGpu : discover(api);
  announce(listing, required);
  project.provide("adapters", listing.adapters);
  project.provide("webGpuAdapters", webGpu.adapters);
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

function provideNats(cache: string): boolean {
  const folder = join(cache, "nats-server");
  const isOnPath = () => succeeds("nats-server", ["--version"]);
  if (!isOnPath() && installedOnce(folder, () => unpackFromDebian("nats-server", folder)))
    addToPathList("PATH", [join(folder, "usr/sbin")]);
  if (isOnPath()) return true;
  const problem = "nats-server is not on the path, and could not be fetched from Debian's archive";
  if (process.env.CI === "true") throw new Error(`${problem}. This run needs it.`);
  console.warn(`${problem}. THE TESTS OF CLUSTERS ARE SKIPPED.`);
  return false;
}

export default function setup(project: TestProject): () => void {
  const cache = join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "millrace-tests");
  project.provide("ptxas", findPtxas(cache));
  project.provide("hasNats", provideNats(cache));

  // Neither the tests nor the search for adapters may touch the user's cache. Mesa's shaders are worth keeping between runs.
  const scratch = mkdtempSync(join(tmpdir(), "millrace-tests-"));
  process.env.XDG_CACHE_HOME = scratch;
  process.env.XDG_RUNTIME_DIR = scratch;
  process.env.MESA_SHADER_CACHE_DIR ??= join(cache, "shaders");
  const brokenRules = (process.env.MILLRACE_CUDA_BROKEN_RULES = join(scratch, "broken-rules.txt"));
  provideAdapters(project, cache);
  return () => {
    if (existsSync(brokenRules)) {
      console.error(readFileSync(brokenRules, "utf8"));
      process.exitCode = 1;
    }
    rmSync(scratch, { recursive: true, force: true });
  };
}
