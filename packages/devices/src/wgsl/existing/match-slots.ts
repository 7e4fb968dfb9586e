import { invalid } from "@millrace/base";
import type { ReflectedVariable } from "@millrace/compiler";
import type { ProgramSlot } from "@millrace/scheduler";
import { legalName } from "../reserved-words.js";

/** For some slots, by name: a group and a binding. */
export type Bindings = Readonly<Record<string, readonly [number, number] | undefined>>;

export interface SlotMatches {
  readonly bySlot: ReadonlyMap<number, ReflectedVariable>;
  /** The uniforms that the entry point uses, and that stand for no slot. */
  readonly uniforms: readonly ReflectedVariable[];
  /** A clause for each pair that was made by order. */
  readonly guesses: readonly string[];
}

/** `namesParam` says whether a uniform has a field that is named for a parameter. */
export function matchSlots(
  variables: readonly ReflectedVariable[],
  slots: readonly ProgramSlot[],
  bindings: Bindings,
  namesParam: (uniform: ReflectedVariable) => boolean,
): SlotMatches {
  const bySlot = new Map<number, ReflectedVariable>();
  const free = new Set(variables);
  function pair(slot: number, variable: ReflectedVariable): void {
    bySlot.set(slot, variable);
    free.delete(variable);
  }

  for (const [slot, { name }] of slots.entries()) {
    const place = Object.hasOwn(bindings, name) ? bindings[name] : undefined;
    if (!place) continue;
    // Variables of different entry points may share a binding.
    const there = variables.filter(({ group, binding }) => group === place[0] && binding === place[1]);
    const variable = there.find(({ isReached }) => isReached) ?? there[0];
    const given = `[${place.join(", ")}]`;
    if (!variable) throw invalid(`gpu.bindings.${name} is ${given}, where the shader declares no variable`);
    const rival = [...bySlot].find(([, taken]) => taken === variable)?.[0];
    if (rival !== undefined) throw invalid(`gpu.bindings gives "${slots[rival].name}" and "${name}" the same ${given}`);
    pair(slot, variable);
  }
  for (const [slot, { name }] of slots.entries()) {
    const variable = [...free].find((each) => each.name === legalName(name));
    if (variable && !bySlot.has(slot)) pair(slot, variable);
  }

  const [uniforms, guesses]: [ReflectedVariable[], string[]] = [[], []];
  for (const variable of free) {
    const { name, group, binding, space, isReached } = variable;
    if (!isReached) continue;
    const hasFreeSlot = group === 0 && binding < slots.length && !bySlot.has(binding);
    if (space === "uniform" && (!hasFreeSlot || namesParam(variable))) uniforms.push(variable);
    else if (hasFreeSlot) {
      pair(binding, variable);
      guesses.push(`"${name}" at @binding(${binding}) gets buffer "${slots[binding].name}"`);
    } else {
      throw invalid(
        `the shader's "${name}" at @group(${group}) @binding(${binding}) matches no buffer: call a buffer "${name}", ` +
          `or say which it is with gpu.bindings: { NAME: [${group}, ${binding}] }`,
      );
    }
  }
  return { bySlot, uniforms, guesses };
}
