import type { Event } from './events.js'
import { parseAction } from './reflog-actions.js'

type Boundary = 'start' | 'branch_switch' | 'inactivity_gap'

export interface WorkSession {
  /** Oldest first. */
  events: Event[]
  entry: {
    session_id: number
    label: string
    start: string
    end: string
    duration_seconds: number
    event_count: number
    branches: string[]
    boundary_reason: Boundary
  }
}

const MAX_SILENCE_SECONDS = 900

/** Splits events, oldest first, at each branch switch and each long silence. Sessions come newest first. */
export function splitIntoSessions(events: Event[]): WorkSession[] {
  const groups: { reason: Boundary; events: Event[] }[] = []
  for (const [at, event] of events.entries()) {
    const reason = boundaryBetween(events[at - 1], event)
    if (reason) groups.push({ reason, events: [] })
    groups.at(-1)?.events.push(event)
  }
  return groups.reverse().map(({ reason, events }, at) => {
    const [start, end] = [events[0]?.date ?? '', events.at(-1)?.date ?? '']
    return {
      events,
      entry: {
        session_id: at + 1,
        label: `Session #${at + 1}`,
        start,
        end,
        duration_seconds: secondsBetween(start, end),
        event_count: events.length,
        branches: [...new Set(events.flatMap(checkoutEnds))],
        boundary_reason: reason,
      },
    }
  })
}

function boundaryBetween(previous: Event | undefined, event: Event): Boundary | undefined {
  if (!previous) return 'start'
  const [from, to] = checkoutEnds(event)
  if (from !== to) return 'branch_switch'
  return secondsBetween(previous.date, event.date) > MAX_SILENCE_SECONDS ? 'inactivity_gap' : undefined
}

function checkoutEnds(event: Event): string[] {
  if (event.type !== 'reflog') return []
  const { from, to } = parseAction(event.action)
  return from && to ? [from, to] : []
}

function secondsBetween(start: string, end: string): number {
  return (Date.parse(end) - Date.parse(start)) / 1000
}
