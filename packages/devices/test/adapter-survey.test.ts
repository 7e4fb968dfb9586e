import { describe, expect, test } from "vitest";
import { explainSurvey } from "../src/webgpu/adapters/problems.js";
import { surveyAdapters } from "../src/webgpu/adapters/survey.js";

const NVIDIA = 0x10de;

function card(name, bus, more = {}) {
  const pciAddress = `0000:${bus.toString(16).padStart(2, "0")}:00.0`;
  const facts = { kind: "discrete", vendorId: NVIDIA, deviceId: name.length, memoryBytes: bus * 2 ** 30 };
  return { name, pciAddress, uuid: `uuid-${bus}`, vendor: "nvidia", driver: "NVIDIA: 580", ...facts, ...more };
}

const lavapipe = card("llvmpipe (LLVM 23)", 0, {
  kind: "software",
  vendor: "mesa",
  vendorId: 0x10005,
  pciAddress: undefined,
});

/**
 * A machine that behaves as Dawn, the Vulkan loader and Mesa's layer do: the first name that contains the one asked for
 * wins, and a tag that matches nothing leaves the default. `layer` is "new", "old" (no "!" after a tag) or "none".
 */
function machine(
  cards,
  { koffi = true, layer = "new", loaderSorts = true, direct3d = false, backends = ["vulkan"], bus = cards } = {},
) {
  function visible({ DRI_PRIME = "", VK_LOADER_DEVICE_SELECT, MESA_VK_DEVICE_SELECT_FORCE_DEFAULT_DEVICE: force }) {
    const bang = layer === "new" && DRI_PRIME.endsWith("!");
    const tag = bang ? DRI_PRIME.slice(0, -1) : DRI_PRIME;
    const first =
      cards.find((c) => layer !== "none" && tag === `pci-${c.pciAddress?.replaceAll(/[:.]/g, "_")}`) ??
      cards.find(
        (c) => loaderSorts && VK_LOADER_DEVICE_SELECT === `0x${c.vendorId.toString(16)}:0x${c.deviceId.toString(16)}`,
      ) ??
      cards[0];
    if (layer !== "none" && (bang || force)) return [first];
    return cards.toSorted((a, b) => Number(b === first) - Number(a === first));
  }
  const open = ({ name, environment }) => visible(environment).find((c) => !c.refused && c.name.includes(name));
  const platform = {
    listNames: async () =>
      backends.flatMap((backend) => cards.filter((c) => !c.refused).map(({ name }) => ({ backend, name }))),
    listVulkan: (environment) => (koffi ? visible(environment) : undefined),
    listDirect3d: () => (direct3d ? cards : []),
    listPci: () => bus.filter((c) => c.pciAddress).map((c) => ({ ...c, address: c.pciAddress })),
    async inspect(selector) {
      const opened = open(selector);
      if (!opened) return undefined;
      const { vendor, driver, kind } = opened;
      const name = opened.name.toLowerCase().replaceAll(/\W+/g, "-");
      return { name, vendor, driver, isFallback: kind === "software", limits: {}, features: [] };
    },
  };
  return async (context = {}) => {
    const survey = await surveyAdapters(platform);
    const koffiProblem = koffi ? undefined : "not installed";
    const problems = explainSurvey(survey, { platform: "linux", driverOutput: "", koffiProblem, ...context });
    return { adapters: survey.adapters, opened: survey.adapters.map(({ selector }) => open(selector)), problems };
  };
}

test("lists hardware first, with what Vulkan knows of it", async () => {
  const integrated = card("Intel UHD", 1, { kind: "integrated", vendor: "intel", vendorId: 0x8086 });
  const { adapters, problems } = await machine([lavapipe, integrated, card("RTX 4090", 3)])();
  expect(adapters).toMatchObject([
    { index: 0, name: "RTX 4090", kind: "discrete", pciAddress: "0000:03:00.0", memoryBytes: 3 * 2 ** 30 },
    { index: 1, name: "Intel UHD", kind: "integrated" },
    { index: 2, name: lavapipe.name, kind: "software" },
  ]);
  expect(problems).toEqual([]);
});

