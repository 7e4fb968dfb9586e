// Installs the package outside the checkout in each way that users do, and uses it there.
import { cpSync, existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { allWebGpus, describeWebGpu, fastWebGpu } from "./support/gpu.js";
import { ROOT, run } from "./support/run.js";

const INSTALL_TIMEOUT = 300_000;
const TOOLS = ["tsx@4", "esbuild@0.28", "vitest@4", "@vitest/coverage-istanbul@4", "nyc@18", "jest@30"];
const PRODUCT = [14, 20, 30, 44];
const { version } = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));

const scratch = mkdtempSync(join(tmpdir(), "millrace-package-"));
afterAll(() => rmSync(scratch, { recursive: true }));

/** What pnpm tells its scripts would lead npm and Node back into the checkout. */
const env = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^(NODE_PATH|npm_(package|lifecycle)_.*)$/.test(name)),
);
// Some tests remove koffi, without which only WebGPU can open a GPU.
env.MILLRACE_GPU_API = "webgpu";

async function outputOf(cwd, command, ...args) {
  const { status, stdout, stderr } = await run(command, args, { cwd, env, timeout: INSTALL_TIMEOUT });
  expect(status, `${command} ${args.join(" ")}\n${stdout}${stderr}`).toBe(0);
  return stdout;
}

async function tarball() {
  const path = join(scratch, `millrace-${version}.tgz`);
  if (!existsSync(path)) await outputOf(ROOT, "npm", "pack", "--pack-destination", scratch);
  return path;
}

/** A repository of the working tree as it is now, committed or not, without anything built. */
async function gitUrl() {
  const repository = join(scratch, "repository");
  const listing = await outputOf(ROOT, "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard");
  for (const file of listing.split("\0").filter((path) => path && existsSync(join(ROOT, path)))) {
    cpSync(join(ROOT, file), join(repository, file));
  }
  const git = (...args) => outputOf(repository, "git", "-c", "user.name=test", "-c", "user.email=", ...args);
  await git("init");
  await git("add", ".");
  await git("commit", "--no-gpg-sign", "-m", "Snapshot");
  return `git+${pathToFileURL(repository).href}`;
}

describe.each([
  ["npm pack", tarball],
  ["a git URL", gitUrl],
])("installed from %s", (_, makeSource) => {
  // Paths become URLs on their way to worker threads, so this one needs escaping.
  const project = mkdtempSync(join(scratch, "my prójèct %20-"));
  const millrace = (...args) => outputOf(project, join(project, "node_modules/.bin/millrace"), ...args);
  const library = async (...gpus) => JSON.parse(await outputOf(project, process.execPath, "main.js", ...gpus));
  let typeCheck;

  beforeAll(async () => {
    cpSync(join(ROOT, "test/consumer"), project, { recursive: true });
    writeFileSync(join(project, "package.json"), '{ "type": "module", "private": true }');
    await outputOf(project, "npm", "install", "--no-audit", "--no-fund", await makeSource());
    typeCheck = await run(join(ROOT, "node_modules/.bin/tsc"), [], { cwd: project, env });
  }, INSTALL_TIMEOUT);

  test("its types check with no set-up, and catch misuse", () => {
    expect(typeCheck).toMatchObject({ status: 0, stdout: "" });
  });

  test("it exposes the graph schema and its version, and none of its insides", async () => {
    const require = createRequire(join(project, "main.js"));
    expect(require("millrace/graph.schema.json").properties).toHaveProperty("tasks");
    expect(() => require.resolve("millrace/dist/runtime/dist/engine.js")).toThrow('not defined by "exports"');
    expect(await millrace("--version")).toBe(`${version}\n`);
    expect(readdirSync(join(project, "node_modules/millrace"))).not.toContain("packages");
  });

  test("the benchmarks, which the command loads on demand, are there", async () => {
    expect(await millrace("bench", "--help")).toContain("--quick");
  });

  async function expectLibraryOnBoth() {
    const report = await library(String(fastWebGpu));
    expect(report).toMatchObject({ result: PRODUCT, busy: ["gpu0", "cpu"], misuse: "INVALID_ARGUMENT" });
    expect(report.adapters).toBe(allWebGpus.length);
    return report;
  }

  async function expectCommandOnBoth() {
    const out = mkdtempSync(join(project, "out-"));
    const report = JSON.parse(
      await millrace("run", "graph.json", "--gpus", String(fastWebGpu), "--out", out, "--json"),
    );
    expect(report.devices).toMatchObject([
      { id: "gpu0", tasks: 1 },
      { id: "cpu", tasks: 1 },
    ]);
    const values = Uint8Array.from(readFileSync(join(out, "y.npy")).subarray(-12));
    expect([...new Float32Array(values.buffer)]).toEqual([4, 9, 16]);
  }

  describeWebGpu("on CPU workers and a GPU", () => {
    test("the library runs a graph", expectLibraryOnBoth);

    test("the command runs a graph", expectCommandOnBoth);

    test("both still do without koffi, and the runtime says what is slower", async () => {
      rmSync(join(project, "node_modules/koffi"), { recursive: true });
      expect((await expectLibraryOnBoth()).warnings.join()).toContain("koffi");
      await expectCommandOnBoth();
    });
  });

  test("without the WebGPU binary the CPU does the work, and both say why", async () => {
    rmSync(join(project, "node_modules/webgpu/dist"), { recursive: true });
    const report = await library();
    expect(report).toMatchObject({ result: PRODUCT, busy: ["cpu"], adapters: 0 });
    expect(report.warnings.join()).toContain("The WebGPU binary did not load");
    expect(await millrace("devices")).toContain("The WebGPU binary did not load");
  });
});

