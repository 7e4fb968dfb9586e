// Reads the text of a PTX module.

const ENTRY = /(?:\.visible\s+)?\.entry\s+([\w$]+)\s*(?:\(([^)]*)\))?([^{]*)\{((?:[^{}]|\{[^{}]*\})*)\}/g;
const VARIABLE =
  /^(?:\.extern\s+)?\.(param|shared|local|global)\s+(?:\.align\s+(\d+)\s+)?\.[a-z](\d+)\s+([\w$]+)(?:\[(\d*)\])?(?:\s*=\s*\{([\d\s,]*)\})?$/;
const HEADER = /^\s*\.version\s+\d+\.\d+\s+\.target\s+sm_\d+a?\s+\.address_size\s+64\s/;

function pieces(text, separator) {
  return text
    .split(separator)
    .map((piece) => piece.trim())
    .filter(Boolean);
}

/** An array with no length has no `bytes`: it is the launch's dynamic shared memory. */
function parseVariable(text) {
  const match = VARIABLE.exec(text);
  if (!match) throw new Error(`Unknown PTX declaration: ${text}`);
  const [, space, alignment, bits, name, length = 1, values] = match;
  if (values && bits !== "32") throw new Error(`Only 32-bit words can be initial values: ${text}`);
  return {
    space,
    name,
    alignment: Number(alignment ?? bits / 8),
    bytes: length === "" ? undefined : (length * bits) / 8,
    words: values?.split(",").map(Number),
  };
}

function parseRegisters(text, registers) {
  const [, type, list] = /^\.reg\s+\.(\w+)\s+(.*)$/s.exec(text);
  for (const item of pieces(list, ",")) {
    const [name, count] = item.split(/[<>]/);
    if (count === undefined) registers.set(name, type);
    for (let i = 0; i < count; i++) registers.set(name + i, type);
  }
}

/** An operand is text, or for a vector an array of text. */
function parseInstruction(text) {
  const [, not, guard, opcode, rest] = /^(?:@(!?)(\S+)\s+)?(\S+)\s*(.*)$/s.exec(text);
  const operands = pieces(rest, /,(?![^{]*\})/).map((item) =>
    item[0] === "{" ? pieces(item.slice(1, -1), ",") : item,
  );
  return { text, guard, isNegated: not === "!", opcode, operands };
}

function parseEntry([, name, parameters = "", directives, body], globals) {
  const variables = [...pieces(parameters, ",").map(parseVariable), ...globals];
  const registers = new Map();
  const statements = [];
  for (const statement of pieces(body, /;|(?<=[^:]:)(?!:)/)) {
    if (statement.endsWith(":")) statements.push({ label: statement.slice(0, -1) });
    else if (statement.startsWith(".reg")) parseRegisters(statement, registers);
    else if (statement.startsWith(".")) variables.push(parseVariable(statement));
    else statements.push(parseInstruction(statement));
  }
  const sizeOf = (directive) => new RegExp(`\\.${directive}([\\d\\s,]+)`).exec(directives)?.[1].split(",").map(Number);
  return { name, variables, registers, statements, requiredBlock: sizeOf("reqntid"), largestBlock: sizeOf("maxntid") };
}

export function parseModule(source) {
  const text = source.replaceAll(/\/\/.*|\/\*[^]*?\*\//g, "");
  if (!HEADER.test(text)) throw new Error("PTX must start with .version, .target and .address_size 64.");
  const globals = pieces(text.replace(HEADER, "").replaceAll(ENTRY, ""), ";").map(parseVariable);
  return [...text.matchAll(ENTRY)].map((match) => parseEntry(match, globals));
}
