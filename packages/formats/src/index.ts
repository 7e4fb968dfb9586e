export type { ArrayFile } from "./array-file.js";
export { fitTest, misfit } from "./conversion.js";
export { DraftFolder, type PublishFailure } from "./draft-folder.js";
export { checkUnchanged, type FileStamp } from "./file-stamp.js";
export { moveFile, moveFileSync } from "./move-file.js";
export { npyHeader } from "./npy-header.js";
export { openArrayFile } from "./open-array-file.js";
export { PrivateFolder } from "./private-folder.js";
export { defaultScratchFolder } from "./scratch-folder.js";
