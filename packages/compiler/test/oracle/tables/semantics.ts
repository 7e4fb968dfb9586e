import { encode } from "../runners/runner.js";
import type { Snippet } from "./snippets.js";

const TRACE = "fn t(value: i32) -> i32 { put(value); return value; }";

export const SEMANTICS: Record<string, Snippet> = {
  "operands and arguments are evaluated from left to right": {
    module: `${TRACE} var<private> g = 1; fn bump() -> i32 { g *= 10; return 1; } fn two(a: i32, b: i32) -> i32 { return a - b; }`,
    main: `_ = t(1) + t(2) * t(3); _ = vec2(t(4), t(5))[t(0)]; _ = select(t(6), t(7), t(8) > 0); put(g + bump()); put(bump() + g);
      put(two(g, bump())); put(array(g, bump(), g)[0]);`,
    expected: [1, 2, 3, 4, 5, 0, 6, 7, 8, 2, 101, 99, 1000],
  },
  "an assignment evaluates its left side first, and once": {
    module: `${TRACE} var<private> at = 0; fn step() -> i32 { at++; return 5; }`,
    main: "var a: array<i32, 4>; a[t(1)] = t(2); a[t(1)] += t(3); a[t(1)]++; put(a[1]); a[at] = step(); put(a[0]);",
    expected: [1, 2, 1, 3, 1, 6, 5],
  },
  "a compound assignment loads before its right side runs": {
    module:
      "var<private> g = 1; var<private> v = vec2(1, 2); fn bump() -> i32 { g = 100; v = vec2(30, 40); return 2; }",
    main: "g += bump(); put(g); v = vec2(1, 2); v[one] += bump(); put(v.x); put(v.y);",
    expected: [3, 30, 4],
  },
  "a reference is loaded after its index is evaluated": {
    module: "var<private> a = array(1, 2); fn change() -> i32 { a[0] = 9; return 0; }",
    main: "put(a[change()]);",
    expected: [9],
  },
  "tables are looked up, and one that is written is not shared": {
    module: `struct Row { on: bool, at: vec3i, by: f32 } const squares = array(${Array.from({ length: 19 }, (_, i) => i * i)});
      var<private> rows = array(Row(false, vec3(1, 2, 3), 0.5), Row(true, vec3(-4, 5, 6), -8));`,
    main: `put(squares[one + 17]); put(i32(rows[one].on)); put(rows[one].at.x); put(i32(rows[one].by)); put(rows[0].at.z);
      var a = array(1, 2); if zero > 0 { a[1] = 7; } put(a[one]); var b = array(1, 2); b[one] = 1; put(b[one]);
      var c: array<i32, 2>; put(c[one]); c[1] = 3; put(c[one]);`,
    expected: [324, 1, -4, -8, 3, 2, 1, 0, 3],
  },
  "a short right side of && changes nothing when it is skipped": {
    module: "var<private> g = 1; fn change() -> bool { g = 2; return true; }",
    main: "put(i32(zero > 0 && change())); put(g); put(i32(one > 0 && change())); put(g);",
    expected: [0, 1, 1, 2],
  },
  "a power may have a small constant exponent": {
    main: `let x = f32(4 * one); put(i32(round(pow(x, 3)))); put(i32(round(pow(x, 2.5)))); put(i32(round(64 * pow(x, -1.5))));
      put(i32(round(pow(x, 0.5)))); put(i32(round(64 * pow(x, -2)))); put(i32(round(pow(x, 0))));`,
    expected: [64, 32, 8, 2, 4, 1],
  },
  "only && and || skip their right side": {
    module: TRACE,
    main: `_ = zero > 0 && t(1) > 0; _ = one > 0 || t(2) > 0; _ = (zero > 0) & (t(3) > 0); _ = (one > 0) | (t(4) > 0);
      _ = one > 0 && t(5) > 0; const skipped = false && 1 / 0 > 0; put(i32(skipped)); if zero > 0 {} else if t(6) > 0 {} else if t(7) > 0 {}`,
    expected: [3, 4, 5, 0, 6],
  },
  "values are copies, and pointers are not": {
    module: "struct S { a: array<i32, 2> } fn swap(a: ptr<function, i32>, b: i32) -> i32 { *a = 50; return b; }",
    main: `var s = S(array(1, 2)); let copy = s; var i = zero; let p = &s.a[i]; i = 1; *p = 7; put(copy.a[zero]); put(s.a[0]);
      s.a = array(s.a[1], s.a[0]); put(s.a[0]); put(s.a[1]); var v = vec3(1, 2, 3); v = v.zxy; put(v.y); put(swap(&i, i));
      var m = mat2x2f(1, 2, 3, 4); m = transpose(m); put(i32(m[1][0])); m *= m; put(i32(m[1][1])); v += v.x; put(v.z);`,
    expected: [1, 7, 2, 7, 1, 1, 2, 22, 5],
  },
  "a variable starts afresh each time that it is declared": {
    notDawn: "On Vulkan, Dawn lets a variable with no initializer keep its value from one round of a loop to the next",
    module: "fn f(at: i32) -> i32 { var a: array<i32, 40>; a[at] += 1; return a[at]; }",
    main: `for (var i = 0; i < 3 * one; i++) { var x: i32; var a: array<vec2i, 30>; x++; a[one].y += 2; put(x + a[1].y + f(one)); }`,
    expected: [4, 4, 4],
  },
  "private and workgroup variables start at zero": {
    directives: "enable f16;",
    module: `struct S { b: bool, h: vec3h, m: mat3x3f, a: array<i32, 33> } var<private> p: S; var<workgroup> w: array<S, 3>;
      var<workgroup> n: atomic<i32>;`,
    groups: [3],
    main: `let sum = i32(p.b) + i32(p.h.z) + p.a[32 * one] + i32(w[2].b) + i32(w[one].h.z) + i32(w[2].m[2].z) + w[2].a[32] + atomicAdd(&n, 1);
      if sum != 0 { out[1] = sum; } else if out[0] != 0 { out[0] = 0; }
      p.b = true; p.h.z = 1; p.a[32] = 1; w[2] = p; w[1] = p; w[2].m[2].z = 1;`,
    expected: [0],
  },
  "break, continue and continuing": {
    main: `var i = 0;
      loop { let twice = 2 * i; if i == 1 { continue; } switch i { case 2 { continue; } case 3 { break; } default { put(i); } } put(-1);
        continuing { i++; for (;;) { break; } put(twice); break if twice > 4 * one; } }
      while true { loop { i--; if i < 2 { break; } continuing { switch i { default { break; } } } } if i < 2 { break; } } put(i);`,
    expected: [0, -1, 0, 2, 4, -1, 6, 1],
  },
  "a return leaves every loop of its function, and no other": {
    module:
      "fn find(n: i32) -> i32 { for (var i = 0; ; i++) { loop { switch i { case 0, 1 { break; } default { return i * n; } } break; } } }",
    main: "for (var i = 1; find(i) < 7 * one; i = find(i) - i + 1) { put(find(i)); } if one > 0 { return; } put(9);",
    expected: [2, 4, 6],
  },
  "a switch takes constant expressions, and a default anywhere": {
    module: "const A = 2;",
    main: `for (var i = -1; i < 4; i++) { switch i * one { case A + 1 { put(30); } case default, 0 { put(0); } case -1, A { put(20); } } }
      switch 0xffffffffu * u32(one) { case 0xffffffff { put(1); } default { put(2); } } switch 3 { case 3u { put(3); } default {} }`,
    expected: [20, 0, 0, 20, 30, 1, 3],
  },
  "abstract numbers are exact until they are given a type": {
    module: "const big = 1 << 40; const third = 1.0 / 3; const list = array(1, 2.5, 3); const v = vec2(big, 1) / 1024;",
    main: `put(big >> 38); put(i32((third - f32(third)) == 0)); put(i32((16777217.0 - 16777216) * 4)); put(i32(list[one] * 2)); put(v.x);
      put(7 / 2); put(i32(7 / 2.0 * 2)); put(-7 % 3); put(i32(u32(4294967295) >> 31)); put(i32(9007199254740993 - 9007199254740992));
      put(i32(1e300 / 1e299 + 0.5)); put(abs(-5)); put(i32(max(1, 2.5) * 2)); put(1 << u32(one)); put(select(1, 2, one > 0));
      let f = 3; put(f / 2); var h = 3.0; put(i32(h / 2 * 2)); put(i32(modf(2.5).whole)); put(frexp(8.0).exp); put(i32(ldexp(1, 3)));
      put(dot(vec2(big, 1), vec2(0, 3))); put(i32(bitcast<u32>(0xffffffff) >> 30)); put(countOneBits(-1)); put(sign(-big));`,
    expected: [4, 1, 4, 5, 2 ** 30, 3, 7, -1, 1, 1, 10, 5, 5, 2, 2, 1, 3, 2, 4, 8, 3, 3, 32, -1],
  },
  "the results of modf, frexp and a compare-exchange are structs": {
    module: "var<workgroup> a: atomic<i32>; const parts = modf(vec2(1.5, -2.25));",
    main: `var m = modf(3.5 * f32(one)); m.whole += 1; put(i32(m.whole + 2 * m.fract)); let list = array(frexp(f32(one)), frexp(12f));
      put(list[one].exp); put(i32(parts.fract[one] * 4)); let r = atomicCompareExchangeWeak(&a, 1, 2); put(i32(r.exchanged) + r.old_value);`,
    expected: [5, 4, -1, 0],
  },
  "overrides give values, defaults for others, and sizes": {
    directives: "enable f16;",
    module: `override n: u32; @id(7) override scale = 1.5; override twice = 2 * n; override flag: bool; override half: f16 = 1;
      override unused: i32; override negative = 1; var<workgroup> w: array<i32, twice + 1>; var<private> p = vec2(twice, n);`,
    constants: { n: 3, 7: 2.5, flag: 2, half: 0.25, negative: -4 },
    main: "w[twice] = 4; put(w[6 * one]); put(i32(scale * 2)); put(i32(flag)); put(i32(half * 8)); put(i32(p.x + p.y)); put(negative);",
    expected: [4, 5, 1, 2, 9, -4],
  },
  "a store leaves padding and neighbours alone": {
    directives: "enable f16;",
    module: `struct S { v: vec3i, m: mat2x3f, @size(8) a: i32, h: vec3h, last: f16 }
      @group(0) @binding(0) var<storage, read_write> s: S; @group(0) @binding(1) var<storage, read_write> halves: array<f16>;`,
    buffers: { s: encode("i32", Array(16).fill(9)), halves: encode("f16", [1, 2, 3, 4]) },
    main: "s = S(); s.v.y = 1; halves[one] = 7; halves[2] += 5; put(i32(arrayLength(&halves)));",
    expected: [4],
    after: { s: ["i32", [0, 1, 0, 9, 0, 0, 0, 9, 0, 0, 0, 9, 0, 9, 0, 0]], halves: ["f16", [1, 7, 8, 4]] },
  },
  "arrayLength counts whole elements, also through pointers": {
    module: `struct S { head: i32, tail: array<vec3i> } @group(0) @binding(0) var<storage> s: S;
      fn size(p: ptr<storage, array<vec3i>>) -> i32 { return i32(arrayLength(p)); }
      fn last(p: ptr<storage, S>) -> i32 { return p.tail[size(&p.tail) - 1].z; }`,
    buffers: { s: encode("i32", [1, 0, 0, 0, 2, 3, 4, 0, 5, 6, 7, 0, 8, 9]) },
    main: "put(size(&s.tail)); put(last(&s));",
    expected: [2, 7],
  },
  "a load sees the store before it, whichever way the index is written": {
    module: "@group(0) @binding(0) var<storage, read_write> a: array<vec2i>; var<workgroup> w: array<i32, 2>;",
    buffers: { a: encode("i32", [1, 2, 3, 4]) },
    main: `put(a[1].y); a[one][one] = 5; put(a[1].y); a[1] = vec2(6, 7); put(a[one].y);
      for (var i = 0; i < 2; i++) { put(w[1]); w[one] = 8; }`,
    expected: [4, 5, 7, 0, 8],
  },
  "atomics compare by their type": {
    module: "var<workgroup> s: atomic<i32>; @group(0) @binding(0) var<storage, read_write> u: atomic<u32>;",
    buffers: { u: encode("u32", [1]) },
    main: `atomicMin(&s, -1); put(atomicMax(&s, 1)); put(atomicSub(&s, -2147483648)); put(atomicLoad(&s));
      atomicMax(&u, 0xffffffff); put(i32(atomicMin(&u, 2))); put(i32(atomicSub(&u, 3))); put(i32(atomicLoad(&u) >> 31));`,
    expected: [-1, 1, 1 - 2 ** 31, -1, 2, 1],
  },
  "each operation on an f16 or an f32 is rounded": {
    directives: "enable f16;",
    main: `var h = f16(2048 * one); var f = f32(16777216 * one);
      for (var i = 0; i < 8 * one; i++) { h += 0.25; f += 0.25; } put(i32(h)); put(i32(f));`,
    expected: [2048, 16_777_216],
  },
};

