export default async function step({ x, y }, { t }) {
  await new Promise((done) => setTimeout(done, 50));
  if (process.env.FAIL_AT_STEP === String(t)) throw new Error("stopped");
  y.forEach((value, i) => (y[i] = 2 * value + x[i]));
}
