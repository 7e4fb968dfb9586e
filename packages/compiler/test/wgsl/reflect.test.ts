import { expect, test } from "vitest";
import { reflect } from "../../src/index.js";

const SOURCE = `enable f16;
const FIRST = 2;
struct Box { size: vec3f, turn: mat2x2h }
struct Settings { count: u32, box: Box, steps: array<i32, 2> }
struct Tally { total: atomic<u32>, values: array<vec2f> }
@group(0) @binding( FIRST + 1 ) var<uniform> settings: Settings;
@binding(0) @group(1) var<storage, read_write> tally: Tally;
@group(0) @binding(1) var<uniform> scale: vec2f;
@group(0) @binding(9) var picture: texture_2d<f32>;
@id(FIRST) override width: u32;
override height = declaredLater;
fn count() -> u32 { return settings.count + alsoDeclaredLater; }
@compute @workgroup_size(width) fn first() { let tally = count(); _ = tally; }
@compute @workgroup_size(1) fn second() { atomicAdd(&tally.total, 1); }
@fragment fn paint() { _ = scale; }`;

const textOf = ({ start, end }) => SOURCE.slice(start, end);
const reached = (entryPoint?: string) =>
  reflect(SOURCE, entryPoint).variables.flatMap(({ name, isReached }) => (isReached ? name : []));

test("the entry points, overrides and names are listed", () => {
  const { entryPoints, overrides, names } = reflect(SOURCE);
  expect(entryPoints).toEqual(["first", "second"]);
  expect(overrides).toEqual([
    { name: "width", id: 2, hasDefault: false, isReached: true },
    { name: "height", id: undefined, hasDefault: true, isReached: false },
  ]);
  expect(names.join(" ")).toBe(
    "FIRST Box Settings Tally settings tally scale picture width height count first second paint",
  );
});

test("a variable has its binding, its layout and its place in the source", () => {
  const [settings, tally] = reflect(SOURCE).variables;
  expect(settings).toMatchObject({ space: "uniform", isWritable: false, group: 0, binding: 3, line: 6, bytes: 64 });
  expect([settings.groupSpan, settings.bindingSpan].map(textOf)).toEqual(["0", " FIRST + 1 "]);
  expect(tally).toMatchObject({ space: "storage", isWritable: true, group: 1, binding: 0, bytes: 16, fields: [] });
  expect(tally).toMatchObject({ array: { offset: 8, stride: 8 }, scalarTypes: ["u32", "f32"] });
});

test("a uniform's fields are flattened", () => {
  const [settings, , scale] = reflect(SOURCE).variables;
  expect([...settings.fields, ...scale.fields].map(Object.values)).toEqual([
    ["count", "u32", 1, 0],
    ["box.size", "f32", 3, 16],
    ["box.turn[0]", "f16", 2, 28],
    ["box.turn[1]", "f16", 2, 32],
    ["steps[0]", "i32", 1, 48],
    ["steps[1]", "i32", 1, 52],
    ["scale", "f32", 2, 0],
  ]);
});

test("a variable is reached through calls, but not through a local name that hides it", () => {
  expect(reached("first")).toEqual(["settings"]);
  expect(reached("second")).toEqual(["tally"]);
  expect(reached()).toEqual(["settings", "tally"]);
});

test.each([
  ["fn f() { var a: vec2<f64>; }", true],
  ["const a = 1.5lf;", true],
  ["// f64\nstruct S { f64: u32 } fn f(s: S) { let f64 = s.f64; _ = f64; }", false],
  ["alias f64 = vec2f; var<private> a: f64;", false],
])("whether %j uses f64 is %s", (source, usesF64) => {
  expect(reflect(source).usesF64).toBe(usesF64);
});

test("a mistake in a buffer's type has its line", () => {
  expect(() => reflect("\n@group(0) @binding(0) var<storage> a: array<Missing>;")).toThrow(
    expect.objectContaining({ line: 2, message: "There is no type named 'Missing'." }),
  );
});
