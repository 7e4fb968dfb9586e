// Says why the WebGPU binary did not load. What it needs was read from the binaries of `webgpu` 0.6.2.

export type System = Pick<NodeJS.Process, "platform" | "arch">;

const NEEDS: Partial<Record<NodeJS.Platform, string>> = {
  darwin: "It needs macOS 15 or later, and is built for macOS 26: update macOS.",
  win32:
    "It needs the latest Microsoft Visual C++ Redistributable (winget install Microsoft.VCRedist.2015+.ARCH), " +
    "and a program called node.exe to run in.",
  linux:
    "It needs glibc 2.34 and GCC 12's libstdc++, or later: use a system or container such as Debian 12 or " +
    "Ubuntu 22.04, and not Alpine.",
};

const OLD_LIBSTDCXX =
  "It needs GCC 12's libstdc++ (GLIBCXX_3.4.30), which RHEL 9 lacks. Install a newer one, such as conda-forge's " +
  "libstdcxx, and name its libstdc++.so.6 in LD_PRELOAD; or use a container such as Debian 12.";

function fixFor(message: string, { platform, arch }: System): string {
  const needs = NEEDS[platform];
  if (!needs || !["x64", "arm64"].includes(arch)) {
    return `There is none for ${platform} on ${arch}, only for Linux, macOS and Windows on x64 and arm64.`;
  }
  // Node's words for a missing file. Windows says "The specified module could not be found" of a missing library.
  if (/Cannot find (module|package)/.test(message)) return "A file is missing: reinstall the webgpu package.";
  // The loader names only the first version that it misses, so an old glibc may still show once this is mended.
  if (/GLIBCXX_|CXXABI_/.test(message)) return OLD_LIBSTDCXX;
  return needs.replace("ARCH", arch);
}

export function explainLoadError(message: string, system: System): string {
  const [cause] = message.trim().split(/\.?\r?\n|\.$/);
  return `The WebGPU binary did not load: ${cause}. ${fixFor(message, system)}`;
}
