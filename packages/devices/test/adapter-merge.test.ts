import { describe, expect, test } from "vitest";
import { cudaAlone, mergeFindings } from "../src/adapters/merge.js";
import { Status } from "../src/cuda/driver.js";

const [NVIDIA, INTEL] = [{ vendorId: 0x10de }, { vendorId: 0x8086 }];
const place = (bus) => ({ uuid: `GPU-${bus}${bus}`, pciAddress: `0000:0${bus}:00.0` });
const UNPLACED = { uuid: undefined, pciAddress: undefined };

function card(bus, more) {
  return { name: "NVIDIA H100", ...place(bus), memoryBytes: 80e9, isIntegrated: false, capability: 90, ...more };
}

function adapter(bus, more) {
  const facts = { kind: "discrete", api: "webgpu", vendor: "nvidia", memoryBytes: 79e9, selector: { bus } };
  return { name: "NVIDIA H100", ...place(bus), ...facts, ...more };
}

const lavapipe = adapter(0, { name: "llvmpipe", kind: "software", vendor: "mesa", ...UNPLACED });
const offers = (cards, version = 12_040) => ({
  report: { version, cards: cards.map((one, ordinal) => ({ ordinal, ...one })) },
});
const fails = (status, more) => ({ report: { error: "it went wrong", status, ...more } });
const sees = (adapters, omissions = []) => ({
  report: { survey: { adapters, omissions, askedVulkan: true } },
  driverOutput: "",
});
const noVulkanDriver = (vendor) => ({ reason: "no-driver", vendor, card: { address: "here" } });

/** Each adapter is given as its index, its API, its bus, and the bus that its selector opens. */
function merge(cuda, webGpu, { api = "auto", pci = [NVIDIA], visibleDevices } = {}) {
  const { adapters, problems } = mergeFindings({ cuda, webGpu, pci, visibleDevices }, api);
  const brief = adapters.map(
    (one) => `${one.index} ${one.api} ${one.pciAddress?.[6] ?? "-"} ${one.selector?.bus ?? "-"}`,
  );
  return { adapters, brief, problems };
}

describe("a card stands once", () => {
  test("in order of address, whatever its ordinal, with CUDA's facts and WebGPU's selector", () => {
    const { adapters, brief, problems } = merge(offers([card(2), card(1)]), sees([adapter(1), adapter(2), lavapipe]));
    expect(brief).toEqual(["0 cuda 1 1", "1 cuda 2 2", "2 webgpu - 0"]);
    expect(adapters[0]).toMatchObject({ ordinal: 1, uuid: "GPU-11", memoryBytes: 80e9, driver: "CUDA 12.4" });
    expect(problems).toEqual([]);
  });

  test.each([{ uuid: "other" }, { pciAddress: undefined, name: "other" }, UNPLACED])("when WebGPU has %j", (facts) => {
    expect(merge(offers([card(1)]), sees([adapter(1, facts)])).brief).toEqual(["0 cuda 1 1"]);
  });

  test("when WebGPU cannot tell identical cards apart", () => {
    const webGpu = sees([adapter(1, UNPLACED)], [{ reason: "identical", name: "NVIDIA H100", seen: 2, usable: 1 }]);
    expect(merge(offers([card(1), card(2)]), webGpu)).toMatchObject({
      brief: ["0 cuda 1 -", "1 cuda 2 -"],
      problems: [],
    });
  });

  test("when WebGPU knows neither its place nor its name", () => {
    const webGpu = sees([adapter(1, { ...UNPLACED, name: "Direct3D12 (H100)" })]);
    expect(merge(offers([card(1)]), webGpu).brief).toEqual(["0 cuda 1 -"]);
  });

  test("as its MIG instances", () => {
    const instances = ["MIG-1", "MIG-2"].map((uuid) => card(1, { uuid, name: "NVIDIA H100 MIG 1g.10gb" }));
    expect(merge(offers(instances), sees([adapter(1)])).brief).toEqual(["0 cuda 1 -", "1 cuda 1 -"]);
  });

  test("at the index that WebGPU gives it, where that knows no kinds", () => {
    const unknown = { ...UNPLACED, kind: "unknown" };
    const webGpu = sees([adapter(5, { ...unknown, name: "Intel UHD", vendor: "intel" }), adapter(1, unknown)]);
    expect(merge(offers([card(1)]), webGpu).brief).toEqual(["0 webgpu - 5", "1 cuda 1 1"]);
    expect(merge(offers([card(1)]), webGpu, { api: "cuda" }).brief).toEqual(["1 cuda 1 1"]);
  });
});

