import { mapStrings, type Redactor } from '../output/redact.js'
import type { Observer } from './record.js'
import type { Sink } from './sinks.js'

const MAX_TEXT = 500
/** A secret that starts within the kept text ends within this. */
const MAX_SCANNED = 8192
const MAX_ITEMS = 50
/** Whoever holds one of these can act as the caller's session. */
const HANDLES = new Set(['session_id', 'confirmation_id'])

/** One JSON line for each call, refused ones too. */
export function auditLog(sink: Sink, redactor: Redactor): Observer {
  const shorten = (text: string, key?: string): string => {
    if (key !== undefined && HANDLES.has(key)) return '<REDACTED:HANDLE>'
    const safe = redactor.text(text.slice(0, MAX_SCANNED))
    return safe.length > MAX_TEXT ? `${safe.slice(0, MAX_TEXT)}... (${text.length} characters)` : safe
  }
  return ({ requestId, principal, address, tool, knownTool, args, outcome, seconds, trace }) => {
    const record = {
      type: 'audit',
      time: new Date().toISOString(),
      request_id: requestId,
      principal: principal ?? null,
      address,
      tool: tool === undefined ? null : knownTool ? tool : shorten(tool),
      repository: trace?.repository?.name ?? trace?.repository?.root ?? null,
      arguments: mapStrings(fewer(args ?? {}, { left: 4 * MAX_ITEMS }), shorten),
      outcome,
      duration_ms: Math.round(seconds * 1e5) / 100,
      operation_id: trace?.operationId,
    }
    sink(`${JSON.stringify(record)}\n`)
  }
}

/** Keeps a record small whatever the caller sent. */
function fewer(value: unknown, budget: { left: number }): unknown {
  if (budget.left-- <= 0) return '...'
  if (typeof value !== 'object' || value === null) return value
  if (!Array.isArray(value)) {
    return Object.fromEntries(
      Object.entries(value)
        .slice(0, MAX_ITEMS)
        .map(([key, item]) => [key, fewer(item, budget)]),
    )
  }
  const kept = value.slice(0, MAX_ITEMS).map((item) => fewer(item, budget))
  return value.length > MAX_ITEMS ? [...kept, `... (${value.length} items)`] : kept
}
