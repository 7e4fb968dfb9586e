// This one needs a compiler: it has an enum, a type imported as if it were a value, and an import by the built name.
import { MillraceError } from "millrace";
import { Buffers, scale } from "./scale.js";

enum Factor {
  Triple = 3,
}

export default ({ y }: Buffers): void => scale(y, MillraceError.prototype instanceof Error ? Factor.Triple : 0);
