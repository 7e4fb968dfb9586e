import { expect, test } from "vitest";
import { checkCircles, checkDependencies, checkImports } from "../scripts/structure-rules.mjs";

function complaints(name, code) {
  return checkImports({ name: `@millrace/${name}`, dependencies: { zod: "^4" } }, "src/deep/file.ts", code);
}

test.each([
  ["memory", 'import { a } from "@millrace/devices";', "against the direction"],
  ["devices", 'import type {\n  A,\n  B,\n} from "@millrace/runtime";', "against the direction"],
  ["scheduler", 'import type { A } from "@millrace/devices";', "against the direction"],
  ["cli", 'import { a } from "@millrace/scheduler";', "against the direction"],
  ["runtime", 'import { a } from "@millrace/cluster";', "must be loaded with import()"],
  ["kernels", 'export * from "@millrace/memory";', "against the direction"],
  ["kernels", 'import { a } from "@millrace/runtime/engine";', "against the direction"],
  ["scheduler", 'const { a } = await import("@millrace/kernels");', "against the direction"],
  ["cli", 'import "@millrace/benchmarks";', "must be loaded with import()"],
  ["cli", 'import { a } from "../../../memory/dist/index.js";', "outside its src folder"],
  ["cli", 'import fc from "fast-check";', "not among its dependencies"],
])("%s may not say %s", (name, code, reason) => {
  expect(complaints(name, code)).toEqual([expect.stringContaining(reason)]);
});

test("imports in the right direction pass", () => {
  const code = `import { a } from "@millrace/library";
import type { B } from "@millrace/benchmarks";
import { z } from "zod/mini";
import fs from "node:fs";
import { c } from "../c.js";
await import("@millrace/benchmarks");`;
  expect(complaints("cli", code)).toEqual([]);
});

test("a circle of imports is named, even if it is closed by a type", () => {
  const sources = new Map([
    ["src/a.ts", 'import { b } from "./deep/b.js";\nimport { c } from "./c.js";'],
    ["src/deep/b.ts", 'export { c } from "../c.js";'],
    ["src/c.ts", 'import { z } from "zod";'],
  ]);
  expect(checkCircles({ name: "@millrace/base" }, sources)).toEqual([]);
  sources.set("src/c.ts", 'import type { A } from "./a.js";');
  expect(checkCircles({ name: "@millrace/base" }, sources)).toEqual([
    expect.stringContaining("src/a.ts → src/deep/b.ts → src/c.ts → src/a.ts"),
  ]);
});

test("the root lists exactly what the packages need", () => {
  const user = {
    name: "@millrace/cli",
    dependencies: { "@millrace/kernels": "workspace:*", zod: "^4" },
    devDependencies: { "@types/thing": "^1", "playwright-core": "^1" },
  };
  const root = { dependencies: { zod: "^4" }, devDependencies: { "@types/thing": "^1", vitest: "^4" } };
  expect(checkDependencies(root, [user])).toEqual([]);
  expect(checkDependencies({ dependencies: { zod: "^3", spare: "^1" } }, [user])).toEqual([
    expect.stringContaining('need "zod": "^4"'),
    expect.stringContaining('"spare", which no package uses'),
    expect.stringContaining('need "@types/thing": "^1"'),
  ]);
});