describe("with a user's tools", () => {
  const project = mkdtempSync(join(scratch, "tools "));
  const node = (...args) => outputOf(project, process.execPath, ...args);
  const tool = (name, ...args) => outputOf(project, join(project, "node_modules/.bin", name), ...args);
  const bundle = (outfile, ...flags) =>
    tool("esbuild", "--bundle", "--platform=node", `--outfile=${outfile}`, ...flags);
  const reportIn = (output, name) => JSON.parse(output.match(new RegExp(`^${name}: (.*)`, "m"))[1]);
  const FORMATS = [
    ["esm", "mjs"],
    ["cjs", "cjs"],
  ];

  beforeAll(async () => {
    cpSync(join(ROOT, "test/consumer/tools"), project, { recursive: true });
    writeFileSync(join(project, "package.json"), '{ "type": "module", "private": true }');
    await outputOf(project, "npm", "install", "--no-audit", "--no-fund", "--prefer-offline", await tarball(), ...TOOLS);
  }, INSTALL_TIMEOUT);

  function expectModulesLoaded(output) {
    expect(reportIn(output, "typescript")).toEqual({ "erasable.ts": [2, 4], "erasable.js": [2, 4], "full.ts": [3, 6] });
  }

  /** `rewritten` is the tool's mark on the source, which shows that there was something to survive. */
  function expectInlineBodiesRan(output, rewritten) {
    const advice = expect.stringMatching(/is not defined.*cannot use outer variables.*as a parameter/);
    expect(reportIn(output, "inline")).toEqual({
      source: expect.stringMatching(rewritten),
      method: [4, 7],
      names: [7, 7],
      imports: [4, 4],
      outerVariable: advice,
      outerFunction: advice,
    });
  }

  test("TypeScript modules load under tsx", async () => {
    expectModulesLoaded(await tool("tsx", "typescript/main.ts"));
  });

  test("they load through tsx itself once workerImports registers it", async () => {
    const args = ["--import", "tsx", "typescript/main.ts", "./register-tsx.mjs"];
    const { stdout } = await run(process.execPath, args, { cwd: project, env: { ...env, JITI_DEBUG: "1" } });
    expectModulesLoaded(stdout);
    expect(stdout).not.toContain("[jiti]");
  });

  test("they load under vitest, whose coverage inline bodies survive", async () => {
    const output = await tool("vitest", "run", "vitest.test", "--coverage.enabled", "--coverage.provider=istanbul");
    expectModulesLoaded(output);
    expectInlineBodiesRan(output, /cov_/);
  });

  test("inline bodies survive nyc", async () => {
    expectInlineBodiesRan(await tool("nyc", process.execPath, "inline-main.mjs"), /cov_/);
  });

  test("inline bodies survive jest's coverage", async () => {
    const jest = ["node_modules/jest/bin/jest.js", "--coverage", "--no-cache", "jest.test"];
    expectInlineBodiesRan(await node("--experimental-vm-modules", ...jest), /cov_/);
  });

  test.each(FORMATS)("inline bodies survive --minify --keep-names, as %s", async (format, extension) => {
    const file = `minified.${extension}`;
    await bundle(file, "inline-main.mjs", `--format=${format}`, "--external:millrace", "--minify", "--keep-names");
    expectInlineBodiesRan(await node(file), /\b\w\(\w,"one"\)/);
  });

  describe.each(["millrace", "millrace/kernels"])("a bundle that swallowed %s", (entry) => {
    test.each(FORMATS)("says to mark it external, as %s", async (format, extension) => {
      writeFileSync(join(project, "entry.mjs"), `export * from "${entry}";`);
      await bundle(`swallowed.${extension}`, "entry.mjs", `--format=${format}`);
      const { status, stderr } = await run(process.execPath, [`swallowed.${extension}`], { cwd: project, env });
      expect(status).toBe(1);
      expect(stderr).toMatch(/^Error: millrace cannot be bundled.*--external:millrace/m);
    });
  });
});
