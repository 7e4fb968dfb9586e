// Node's type stripping is enough for this module.
import { type Buffers, scale } from "./scale.ts";

export default ({ y }: Buffers): void => scale(y, 2);
