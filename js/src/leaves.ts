/** Copies nested arrays and objects. All else in them, typed arrays too, goes through `change`. */
export function mapLeaves<T>(value: T, change: (leaf: unknown) => unknown): T {
  if (typeof value !== "object" || value === null || ArrayBuffer.isView(value)) {
    return change(value) as T;
  }
  if (Array.isArray(value)) return value.map((item: unknown) => mapLeaves(item, change)) as T;
  const copy = { ...value };
  for (const key in copy) copy[key] = mapLeaves(copy[key], change);
  return copy;
}
