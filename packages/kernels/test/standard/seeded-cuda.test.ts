import { describe } from "vitest";
import { openCard } from "../product-support.js";
import { testRandomCases } from "./check.js";

describe("under CUDA", () =>
  testRandomCases(openCard, [
    { size: 3000, float: "f32" },
    { size: 3000, float: "f64" },
  ]));