describe("names that contain each other", () => {
  const cards = [card("RTX 4070 Ti", 2), card("RTX 4070", 1)];

  test.each([{}, { layer: "none" }, { loaderSorts: false }, { koffi: false, layer: "none" }])(
    "each open their own card with %j",
    async (options) => {
      const { adapters, opened, problems } = await machine(cards, options)();
      expect(adapters.map(({ name }) => name)).toEqual(["RTX 4070", "RTX 4070 Ti"]);
      expect(opened).toEqual([cards[1], cards[0]]);
      expect(problems).toEqual([]);
    },
  );

  test("leave out the one that nothing can reach, and say so", async () => {
    const { opened, problems } = await machine(cards, { layer: "none", loaderSorts: false })();
    expect(opened).toEqual([cards[0]]);
    expect(problems).toEqual([expect.stringMatching(/"RTX 4070" is left out.*device-select layer/)]);
  });
});

describe("eight identical cards", () => {
  const cards = [0x18, 0x2a, 0x3a, 0x5d, 0x9a, 0xab, 0xba, 0xdb].map((bus) => card("NVIDIA H100", bus));

  test.each(["new", "old"])("are told apart by address with the %s layer", async (layer) => {
    const { adapters, opened, problems } = await machine(cards.toReversed(), { layer })();
    expect(opened).toEqual(cards);
    expect(adapters.map(({ pciAddress }) => pciAddress)).toEqual(cards.map(({ pciAddress }) => pciAddress));
    expect(adapters.map(({ selector }) => selector.soleAddress)).toEqual(cards.map(({ pciAddress }) => pciAddress));
    expect(problems).toEqual([]);
  });

  test.each([
    [{ layer: "none" }, {}, /needs Mesa's device-select layer/],
    [{ koffi: false }, {}, /needs the optional package koffi \(not installed\)/],
    [{ koffi: false, backends: ["d3d12"] }, { platform: "win32" }, /Only on Linux/],
  ])("count as one where the choice cannot be checked: %j", async (options, context, fix) => {
    const { adapters, problems } = await machine(cards, options)(context);
    expect(adapters).toMatchObject([{ name: "NVIDIA H100", pciAddress: undefined }]);
    expect(problems).toEqual([expect.stringContaining('8 adapters are called "NVIDIA H100", and only 1 can be used')]);
    expect(problems[0]).toMatch(fix);
  });
});

describe("one card counts once", () => {
  const radv = card("Radeon RX 7900 (RADV)", 3, { vendor: "amd", vendorId: 0x1002, driver: "radv: Mesa 25" });
  const amdvlk = { ...radv, name: "Radeon RX 7900 XTX", driver: "AMD open-source driver: 2025" };

  test("when its driver is installed twice", async () => {
    const { adapters, problems } = await machine([card("NVIDIA H100", 1), card("NVIDIA H100", 1)])();
    expect(adapters).toMatchObject([{ pciAddress: "0000:01:00.0", selector: { environment: {} } }]);
    expect(problems).toEqual([]);
  });

  test.each([true, false])("when two drivers offer it, koffi: %s", async (koffi) => {
    const { opened, problems } = await machine([radv, amdvlk], { koffi })();
    expect(opened).toEqual([radv]);
    expect(problems).toEqual(koffi ? [] : [expect.stringContaining("through a second driver")]);
  });

  test("when two backends show it", async () => {
    const { adapters } = await machine([radv], { koffi: false, backends: ["null", "d3d11", "d3d12"] })();
    expect(adapters).toMatchObject([{ backend: "d3d12", kind: "unknown" }]);
  });
});

describe("without Vulkan", () => {
  const intel = card("Intel(R) UHD Graphics 770", 1, { kind: "integrated", vendor: "intel" });
  const rtx = card("NVIDIA GeForce RTX 4090", 24);
  const warp = card("Microsoft Basic Render Driver", 2, { kind: "software", vendor: "microsoft" });
  const windows = { koffi: false, backends: ["vulkan", "d3d11", "d3d12"], bus: [] };

  test("Windows gives kinds and memory, and Direct3D 12 is preferred", async () => {
    const { adapters, problems } = await machine([warp, intel, rtx], { ...windows, direct3d: true })({
      platform: "win32",
    });
    expect(adapters).toMatchObject([
      { index: 0, name: rtx.name, kind: "discrete", backend: "d3d12", memoryBytes: 24 * 2 ** 30 },
      { index: 1, name: intel.name, kind: "integrated" },
      { index: 2, name: warp.name, kind: "software" },
    ]);
    expect(problems).toEqual([]);
  });

  test("Dawn's order holds where Windows cannot be asked", async () => {
    const { adapters } = await machine([rtx, intel, warp], windows)();
    expect(adapters).toMatchObject([
      { name: rtx.name, kind: "unknown", memoryBytes: undefined },
      { name: intel.name, kind: "unknown" },
      { name: warp.name, kind: "software" },
    ]);
  });

  test.each([
    ["apple", "integrated"],
    ["intel", "integrated"],
    ["amd", "discrete"],
  ])("a Mac's GPU from %s is %s", async (vendor, kind) => {
    const { adapters } = await machine([card("GPU", 1, { vendor })], { koffi: false, backends: ["metal"], bus: [] })();
    expect(adapters).toMatchObject([{ kind, backend: "metal" }]);
  });

  test.each([
    ["win32", /update the graphics driver/],
    ["darwin", /Metal offers no GPU/],
  ])("%s is not told to mend Vulkan", async (platform, fix) => {
    const driverOutput = "Warning: Couldn't load Vulkan\r\nWarning: Too old.\r\n - While initializing adapter\r\n";
    const { problems } = await machine([], windows)({ platform, driverOutput });
    expect(problems).toEqual([expect.stringMatching(fix)]);
  });
});

test("the Null backend is no adapter", async () => {
  const { adapters } = await machine([card("Null backend", 1)], { koffi: false, backends: ["null"], bus: [] })();
  expect(adapters).toEqual([]);
});

describe("problems come with their fix", () => {
  const driverOutput =
    "Warning: maxDynamicUniformBuffersPerPipelineLayout artificially reduced from 507904 to 16.\n" +
    "Warning: Vulkan shaderUniform*ArrayDynamicIndexing required.\n" +
    " - While initializing adapter (backend=BackendType::Vulkan)\n";

  test.each([true, false])("a refused driver, koffi: %s", async (koffi) => {
    const { adapters, problems } = await machine([{ ...lavapipe, refused: true }], { koffi })({ driverOutput });
    expect(adapters).toEqual([]);
    expect(problems).toEqual([
      expect.stringMatching(/refused .* \(Vulkan shaderUniform\*ArrayDynamicIndexing required\)\..*mesa-lavapipe/),
    ]);
  });

  test("a missing loader", async () => {
    const { problems } = await machine([], { koffi: false })({
      driverOutput: "Warning: Couldn't load Vulkan: not found",
    });
    expect(problems).toEqual([expect.stringContaining("libvulkan1")]);
  });

  test("cards on the bus that no driver serves", async () => {
    const { problems } = await machine([lavapipe], { bus: [card("H100", 1), card("H100", 2)] })();
    expect(problems).toEqual([expect.stringMatching(/NVIDIA card at 0000:01:00.0 .*NVIDIA_DRIVER_CAPABILITIES/)]);
  });

  test("no driver at all", async () => {
    const { problems } = await machine([])({ driverOverride: "VK_DRIVER_FILES" });
    expect(problems).toEqual([expect.stringMatching(/No Vulkan driver found a device.*VK_DRIVER_FILES is set/)]);
  });
});
