// What build tools and loaders do to bodies. The package test runs the real tools.
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { createRuntime, defineKernel } from "@millrace/library";
import { describe, expect, onTestFinished, test } from "vitest";
import { blank, list, open, rejection, share, slot, temporaryFolder } from "./support.js";

const ONE_WORKER = { gpus: "none", workers: 1 };

function folderOf(files) {
  const folder = temporaryFolder();
  for (const [name, text] of Object.entries({ "package.json": '{ "type": "module" }', ...files })) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), text);
  }
  return folder;
}

/** What a body writes to a buffer of one element. */
async function valueOf(scope, cpu) {
  const x = blank(scope, 1);
  await scope.submit(defineKernel({ name: "body", buffers: { x: slot("write") }, cpu }), { x }).done;
  return (await list(scope, x))[0];
}

describe("a TypeScript module", () => {
  const newScope = share(ONE_WORKER);
  const load = (name, files) => valueOf(newScope(), { module: join(folderOf(files), name) });
  const SEVEN = { "seven.ts": "export const seven: number = 7; export interface Slots { x: Int32Array }" };
  const BODY = "export default ({ x }: Slots): unknown => x.fill(seven);";

  test.each([
    ["types alone", 'import { seven, type Slots } from "./seven.ts";'],
    ["an import by the built name", 'import { seven, type Slots } from "./seven.js";'],
    ["an import without an extension", 'import { seven, type Slots } from "./seven";'],
    ["a type imported as a value", 'import { seven, Slots } from "./seven.ts";'],
    ["a path from tsconfig.json", 'import { seven, type Slots } from "~/seven";'],
    ["an enum and an await", "enum Count { Seven = 7 }\nconst seven = await Count.Seven;"],
  ])("loads with %s", async (_, head) => {
    const tsconfig = '{ "compilerOptions": { "paths": { "~/*": ["./*"] } } }';
    expect(await load("body.ts", { ...SEVEN, "tsconfig.json": tsconfig, "body.ts": `${head}\n${BODY}` })).toBe(7);
  });

  test("is found by its built name, unless that file is there", async () => {
    const source = { "body.ts": `const seven = 7; ${BODY}` };
    expect(await load("body.js", source)).toBe(7);
    expect(await load("body.js", { ...source, "body.js": "export default ({ x }) => x.fill(8);" })).toBe(8);
  });

  test("loads from a JavaScript module", async () => {
    const body = 'import { seven } from "./seven.ts"; export default ({ x }) => x.fill(seven);';
    expect(await load("body.js", { ...SEVEN, "body.js": body })).toBe(7);
  });

  test("that was built as CommonJS keeps its default export", async () => {
    const body =
      'Object.defineProperty(exports, "__esModule", { value: true }); exports.default = ({ x }) => x.fill(7);';
    expect(await load("body.cjs", { "body.cjs": body })).toBe(7);
  });

  test("runs once for all of its kernels", async () => {
    const body = "enum E {}\nlet calls = 0; export const a = ({ x }) => x.fill(++calls); export const b = a;";
    const [scope, module] = [newScope(), join(folderOf({ "body.ts": body }), "body.ts")];
    expect([await valueOf(scope, { module, export: "a" }), await valueOf(scope, { module, export: "b" })]).toEqual([
      1, 2,
    ]);
  });

  test("keeps its line numbers", async () => {
    const body = 'enum E {\n  A,\n}\nexport default () => {\n  throw new Error("no");\n};';
    expect((await rejection(load("body.ts", { "body.ts": body }))).cause.stack).toContain("body.ts:5:");
  });

  test.each([
    ["is missing", {}, /Cannot find module.*body\.ts/],
    ["imports what is missing", { "body.ts": 'import "./absent.ts";' }, /Cannot find module.*absent\.ts/],
    ["does not parse", { "body.ts": "\nexport default (: number" }, /body\.ts:2/],
    ["throws as it loads", { "body.ts": 'throw new Error("not today");' }, /not today/],
    ["lacks the export", { "body.ts": "export const other: number = 1;" }, /no function "default"; it exports other/],
  ])("that %s fails its task with the reason", async (_, files, message) => {
    expect(await rejection(load("body.ts", files))).toMatchObject({
      code: "KERNEL_FAILED",
      message: expect.stringMatching(message),
    });
  });
});

