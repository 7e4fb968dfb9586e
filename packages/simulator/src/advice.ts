export { advise } from "./replay/advise.js";
