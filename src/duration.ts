const UNITS: [RegExp, number][] = [
  [/^(|s|secs?|seconds?)$/, 1],
  [/^(m|mins?|minutes?)$/, 60],
  [/^(h|hrs?|hours?)$/, 3600],
  [/^(d|days?)$/, 86_400],
]

/** `90`, `90s`, `5m`, `2 hours` or `14d`. Undefined for anything else. */
export function secondsIn(text: string): number | undefined {
  const [, amount, unit = ''] = /^(\d+(?:\.\d+)?) ?([a-z]*)$/.exec(text.trim()) ?? []
  const length = UNITS.find(([spelling]) => spelling.test(unit))?.[1]
  return amount && length ? Number(amount) * length : undefined
}