const OPEN = "WGSL leaves it open what an access out of bounds does";
const FAR = "array(4, 5, -1, 0x40000000, 0x40000001, 0x10000000, 0x7fffffff, -2147483648)";

/** Indices whose byte offsets would wrap around to the inside of a buffer are among those tried. */
export const OUT_OF_BOUNDS: Record<string, Snippet> = {
  "a runtime-sized array reads as zero, and drops writes": {
    notDawn: OPEN,
    module: `@group(0) @binding(0) var<storage, read_write> a: array<i32>; @group(0) @binding(1) var<storage> r: array<vec4i>;
      @group(0) @binding(2) var<storage, read_write> n: array<atomic<i32>>;`,
    buffers: { a: encode("i32", [1, 2, 3, 4]), r: encode("i32", [1, 2, 3, 4]), n: encode("i32", [1, 2, 3, 4]) },
    main: `for (var k = 0; k < 8; k++) { let i = ${FAR}[k] * one; a[i] = 9; a[u32(i)]++; atomicStore(&n[i], 9);
        put(a[i] + r[i].w + r[i][one] + atomicAdd(&n[i], 1) + atomicLoad(&n[i]) + atomicCompareExchangeWeak(&n[i], 0, 9).old_value); }
      a[4] = 9; a[0x40000000] = 9; put(a[4] + a[0x40000000] + r[0x10000000].x);`,
    expected: Array(9).fill(0),
    after: { a: ["i32", [1, 2, 3, 4]], n: ["i32", [1, 2, 3, 4]] },
  },
  "so does one in a struct, through a pointer, and past a part of an element": {
    notDawn: OPEN,
    module: `struct E { a: array<i32, 2> } struct S { head: i32, tail: array<E> } @group(0) @binding(0) var<storage, read_write> s: S;
      fn change(p: ptr<storage, E, read_write>) -> i32 { *p = E(array(9, 9)); return p.a[0]; }`,
    buffers: { s: encode("i32", [1, 2, 3, 4]) },
    main: "put(change(&s.tail[one])); put(change(&s.tail[-one])); put(s.tail[1].a[zero]); put(s.tail[0].a[7 * one]);",
    expected: [0, 0, 0, 3],
    after: { s: ["i32", [1, 2, 3, 4]] },
  },
  "a loop may run past the end": {
    notDawn: OPEN,
    module: "@group(0) @binding(0) var<storage, read_write> a: array<i32>;",
    buffers: { a: encode("i32", [1, 2, 3]) },
    main: `for (var i = 0u; i <= arrayLength(&a); i++) { put(a[i]); } for (var i = 0u; i < arrayLength(&a); i++) { put(a[i - 1] + a[i + 1]); }
      var i = u32(one); if i < arrayLength(&a) { i += 2; a[i] = 9; put(a[i]); } if -one < i32(arrayLength(&a)) { put(a[-one]); }`,
    expected: [1, 2, 3, 0, 2, 4, 2, 0, 0],
  },
  "an access that a branch has checked stays within the branch": {
    module: "@group(0) @binding(0) var<storage> a: array<i32>; @group(0) @binding(1) var<storage> v: array<vec4i>;",
    buffers: { a: encode("i32", [1, 2]), v: encode("i32", [1, 2, 3, 4]) },
    main: `var x = 7; if arrayLength(&a) > 100000000 { x = a[100000000]; } put(x); if arrayLength(&v) > 1 { x = v[1].x; } put(x);
      let i = u32(one) + 1; if i < arrayLength(&a) { if i == 2 { x = a[i]; } } put(x); put(i32(2 < arrayLength(&a) && a[2] > 0));`,
    expected: [7, 7, 7, 0],
  },
  "any other index is clamped, as an unsigned number": {
    notDawn: OPEN,
    module: `const C = array(1, 2, 3); var<private> p = C; var<workgroup> w: array<i32, 3>; struct S { a: array<i32, 3>, next: i32 }
      @group(0) @binding(0) var<storage, read_write> s: S; @group(0) @binding(1) var<uniform> u: array<vec4i, 2>;
      @group(0) @binding(2) var<uniform> m: mat2x2f;`,
    buffers: {
      s: encode("i32", [1, 2, 3, 4]),
      u: encode("i32", [1, 1, 1, 1, 2, 2, 2, 3]),
      m: encode("f32", [1, 2, 2, 3]),
    },
    main: `for (var k = 0; k < 8; k++) { let i = ${FAR}[k] * one; var v = vec3(1, 2, 0); var large: array<i32, 4>; v[i] = 3; large[i] = 3; w[i] = 3; s.a[i] = 3;
        put(C[i] * p[i] * v[i] * v.z * large[3] * w[2] * s.a[i] * u[i][i] * i32(m[i][i]) * vec2(1, 3)[i]); }`,
    expected: Array(8).fill(3 ** 10),
    after: { s: ["i32", [1, 2, 3, 4]] },
  },
};