describe("an inline body", () => {
  const newScope = share(ONE_WORKER);
  /** `outer` declares variables around the body, as the rest of a built file would. */
  const built = (outer, body) => valueOf(newScope(), new Function(`${outer}; return ${body}`)());
  const HELPER = 'var d=Object.defineProperty,n=(e,t)=>d(e,"name",{value:t,configurable:!0})';
  const MINIFIED = '({x})=>{let f=n(()=>{},"seven77");x.fill(f.name.length)}';

  test("runs without its coverage counters", async () => {
    expect(await built("", "({ x }) => { cov_1a().f[0]++; x.fill((cov_1a().b[1][0]++, 7)); }")).toBe(7);
  });

  test("may import under vitest", async () => {
    expect(await valueOf(newScope(), async ({ x }) => x.fill((await import("node:path")).sep.length))).toBe(1);
  });

  test("runs with the helper that keeps names, minified or not", async () => {
    expect(await built("", '({ x }) => x.fill(__name(() => 3, "a")() + __name2(() => 4, "b")())')).toBe(7);
    expect(await built(HELPER, MINIFIED)).toBe(7);
  });

  test.each([
    ["is called like that helper", "var n=(e,t)=>()=>e(t)", MINIFIED],
    ["hides that helper", HELPER, `(n=>${MINIFIED})((e,t)=>()=>e(t))`],
  ])("still cannot use an outer function that %s", async (_, outer, body) => {
    expect((await rejection(built(outer, body))).message).toMatch(/n is not defined.*outer variables.*parameter/);
  });

  test("that was compiled for an old target is told to raise it", async () => {
    const { message } = await rejection(built("", "({ x }) => __async(null, null, function* () {})"));
    expect(message).toMatch(/__async is not defined.*raise its target/);
  });
});

describe("workerImports", () => {
  const appending = (digit) => `await 0; globalThis.digits = 10 * (globalThis.digits ?? 0) + ${digit};`;
  const readDigits = ({ x }) => x.fill(globalThis.digits);

  test("load in order, from the working directory of the start, in a worker and in its replacement", async () => {
    const folder = folderOf({
      "node_modules/only-esm/package.json": '{ "type": "module", "exports": { "./setup": { "import": "./1.js" } } }',
      "node_modules/only-esm/1.js": appending(1),
      "2 #%.js": appending(2),
      "3.js": appending(3),
      "4.ts": `enum E {} ${appending(4)}`,
    });
    const before = process.cwd();
    onTestFinished(() => process.chdir(before));
    process.chdir(folder);
    const workerImports = ["only-esm/setup", "./2 #%.js", join(folder, "3.js"), pathToFileURL("4.ts"), "node:os"];
    const runtime = await open({ ...ONE_WORKER, workerImports });
    process.chdir(before);
    expect(await valueOf(runtime, readDigits)).toBe(1234);
    expect(await rejection(valueOf(runtime, () => process.exit(1)))).toMatchObject({ code: "WORKER_CRASHED" });
    expect(await valueOf(runtime, readDigits)).toBe(1234);
    expect(globalThis.digits).toBeUndefined();
  });

  test("may register a loader, which then loads the kernels' modules", async () => {
    const folder = folderOf({
      "register.js": 'import { register } from "node:module"; register("./hooks.js", import.meta.url);',
      "hooks.js": `export const load = (url, context, next) => url.endsWith(".ts")
        ? { format: "module", source: "export default ({ x }) => x.fill(8)", shortCircuit: true } : next(url, context);`,
      "body.ts": "export default ({ x }) => x.fill(7);",
    });
    const runtime = await open({ ...ONE_WORKER, workerImports: [join(folder, "register.js")] });
    expect(await valueOf(runtime, { module: join(folder, "body.ts") })).toBe(8);
  });

  test.each([
    ["tsx", "INVALID_ARGUMENT", /workerImports must be a list of modules, not "tsx"/],
    [["node:os", 3], "INVALID_ARGUMENT", /workerImports\[1\] must be a package name, a path or a URL, not 3/],
    [[""], "INVALID_ARGUMENT", /workerImports\[0\] must be/],
    [["no-such-loader"], "INVALID_ARGUMENT", /workerImports\[0\] is "no-such-loader", but no such package/],
    [["./absent.js"], "WORKER_CRASHED", /cannot import file:.*absent\.js: Cannot find module/],
    [["data:text/javascript,throw Error(404+1)"], "WORKER_CRASHED", /cannot import data:.*: 405/],
  ])("%j is refused with the reason", async (workerImports, code, message) => {
    const error = await rejection(createRuntime({ ...ONE_WORKER, workerImports }));
    expect(error).toMatchObject({ code, message: expect.stringMatching(message) });
  });
});