describe("a card that CUDA_VISIBLE_DEVICES hides does not come back", () => {
  const both = sees([adapter(1), adapter(2), lavapipe]);

  test.each([
    ["1", offers([card(2)]), ["0 cuda 2 2", "1 webgpu - 0"]],
    ["1", offers([card(2)], 10_020), ["0 webgpu 2 2", "1 webgpu - 0"]],
    ["", fails(Status.NO_DEVICE), ["0 webgpu - 0"]],
    ["1", fails(Status.NOT_FOUND), ["0 webgpu 2 2", "1 webgpu - 0"]],
    ["GPU-1,7,1", { failure: "crashed" }, ["0 webgpu 1 1", "1 webgpu - 0"]],
    ["", fails(Status.NOT_FOUND), ["0 webgpu - 0"]],
    ["-1", fails(Status.NOT_FOUND), ["0 webgpu - 0"]],
  ])("with %j, case %#", (visibleDevices, cuda, brief) => {
    expect(merge(cuda, both, { visibleDevices }).brief).toEqual(brief);
  });
});

describe("problems", () => {
  test.each([
    [fails(Status.NOT_FOUND), /needs NVIDIA's driver.*Install/],
    [fails(Status.NOT_FOUND, { koffiProblem: "absent" }), /needs the optional package koffi.*absent/],
    [fails(Status.NO_DEVICE), /found no card.*nvidia-smi/],
    [fails(803), /did not start: it went wrong.*reboot/],
    [offers([card(1)], 10_020), /offers CUDA 10\.2, and CUDA 11\.0 is needed.*450/],
    [offers([card(1, { capability: 52 })]), /capability 5\.2.*needs 6\.0.*WebGPU/],
    [{ failure: "crashed with SIGSEGV" }, /CUDA cards crashed with SIGSEGV/],
  ])("leave the card to WebGPU, and say why: %#", (cuda, text) => {
    const problems = [expect.stringMatching(text)];
    expect(merge(cuda, sees([adapter(1)]))).toMatchObject({ brief: ["0 webgpu 1 1"], problems });
    expect(merge(cuda, sees([adapter(1)]), { api: "cuda" })).toMatchObject({ brief: [], problems });
  });

  test.each([Status.NOT_FOUND, Status.NO_DEVICE, 999])("leave CUDA out where NVIDIA has no card: %i", (status) => {
    expect(merge(fails(status), sees([lavapipe]), { pci: [INTEL] }).problems).toEqual([]);
  });

  test.each([
    sees([], [noVulkanDriver("nvidia"), { reason: "refused", name: "llvmpipe" }]),
    sees([]),
    { report: { loadError: "no Dawn" } },
  ])("leave Vulkan out where CUDA opens every card: %#", (webGpu) => {
    expect(merge(offers([card(1)]), webGpu)).toMatchObject({ brief: ["0 cuda 1 -"], problems: [] });
  });

  test("still name another vendor's card", () => {
    const webGpu = sees([], [noVulkanDriver("nvidia"), noVulkanDriver("intel")]);
    expect(merge(offers([card(1)]), webGpu, { pci: [NVIDIA, INTEL] }).problems).toEqual([
      expect.stringContaining("INTEL card"),
    ]);
  });

  test("name a search by WebGPU that failed, which hides no CUDA card", () => {
    expect(merge(offers([card(1)]), { failure: "did not end" })).toMatchObject({
      brief: ["0 cuda 1 -"],
      problems: [expect.stringContaining("WebGPU adapters did not end")],
    });
  });
});

describe("WebGPU need not be asked", () => {
  const pci = [1, 2].map((bus) => ({ ...NVIDIA, address: place(bus).pciAddress }));

  test("when CUDA opens every card, or every card that is left visible", () => {
    const cuda = offers([card(2), card(1)]);
    expect(cudaAlone({ cuda, pci })).toEqual(mergeFindings({ cuda, pci, webGpu: sees([]) }, "auto"));
    expect(cudaAlone({ cuda: offers([card(2)]), pci, visibleDevices: "1" }).adapters).toHaveLength(1);
  });

  test.each([
    ["misses a card", offers([card(2)])],
    ["finds one too old", offers([card(1), card(2, { capability: 52 })])],
    ["does not start", fails(Status.NOT_FOUND)],
  ])("but must be when CUDA %s", (_, cuda) => {
    expect(cudaAlone({ cuda, pci })).toBeUndefined();
  });
});