export const DOUBLES: Record<string, Snippet> = {
  "an f64 keeps its digits in variables, calls and constants": {
    module:
      "const tenth: f64 = 0.1; fn twice(x: f64) -> f64 { return 2 * x; } var<private> p: array<vec2<f64>, 3>; var<workgroup> w: f64; override o: f64;",
    constants: { o: 2 ** 40 + 1 },
    main: `p[one].y = f64(one) + 0x1p-50; w = twice(p[1][one]); put(i32((w - 2) * 0x1p49)); put(i32(tenth * f64(one) == f64(0.1f)));
      put(i32(o - 0x1p40)); put(i32(f64(16777217 * one))); put(i32(f64(one) * 1e300 / 1e299 + 0.5));`,
    expected: [1, 0, 1, 16_777_217, 10],
  },
  "an f64 takes eight bytes, at a multiple of eight": {
    module: `struct S { a: f32, b: f64, v: vec3<f64>, c: f64, m: mat2x2<f64> } @group(0) @binding(0) var<storage, read_write> s: S;
      struct U { n: u32, x: f64 } @group(0) @binding(1) var<uniform> u: U;`,
    buffers: { s: encode("f64", Array(12).fill(0.1)), u: encode("f64", [0, 1 / 3]) },
    main: "s.b = u.x; s.v = vec3(1, 2, 3); s.c += 4; s.m[one] = s.v.zy;",
    expected: [],
    after: { s: ["f64", [0.1, 1 / 3, 0.1, 0.1, 1, 2, 3, 4.1, 0.1, 0.1, 3, 2]] },
  },
};
