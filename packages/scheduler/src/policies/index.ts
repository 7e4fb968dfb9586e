import type { PolicyFactory, PolicyName } from "../types/policy.js";
import { Auto } from "./auto/auto.js";
import { eager } from "./eager.js";

export const POLICIES: Readonly<Partial<Record<PolicyName, PolicyFactory>>> = {
  auto: (machine) => new Auto(machine),
  eager,
};
