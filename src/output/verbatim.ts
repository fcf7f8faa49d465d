const verbatim = new WeakSet<object>()

/** Marks the fields of a result that redaction must leave as they are. */
export function keepVerbatim<Fields extends object>(fields: Fields): Fields {
  verbatim.add(fields)
  return fields
}

export const isVerbatim = (value: unknown): boolean =>
  typeof value === 'object' && value !== null && verbatim.has(value)
