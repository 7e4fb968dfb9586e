import { bytesPerElement, type ElementType, invalid } from "@millrace/base";
import type { ReflectedVariable } from "@millrace/compiler";
import type { ParamLayout, ProgramParam } from "@millrace/scheduler";
import { naturalLayout } from "../params.js";
import { legalName } from "../reserved-words.js";

/** One number in a uniform. */
interface Scalar {
  /** As the code would write it. */
  readonly path: string;
  /** The member of a struct that holds it, or nothing if the uniform is no struct. */
  readonly member: string | undefined;
  /** What its parameter may be called, with the better name first. */
  readonly names: readonly string[];
  readonly type: string;
  readonly word: number;
}

function scalarsOf({ name: variable, fields }: ReflectedVariable, isStruct: boolean): Scalar[] {
  return fields.flatMap(({ name, type, components, offset }) =>
    Array.from({ length: components }, (_, component) => {
      const axis = components > 1 ? "xyzw"[component] : "";
      const steps = name.split(".");
      const spell = (parts: string[]): string => [...parts, axis].join("_").replaceAll("]", "").replaceAll("[", "_");
      return {
        path: `${isStruct ? `${variable}.` : ""}${name}${axis && `.${axis}`}`,
        member: isStruct ? steps.at(-1)?.split("[")[0] : undefined,
        names: [steps, steps.slice(-1)].map((parts) => (axis ? spell(parts) : spell(parts).slice(0, -1))),
        type,
        word: Math.floor((offset + component * bytesPerElement(type as ElementType)) / 4),
      };
    }),
  );
}

function paramNamedFor({ names }: Scalar, params: readonly ProgramParam[]): number | undefined {
  const found = names.map((name) => params.findIndex((param) => legalName(param.name) === name));
  return found.find((param) => param >= 0);
}

export function namesParam(uniform: ReflectedVariable, params: readonly ProgramParam[]): boolean {
  return scalarsOf(uniform, false).some((scalar) => paramNamedFor(scalar, params) !== undefined);
}

export interface ParamMatches {
  /** For each uniform. */
  readonly layouts: readonly ParamLayout[];
  /** A clause for each pair that was made by order. */
  readonly guesses: readonly string[];
}

/** `code` has no comments. Only `ordered`, if it is among the uniforms, may take parameters by their order. */
export function matchParams(
  uniforms: readonly ReflectedVariable[],
  ordered: ReflectedVariable | undefined,
  params: readonly ProgramParam[],
  code: string,
): ParamMatches {
  const scalars = uniforms.map((uniform) => scalarsOf(uniform, uniform.isStruct));
  const taken = new Set(scalars.flat().map((scalar) => paramNamedFor(scalar, params)));
  const paramAt = new Map(naturalLayout(params).fields.map(({ word, param }) => [word, param]));
  const members = new Set(Array.from(code.matchAll(/\.\s*(\p{XIDC}+)/gu), ([, member]) => member));
  const isPadding = ({ member }: Scalar): boolean => member !== undefined && !members.has(member);
  const guesses: string[] = [];

  function layoutOf(uniform: ReflectedVariable, own: readonly Scalar[]): ParamLayout {
    const paramByWord = new Map<number, number>();
    const guessedMembers = new Set<Scalar["member"]>();
    const hasNames = namesParam(uniform, params);
    for (const scalar of own) {
      const [named, inOrder] = [
        paramNamedFor(scalar, params),
        uniform === ordered ? paramAt.get(scalar.word) : undefined,
      ];
      if (named !== undefined) {
        checkType(scalar, params[named], named === inOrder);
        paramByWord.set(scalar.word, named);
      } else if (inOrder !== undefined && !taken.has(inOrder) && !(hasNames && isPadding(scalar))) {
        const { name, type } = params[inOrder];
        if (type === "f64" || scalar.type === "f64") checkType(scalar, params[inOrder], true);
        paramByWord.set(scalar.word, inOrder);
        guessedMembers.add(scalar.member);
        guesses.push(
          `"${scalar.path}" gets ${type === scalar.type ? "" : `the bits of the ${type} `}parameter "${name}"`,
        );
      } else if (!isPadding(scalar) && !guessedMembers.has(scalar.member)) {
        // Parameters in order need not fill the whole of a vector or an array.
        throw invalid(
          `the shader's "${scalar.path}" matches no parameter: it needs the parameter "${scalar.names[1]}"`,
        );
      }
    }
    return {
      words: Math.ceil(uniform.bytes / 4),
      fields: Array.from(paramByWord, ([word, param]) => ({ param, word })),
    };
  }

  return { layouts: uniforms.map((uniform, index) => layoutOf(uniform, scalars[index])), guesses };
}

/** Where order makes the same pair as the names do, `i32` and `u32` may stand for each other, as they always could. */
function checkType({ path, type }: Scalar, param: ProgramParam, isInOrder: boolean): void {
  const areIntegers = [type, param.type].every((each) => each === "i32" || each === "u32");
  if (type === param.type || (areIntegers && isInOrder)) return;
  throw invalid(`parameter "${param.name}" is ${param.type}, but the shader's "${path}" is ${type}`);
}
