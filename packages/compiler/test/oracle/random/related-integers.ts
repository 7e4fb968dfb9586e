import { times } from "../runners/runner.js";
import { literal } from "./literals.js";
import { newName, type Scope } from "./scope.js";

// The optimiser learns from conditions, and from the ranges of values. A wrong lesson shows only where the same few
// integers are compared and then used, with values that are close together, which other statements seldom bring about.

/** A block that branches on a few integers, and notes expressions of them on each path. */
export function relatedIntegers(scope: Scope) {
  const { module } = scope;
  const { random } = module;
  const type = random.pick(["i32", "u32"] as const);
  const [a, b, turn] = times(3, () => newName(scope, "v"));
  const centre = random.pick([0, 0, 0, 4, 2 ** 31]);
  function nearby() {
    const value = centre + random.between(-3, 4);
    return literal(random, type, type === "i32" ? value | 0 : value >>> 0);
  }
  const variable = () => random.pick([a, b]);
  const step = () => `(${variable()} ${random.pick(["+", "-"])} ${random.between(1, 2)})`;
  const operand = () => random.pick([variable, variable, variable, step, nearby])();
  const compare = () =>
    `(${random.pick([variable, variable, step])()} ${random.pick(["<", "<=", ">", ">=", "==", "!="])} ${operand()})`;
  const condition = () =>
    random.chance(0.5)
      ? compare()
      : `${random.pick(["", "!"])}(${compare()} ${random.pick(["&&", "||", "&", "|"])} ${compare()})`;
  const uses = [
    compare,
    compare,
    () => `${random.pick(["min", "max"])}(${variable()}, ${operand()})`,
    () => `(${variable()} ${random.pick(["/", "%"])} ${random.pick([variable(), step(), 2, 3, 4])})`,
    () => `(${variable()} ${random.pick(["&", "|", "^", "*", ">>"])} ${random.between(1, 7)})`,
    () => `(${variable()} - ${variable()} < ${random.between(0, 3)})`,
    () => `vTable[${module.isPortable ? `min(u32(${step()}), arrayLength(&vTable) - 1)` : step()}]`,
  ];
  const note = () =>
    `note(${module.notes++}, ${times(3, (at) => `u32(${random.pick(uses)()}) * ${101 ** at}`).join(" + ")});`;
  // The compiler knows the range of the first kind of value, and not of the second.
  const start = (spread: string) =>
    `${type}(${spread}) + ${nearby()}${random.pick(["", ` + ${type}(arrayLength(&vTable)) - 9`])}`;
  return `for (var ${turn} = 0u; ${turn} < 16; ${turn}++) {
  let ${a} = ${start(`${turn} % 4`)}; let ${b} = ${start(`${turn} / 4 % 4`)};
  if ${condition()} { ${note()} ${random.pick(["", "continue;"])} } else if ${condition()} { ${note()} } else { ${note()} continue; }
  ${note()}
}`;
}
