packages:
  - packages/*
  - benchmarks

verifyDepsBeforeRun: install

# Each ships its binary in the package, so no install script needs to run.
allowBuilds:
  esbuild: false
  koffi: false
  webgpu: false
