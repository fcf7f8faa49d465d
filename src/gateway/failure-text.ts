import { ERRORS } from '../errors.js'
import { cutToFit, prettyJson } from '../output/fit-json.js'
import { envelope } from '../tools/envelope.js'
import type { Trace } from '../tools/task.js'
import type { Tool } from '../tools/tool.js'
import type { Reply } from './call.js'

/** What the caller reads of a failure. A message can quote an argument of any length, and JSON can swell it sixfold. */
export function failureText(
  { code, text }: Reply & { kind: 'failure' },
  tool: Tool | undefined,
  trace: Trace | undefined,
  maxBytes: number,
): string {
  const render = (error: string): string => {
    if (tool?.format !== 'envelope' || ERRORS[code].kind === 'protocol') return error
    const path = code === 'not_confirmed' ? undefined : trace?.repository?.top
    return prettyJson(envelope({ error, ...tool.declaration.failureData?.(error) }, 0, path))
  }
  return render(cutToFit(text, maxBytes, render) ?? text)
}
