import * as millrace from "millrace";
import { report } from "./inline.cjs";

void report(millrace);
