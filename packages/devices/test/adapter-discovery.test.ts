import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { afterAll, describe, expect, test } from "vitest";
import { allWebGpus, describeWebGpu } from "../../../test/support/gpu.js";
import { oneAtATime } from "../src/webgpu/adapters/lifecycle-lock.js";
import { listAdapters } from "../src/adapters/list-adapters.js";
import { webGpuAdapters } from "../src/adapters/merge.js";
import { runProbe } from "../src/adapters/run-probe.js";

const folder = mkdtempSync(join(tmpdir(), "millrace-adapters-"));
afterAll(() => rmSync(folder, { recursive: true }));
const onLinux = process.platform === "linux";

function script(name, source) {
  writeFileSync(join(folder, name), source);
  return pathToFileURL(join(folder, name));
}

/** Runs `body` in a new process, where `listAdapters` and `openAdapter` are in scope. */
function run(body, env = {}) {
  const program = `
    import { listAdapters } from "${new URL("../dist/adapters/list-adapters.js", import.meta.url).href}";
    import { openAdapter } from "${new URL("../dist/webgpu/adapters/open-adapter.js", import.meta.url).href}";
    const print = (value) => console.log(JSON.stringify(value));
    ${body}`;
  const options = { env: { ...process.env, MILLRACE_GPU_API: "webgpu", ...env }, encoding: "utf8", timeout: 50_000 };
  const { status, stdout, stderr } = spawnSync(process.execPath, ["--input-type=module", "-e", program], options);
  return { status, stderr, printed: stdout && JSON.parse(stdout) };
}

describeWebGpu("real adapters", () => {
  test("are listed once, with limits and features, and without loading Dawn here", async () => {
    const listing = await listAdapters("webgpu");
    expect(listing.adapters.map(({ index }) => index)).toEqual(allWebGpus);
    for (const adapter of listing.adapters) {
      expect(adapter.limits.maxStorageBufferBindingSize).toBeGreaterThanOrEqual(2 ** 27);
      expect(adapter.features).toContain("core-features-and-limits");
      if (onLinux) expect(adapter.memoryBytes).toBeGreaterThan(2 ** 27);
    }
    expect(await listAdapters("webgpu")).toBe(listing);
    expect(process.report.getReport().sharedObjects.join()).not.toContain("dawn.node");
  });

  test.each(["", "1"])("each open as themselves, with MILLRACE_NO_KOFFI=%j", async (MILLRACE_NO_KOFFI) => {
    const { status, printed } = run(
      `const drivers = [];
       for (const info of (await listAdapters()).adapters) drivers.push((await openAdapter(info)).adapter.info.description);
       print(drivers);`,
      { MILLRACE_NO_KOFFI },
    );
    expect(status).toBe(0);
    const { adapters } = await listAdapters("webgpu");
    expect(new Set(printed)).toEqual(new Set(adapters.map(({ driver }) => driver ?? "")));
  });

  test.runIf(onLinux).each([undefined, "/no/such/folder"])(
    "open in silence and leave the environment as it was, with XDG_RUNTIME_DIR=%s",
    (XDG_RUNTIME_DIR) => {
      const result = run(
        `await openAdapter((await listAdapters()).adapters[0]); print({ after: process.env.XDG_RUNTIME_DIR });`,
        { XDG_RUNTIME_DIR },
      );
      expect(result).toEqual({ status: 0, stderr: "", printed: { after: XDG_RUNTIME_DIR } });
    },
  );

  test("refuse to pass for another adapter, a missing one, or another card", () => {
    const { printed } = run(`
      const [info] = (await listAdapters()).adapters;
      const attempt = (name, selector) =>
        openAdapter({ ...info, name, selector: { ...info.selector, ...selector } }).catch((e) => e.code + ": " + e.message);
      const prefix = info.name.slice(0, 4);
      print([
        await attempt(prefix, { name: prefix }),
        await attempt("Gone", { name: "Gone" }),
        await attempt(info.name, { soleAddress: "ffff:ff:00.0", environment: { DRI_PRIME: "pci-ffff_ff_00_0!" } }),
      ]);`);
    expect(printed).toEqual([
      expect.stringMatching(/^NO_DEVICE: .* in its place/),
      expect.stringMatching(/^NO_DEVICE: .*no longer offers it/),
      expect.stringMatching(/^NO_DEVICE: .*ffff:ff:00.0 could not be told from its twins/),
    ]);
  });

  test.runIf(process.env.VK_DRIVER_FILES)("count once when their drivers are installed twice", () => {
    const VK_DRIVER_FILES = `${process.env.VK_DRIVER_FILES}:${process.env.VK_DRIVER_FILES}`;
    expect(run("print((await listAdapters()).adapters.length)", { VK_DRIVER_FILES }).printed).toBe(allWebGpus.length);
  });
});

describe("discovery", () => {
  test.runIf(onLinux)("explains a machine without drivers, and prints nothing", () => {
    const { printed, stderr } = run("print(await listAdapters())", { VK_DRIVER_FILES: join(folder, "none.json") });
    expect(printed).toEqual({ adapters: [], problems: expect.arrayContaining([expect.stringContaining("Install")]) });
    expect(stderr).toBe("");
  });

  test("explains a binary that will not load", () => {
    const { printed } = run("print(await listAdapters())", { NODE_OPTIONS: "--no-addons" });
    expect(printed).toEqual({ adapters: [], problems: [expect.stringMatching(/binary did not load.*glibc 2\.34/)] });
  });

  test("survives a driver that crashes", async () => {
    const crash = script("crash.mjs", `console.error("bad driver"); process.exit(9);`);
    expect(webGpuAdapters(await runProbe(crash, 50_000))).toEqual({
      adapters: [],
      problems: [expect.stringMatching(/crashed with status 9.*\(bad driver\)/)],
    });
  });

  test("gives up on a driver that hangs", async () => {
    const hang = script("hang.mjs", "Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);");
    expect(webGpuAdapters(await runProbe(hang, 100)).problems).toEqual([
      expect.stringContaining("did not end within 0.1 s"),
    ]);
  });

  test("lets the process exit meanwhile, with its own status", () => {
    expect(run("listAdapters(); setImmediate(() => process.exit(7));")).toEqual({ status: 7, stderr: "", printed: "" });
  });
});

test("oneAtATime starts work only after the work before it, even if that failed", async () => {
  const order = [];
  const first = oneAtATime(async () => {
    await new Promise(setImmediate);
    order.push("first");
    throw new Error("no device");
  });
  const second = oneAtATime(async () => order.push("second"));
  await expect(first).rejects.toThrow("no device");
  await second;
  expect(order).toEqual(["first", "second"]);
});
