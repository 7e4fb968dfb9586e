import * as arithmetic from "./arithmetic.js";
import { translateInstruction } from "./instructions.js";
import { Operands } from "./operands.js";

function translateStatement(names, labels, statement, index) {
  const { label, text, guard, isNegated, opcode, operands } = statement;
  if (label) return `case ${labels.get(label)}:`;
  try {
    const isBranch = opcode === "bra" || opcode === "bra.uni";
    if (isBranch && !labels.has(operands[0])) throw new Error("there is no such label");
    let code = isBranch ? `next = ${labels.get(operands[0])}; continue;` : translateInstruction(names, statement);
    if (code.includes("yield")) code = `at = ${index}; ${code}`;
    return guard ? `if (${isNegated ? "!" : ""}${names.bits(guard, "pred")}) { ${code} }` : code;
  } catch (cause) {
    throw new Error(`In the PTX "${text}", ${cause.message}.`, { cause });
  }
}

/** A function that runs one thread of an entry. It is a generator if threads must wait for each other. */
export function translateEntry(entry) {
  const names = new Operands(entry);
  const labels = new Map(entry.statements.flatMap(({ label }, index) => (label ? [[label, index]] : [])));
  const body = entry.statements
    .map((statement, index) => translateStatement(names, labels, statement, index))
    .join("\n");
  const waits = body.includes("yield");
  const source = `"use strict";
    return function${waits ? "*" : ""} (thread) {
      let next = -1, at, place, old;
      ${names.declarations()}
      for (;;) {
        switch (next) {
          case -1:
          ${body}
        }
        return;
      }
    };`;
  return { waits, start: new Function(...Object.keys(arithmetic), source)(...Object.values(arithmetic)) };
}
