import { isoUtc, toSeconds } from '../../time.js'
import type { ToolContext } from '../context.js'
import { OptionalRepoPath, optionalText, text } from '../schemas.js'
import { type ResolvedTime, resolveBounds, resolveTime } from '../time-window.js'

export const WINDOW_ARGUMENTS = {
  since: text("Like 2026-08-14, '3 hours ago', yesterday"),
  until: optionalText('Default now'),
  repo_path: OptionalRepoPath,
}

/** Bounds in Unix seconds, both inclusive, and how to show them. */
export interface Window {
  since: number
  until: number
  range: {
    since: string
    until: string
    resolved_since: string
    resolved_until: string
    resolved_from: string
    confidence: number
    anchor: string | null
  }
}

export async function resolveWindow(context: ToolContext, since: string, until?: string): Promise<Window> {
  const bounds = await resolveBounds(context.repo, since, until)
  const window = toWindow(context, since, bounds.from as ResolvedTime, bounds.until)
  if (until === undefined || !bounds.to) return window
  doubt(context, until, bounds.to, window.until)
  const confidence = Math.min(window.range.confidence, bounds.to.confidence)
  return { ...window, range: { ...window.range, until, confidence } }
}

/** One expression for a whole window: unlike as a `since`, `yesterday` ends at midnight. */
export async function resolvePeriod(context: ToolContext, expression: string): Promise<Window> {
  const period = await resolveTime(context.repo, expression)
  return toWindow(context, expression, period, period.end === toSeconds(new Date()) ? undefined : period.end)
}

/** Lowers the confidence when an expression could have meant another time. */
export function doubt(context: ToolContext, expression: string, { confidence }: ResolvedTime, taken: number): void {
  if (confidence < 1) context.partial(confidence, `'${expression}' was taken to mean ${isoUtc(taken)}.`)
}

function toWindow(context: ToolContext, expression: string, from: ResolvedTime, end: number | undefined): Window {
  const until = end ?? toSeconds(new Date())
  doubt(context, expression, from, from.start)
  return {
    since: from.start,
    until,
    range: {
      since: expression,
      until: end === undefined ? 'now' : isoUtc(end),
      resolved_since: isoUtc(from.start),
      resolved_until: isoUtc(until),
      resolved_from: from.resolvedFrom,
      confidence: from.confidence,
      anchor: from.anchor ?? null,
    },
  }
}
