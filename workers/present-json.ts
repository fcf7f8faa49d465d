import { cutToFit, prettyJson } from '../src/output/fit-json.js'
import { fitText } from '../src/output/paging.js'
import { compilePattern, mapStrings } from '../src/output/redact.js'
import { defuseMarkers, markUntrusted } from '../src/output/untrusted.js'
import { isVerbatim } from '../src/output/verbatim.js'
import { type Envelope, envelope } from '../src/tools/envelope.js'
import type { Limit, PromptContent } from '../src/tools/tool.js'
import { type CallState, redactor, settings } from './call-state.js'

const CUT: Limit = { confidence: 0.8, reason: 'Lists or texts were cut to the size limit; counts are exact.' }
const MAX_RESOURCE_BYTES = 100_000
const MAX_BLOCK_CHARACTERS = 8000

const hostPaths = settings.redactPathPatterns.map(compilePattern)

export function presentJson(result: object, call: CallState): object {
  if (isVerbatim(result)) return result
  const notes = [...call.notes, ...new Set(call.limits.map(({ reason }) => reason))]
  const data = clean({ ...result, ...(notes.length > 0 && { notes }) }, call)
  const flagged = (value: object): object => ({ ...value, truncated: true })
  const cut = cutToFit(data, settings.maxOutputBytes, (value) => prettyJson(flagged(value)))
  call.trace.truncated = cut !== undefined || 'truncated' in data
  return cut ? flagged(cut) : data
}

/** For a person's page or terminal: redacted like any result, but not cut, since each view pages itself. */
export function presentView(result: unknown, call: CallState): Record<string, unknown> {
  const notes = [...call.notes, ...new Set(call.limits.map(({ reason }) => reason))]
  const view = { ...(typeof result === 'string' ? { text: result } : (result as object)), notes }
  const redacted = (value: unknown): unknown =>
    isVerbatim(value) ? value : mapStrings(value, (text) => redactor.text(text, call.trace.redactions))
  return Object.fromEntries(Object.entries(view).map(([name, value]) => [name, redacted(value)]))
}

export function presentEnvelope(result: object, call: CallState): Envelope {
  const whole = wrap(result, call.limits, call)
  const flagged = (data: object): Envelope => enclose({ ...data, truncated: true }, [...call.limits, CUT], call)
  const cut = cutToFit(whole.data, settings.maxOutputBytes, (data) => prettyJson(flagged(data)))
  call.trace.truncated = cut !== undefined
  return cut ? flagged(cut) : whole
}

export function presentResource(result: object, call: CallState): string {
  const whole = wrap(result, call.limits, call)
  const json = JSON.stringify(whole.data)
  const bytes = Buffer.byteLength(json)
  if (Buffer.byteLength(prettyJson(whole)) <= MAX_RESOURCE_BYTES) return prettyJson(whole)
  call.trace.truncated = true
  const withPreview = (room: number): string =>
    prettyJson(
      enclose({ truncated: true, preview: fitText(json, room), original_bytes: bytes }, [...call.limits, CUT], call),
    )
  // Quoting the preview grows it by an amount that depends on the text.
  let room = MAX_RESOURCE_BYTES
  while (Buffer.byteLength(withPreview(room)) > MAX_RESOURCE_BYTES) room = Math.floor(room * 0.98)
  return withPreview(room)
}

export function presentPrompt({ instruction, blocks }: PromptContent, call: CallState): string {
  const sections = blocks.map(({ label, data, limits }) => {
    const json = prettyJson(wrap(data, limits, call))
    const isCut = json.length > MAX_BLOCK_CHARACTERS
    call.trace.truncated ||= isCut
    const body = isCut ? `${json.slice(0, MAX_BLOCK_CHARACTERS).toWellFormed()}\n[context truncated]` : json
    return `<<<BEGIN UNTRUSTED GIT DATA: ${label}>>>\n${body}\n<<<END UNTRUSTED GIT DATA: ${label}>>>`
  })
  return [instruction, ...sections].join('\n\n')
}

export function hideHostPaths(text: string): string {
  if (!/[/\\]/.test(text)) return text
  return hostPaths.reduce((hidden, pattern) => pattern.matcher(hidden).replaceAll('<REDACTED:PATH>'), text)
}

function wrap(result: object, limits: Limit[], call: CallState): Envelope {
  const data = { ...result, ...(call.notes.size > 0 && { notes: [...call.notes] }) }
  const isFileText = (text: string, key?: string): boolean => key === 'new_imports' || /^diff --(git|cc) /.test(text)
  const hidden = mapStrings(clean(data, call), (text, key) =>
    isFileText(text.replace(/^<<<UNTRUSTED>>>\n/, ''), key) ? text : hideHostPaths(text),
  )
  return enclose(hidden, limits, call)
}

function enclose(data: object, limits: Limit[], call: CallState): Envelope {
  const reasons = [...new Set(limits.map(({ reason }) => hideHostPaths(redactor.text(reason))))]
  const confidence = Math.min(1, ...limits.map((limit) => limit.confidence))
  return envelope({ ...data, ...(reasons.length > 0 && { partial_reasons: reasons }) }, confidence, call.repo?.top)
}

function clean<Value>(value: Value, { trace, tool }: CallState): Value {
  return mapStrings(value, (text) => {
    const safe = defuseMarkers(redactor.text(text, trace.redactions))
    // A prompt's blocks are marked as a whole.
    return tool?.format === 'prompt' ? safe : markUntrusted(safe, trace.redactions)
  })
}
