import { join } from "node:path";
import { afterEach, expect, test, vi } from "vitest";
import { cacheFolder } from "../src/cache-folder.js";
import { describeCard } from "../src/webgpu/adapters/direct3d.js";
import { explainLoadError } from "../src/webgpu/adapters/load-problem.js";

const GIB = 2 ** 30;

afterEach(() => {
  vi.unstubAllEnvs();
  vi.restoreAllMocks();
});

test.each([
  ["win32", "x64", "The specified module could not be found.\r\ndawn.node", /found\. It needs.*VCRedist\.2015\+\.x64/],
  ["win32", "arm64", "The specified procedure could not be found.", /found\. It needs.*VCRedist\.2015\+\.arm64/],
  ["darwin", "arm64", "dlopen(dawn.node): Symbol not found: _OBJC_CLASS_$_MTLLogStateDescriptor", /macOS 15 or later/],
  ["linux", "x64", "libstdc++.so.6: version `GLIBCXX_3.4.30' not found", /RHEL 9 lacks.*LD_PRELOAD/],
  ["linux", "x64", "libc.so.6: version `GLIBC_2.34' not found", /glibc 2\.34.*Debian 12/],
  ["linux", "x64", "Error loading shared library ld-linux-x86-64.so.2", /not Alpine/],
  ["linux", "ppc64", "Cannot find module 'linux-ppc64/dawn.node'", /none for linux on ppc64/],
  ["freebsd", "x64", "Cannot find module 'freebsd-x64/dawn.node'", /none for freebsd on x64/],
])("on %s %s, a binary that fails with %j gets its own fix", (platform, arch, message, fix) => {
  const explanation = explainLoadError(message, { platform, arch });
  expect(explanation).toMatch(fix);
  expect(explanation).not.toMatch(/reinstall|[\r\n]/);
});

test("only a missing file calls for reinstalling", () => {
  expect(explainLoadError("Cannot find module 'dawn.node'\nRequire stack:", { platform: "win32", arch: "x64" })).toBe(
    "The WebGPU binary did not load: Cannot find module 'dawn.node'. A file is missing: reinstall the webgpu package.",
  );
});

function adapterDescription(name, dedicated, flags) {
  const bytes = Buffer.alloc(312);
  bytes.write(`${name}\0stale`, "utf16le");
  bytes.writeBigUInt64LE(BigInt(dedicated * GIB), 272);
  bytes.writeBigUInt64LE(BigInt(16 * GIB), 288);
  bytes.writeUInt32LE(flags, 304);
  return bytes;
}

test.each([
  ["NVIDIA GeForce RTX 4090", 24, 0, false, "discrete", 24],
  ["AMD Radeon™ 780M", 4, 0, true, "integrated", 20],
  ["Microsoft Basic Render Driver", 0, 2, true, "software", 16],
  ["A card without Direct3D 12", 1, 0, undefined, "unknown", 1],
])("DXGI's description of %s is read", (name, dedicated, flags, isUnified, kind, memory) => {
  const card = describeCard(adapterDescription(name, dedicated, flags), isUnified);
  expect(card).toEqual({ name, kind, memoryBytes: memory * GIB });
});

test.each([
  ["darwin", join("Library", "Caches", "millrace")],
  ["win32", join("millrace", "Cache")],
  ["linux", join(".cache", "millrace")],
])("on %s, XDG_CACHE_HOME replaces the system's cache folder", (platform, usual) => {
  vi.spyOn(process, "platform", "get").mockReturnValue(platform);
  vi.stubEnv("XDG_CACHE_HOME", "elsewhere");
  expect(cacheFolder()).toBe(join("elsewhere", "millrace"));
  vi.stubEnv("XDG_CACHE_HOME", "");
  expect(cacheFolder().slice(-usual.length)).toBe(usual);
});
