import { encode } from "../runners/runner.js";
import type { Snippet } from "./snippets.js";

export const SYNTAX: Record<string, Snippet> = {
  "comments nest, and hide code": {
    main: "/* a /* b */ put(9); */ put(1 /*/ */ + /**/ 2); // put(9); /*\n put(4); // \r put(5); //\u2028 put(6);",
    expected: [3, 4, 5, 6],
  },
  "every kind of blank": { main: "put(\t1\v+\f2\u0085+\u200e3\u200f+\u20294);", expected: [10] },
  "literals of every form": {
    directives: "enable f16;",
    main: `put(0X1F); put(0x1fi); put(i32(0x1eu)); put(i32(1e2)); put(i32(.5e1)); put(i32(5.)); put(i32(1.E+1f));
      put(i32(0x1.8p1)); put(i32(0x.8p2f)); put(i32(0X1P+3h)); put(i32(0x1.f * 16)); put(i32(0f + 2f)); put(i32(01.5 * 2));
      put(i32(25e-1h * 2h)); put(0x1e+1); put(-2147483648); put(i32(0x7fffffffffffffff >> 60));`,
    expected: [31, 31, 30, 100, 5, 5, 10, 3, 2, 8, 31, 2, 3, 5, 31, -(2 ** 31), 7],
  },
  "precedence and association": {
    main: `put(10 - 3 * one - 2); put(24 / 4 / (2 * one)); put(7 % 4 * 2 * one); put(- - one); put(~-one); put(1-one);
      put(-one * -3); put(i32(one + 1 < 3 && one * 2 == 2)); put(i32(one << 2u > 3)); put(6 & 7 & ~one); put(i32(!!(one > 0)));`,
    expected: [5, 3, 6, 1, 0, 0, 3, 1, 1, 6, 1],
  },
  "angle brackets are told from templates": {
    module: "const a = 1; const b = 2; var<private> nested:array<vec2<i32>,2>=array<vec2<i32>,2>(vec2(1),vec2(2));",
    main: `var v:vec2<i32>=vec2(a, b); var w:array<array<i32,1<<1>,(4>>1)>; var x:array<i32,select(1,2,a<b)>;
      put(i32(a<b||b>a)); put(i32((a<b)==(b>a))); put(select(3,4,a<b)); v>>=vec2(1u); put(v.y); put(w[1][1]+x[1]);
      put(i32(a<=b&&b>=a)); if a<b { put(i32(b>a)); } put(nested[one].x); var y:array<i32,u32(a<=b)>; put(y[0]);
      var z:array<vec2<i32>,1>;let p:ptr<function,vec2<i32>>=&z[0]; put((*p).x);`,
    expected: [1, 1, 4, 1, 0, 1, 1, 2, 0, 0],
  },
  "trailing commas, and empty statements": {
    directives: "enable f16,; diagnostic(off, derivative_uniformity,);",
    module: `; struct S { @size(8,) a: i32, @align(8,) b: vec2<i32,>, }; ;
      fn f(a: i32, b: array<i32, 2,>,) -> i32 { ; return a + b[1];; }`,
    main: "; put(f(1, array(2, 3,),),); {} { ; } switch one { case 1, 2,: { put(S(1, vec2(5,),).b.y); } default {} };",
    expected: [4, 5],
  },
  "names in any script, and names that mean something to JavaScript": {
    module: `struct Größe { constructor: i32 }
      fn 変数(Δ: i32) -> i32 { return Δ + 1; } const toString = 2; var<private> prototype: i32 = 3; const 𐰓𐰏 = 4;
      fn valueOf() -> i32 { return 5; } alias hasOwnProperty = i32;`,
    main: `let _a = Größe(7); let arguments: hasOwnProperty = 6; put(変数(_a.constructor)); put(toString); put(prototype);
      put(𐰓𐰏); put(valueOf()); put(arguments);`,
    expected: [8, 2, 3, 4, 5, 6],
  },
  "predeclared names can be hidden": {
    module: "fn min(a: i32) -> i32 { return a + 10; } alias vec3f = i32; struct f32 { x: i32 } const read = 3;",
    main: `put(min(1)); put(vec3f(2)); put(f32(3).x); put(read); let max = 4; let array = 5; let u32 = 6; put(max + array + u32);
      { let i32 = 7; let compute = 1; let x = vec2(i32, compute); put(x.x + x.y); }`,
    expected: [11, 2, 3, 3, 15, 8],
  },
  "a declaration's scope starts after it": {
    module: "const a = 1; fn f(a: i32) -> i32 { { let a = a * 2; { var a = a + 1; return a; } } }",
    main: `let a = a + 1; put(a); { put(a); const a = 9; put(a); } put(f(3));
      for (var a = a; a < 3; a++) { let a = a * 10; put(a); } let put2 = a; put(put2);`,
    expected: [2, 2, 9, 7, 20, 2],
  },
  "declarations come in any order": {
    module: `fn f() -> T { return T(array(g(), N)); } alias T = S; struct S { a: array<i32, N> } const N = M + 1; const M = 1;
      fn g() -> i32 { return late; } var<private> late = 5; const_assert N == 2; const_assert(M < N);`,
    main: "const_assert N > 0; put(f().a[0]); put(f().a[one]);",
    expected: [5, 2],
  },
  "every predeclared alias": {
    directives: "enable f16;",
    main: `put(vec2i(1).y + vec3i(1).z + vec4i(1).w); put(i32(vec2u(1).y + vec3u(1).z + vec4u(1).w));
      put(i32(vec2f(1).y + vec3f(1).z + vec4f(1).w)); put(i32(vec2h(1).y + vec3h(1).z + vec4h(1).w));
      put(i32(mat2x3f(1, 2, 3, 4, 5, 6)[1].x)); put(i32(mat3x2h(1, 2, 3, 4, 5, 6)[1].x)); put(i32(mat4x4f()[3][3]));
      let v: vec3f = vec3(); put(i32(v.x));`,
    expected: [3, 3, 3, 3, 4, 3, 0, 0],
  },
  "attributes that change nothing": {
    directives:
      "requires readonly_and_readwrite_storage_textures, packed_4x8_integer_dot_product, pointer_composite_access;",
    module: "@must_use @diagnostic(off, derivative_uniformity) fn f() -> i32 { return 1; }",
    main: `@diagnostic(warning, derivative_uniformity) { put(f()); } @diagnostic(off, derivative_uniformity) if true { put(2); }
      @diagnostic(off, derivative_uniformity) for (;;) @diagnostic(info, derivative_uniformity) { break; }
      switch one @diagnostic(off, derivative_uniformity) { default { put(3); } }`,
    expected: [1, 2, 3],
  },
  "every kind of left-hand side": {
    module: "struct S { v: vec3i, a: array<i32, 2> }",
    main: `var s: S; let p = &s; (s).v.x = 1; (*p).v[1] = 2; p.v.b = 3; *&s.a[0] = 4; (*&(*p).a)[one]++; ((s.a[1]))--; (p.a)[1] -= 5;
      let q = &p.a; q[0] *= 2; _ = p; _ = &out; _ = s; put(s.v.x); put(p.v.y); put((&s).v.z); put(q[0]); put((*q)[1]); put(p.v.zyx.x);`,
    expected: [1, 2, 3, 8, -5, 3],
  },
  "every kind of for": {
    main: `var i = 0; for (; i < 2;) { i++; } put(i); for (put(7); i < 4; put(i)) { i++; } for (i = 0; ; i += 3) { if i > 4 { break; } }
      put(i); for (let n = 8; i < n; i++) {} put(i); for (const n = 9; i < n; _ = i) { i++; } put(i); for (i--; false; ) {} put(i);`,
    expected: [2, 7, 3, 4, 6, 8, 9, 8],
  },
  "bindings in several groups, with expressions for numbers": {
    module: `@group(2) @binding(7) var<uniform> far: vec4i; @group(1) @binding(0) var<storage, read_write> single: i32;
      const N = 3; @binding(N + 1) @group(N) var<storage> unused: array<f32>;`,
    buffers: { far: encode("i32", [1, 2, 3, 4]), single: encode("i32", [5]) },
    main: "single += far[one]; put(single);",
    expected: [7],
    after: { single: ["i32", [7]] },
  },
  "other entry points, of any stage, are left alone": {
    module: `@group(1) @binding(0) var picture: texture_2d<f32>; @group(1) @binding(1) var sampling: sampler;
      struct Corner { @builtin(position) @invariant at: vec4f, @location(0) @interpolate(flat) id: u32 }
      @vertex fn corner(@builtin(vertex_index) id: u32) -> Corner { return Corner(vec4f(), id); }
      @fragment fn shade(c: Corner) -> @location(0) vec4f { if c.id == 0 { discard; } return textureSampleLevel(picture, sampling, c.at.xy, 0); }
      override unset: u32; @compute @workgroup_size(unset) fn other() { put(9); }`,
    main: "put(1);",
    expected: [1],
  },
};
