import { execFileSync } from 'node:child_process'

export async function timed(action) {
  const start = performance.now()
  const result = await action()
  return { ms: performance.now() - start, result }
}

export function quantile(values, share) {
  return values.toSorted((a, b) => a - b)[Math.min(values.length - 1, Math.floor(values.length * share))]
}

export const median = (values) => quantile(values, 0.5)
export const rounded = (value) => Number(value.toPrecision(3))
export const verdict = (isMet) => (isMet ? 'met' : 'MISSED')

export function residentMegabytes(pid) {
  return Math.round(Number(execFileSync('ps', ['-o', 'rss=', '-p', String(pid)])) / 1024)
}
