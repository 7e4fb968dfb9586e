const WANTED_FEATURES: GPUFeatureName[] = ["timestamp-query", "shader-f16", "subgroups"];
const RAISED_LIMITS = /^max(Buffer|Storage(Buffer)|Compute)/;

/** A device gets small default limits unless it asks for the adapter's. */
export function requestDevice(adapter: GPUAdapter): Promise<GPUDevice> {
  const requiredLimits: Record<string, number> = {};
  for (const name in adapter.limits) {
    const limit: unknown = Reflect.get(adapter.limits, name);
    if (RAISED_LIMITS.test(name) && typeof limit === "number") requiredLimits[name] = limit;
  }
  const requiredFeatures = WANTED_FEATURES.filter((feature) => adapter.features.has(feature));
  return adapter.requestDevice({ requiredLimits, requiredFeatures });
}
