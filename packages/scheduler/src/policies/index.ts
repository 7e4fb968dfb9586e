import type { PolicyFactory, PolicyName } from "../types/policy.js";
import { eager } from "./eager.js";

export const POLICIES: Readonly<Partial<Record<PolicyName, PolicyFactory>>> = { auto: eager, eager };
