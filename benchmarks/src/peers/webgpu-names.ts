export const PLAIN_WEBGPU = {
  product: "plain WebGPU, writeBuffer",
  upload: "plain WebGPU, upload by writeBuffer",
  download: "plain WebGPU, download by mapAsync",
  separate: "plain WebGPU, one submit a task",
  batched: "plain WebGPU, all in one submit",
};
