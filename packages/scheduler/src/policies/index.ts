import { Auto } from "./auto/auto.js";
import { eager } from "./eager.js";
import { Heft } from "./heft.js";
import type { PolicyFactory, PolicyName } from "./policy.js";
import { dataAware, locality, steal } from "./work-stealing.js";

export const POLICIES: Readonly<Record<PolicyName, PolicyFactory>> = {
  auto: (machine) => new Auto(machine),
  eager,
  steal,
  "data-aware": dataAware,
  locality,
  heft: (machine) => new Heft(machine),
};
