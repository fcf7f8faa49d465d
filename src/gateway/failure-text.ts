import { ERRORS } from '../errors.js'
import type { CallRecord } from '../observability/record.js'
import { cutToFit, prettyJson } from '../output/fit-json.js'
import { envelope } from '../tools/envelope.js'
import type { Tool } from '../tools/tool.js'
import type { Reply } from './call.js'

/** What the caller reads of a failure. A message can quote an argument of any length, and JSON can swell it sixfold. */
export function failureText(
  { code, text }: Reply & { kind: 'failure' },
  tool: Tool | undefined,
  record: CallRecord,
  maxBytes: number,
): string {
  const message =
    code === 'internal'
      ? `Tool execution failed. The gateway's log has the cause under request ${record.requestId}.`
      : text
  const render = (error: string): string => {
    if (tool?.format !== 'envelope' || ERRORS[code].kind === 'protocol') return error
    const path = code === 'not_confirmed' ? undefined : record.trace?.repository?.top
    return prettyJson(envelope({ error, ...tool.declaration.failureData?.(error) }, 0, path))
  }
  return render(cutToFit(message, maxBytes, render) ?? message)
}
